// A StatefulSet never replaces a pod that is not ready, whatever its template becomes. So a rollback deletes the pods
// that the bad release left in that state, as the Kubernetes manual tells people to ("forced rollback").

import { setTimeout as sleep } from 'node:timers/promises';
import { PODS } from '../../cluster/built-in.js';
import { listAll } from '../../cluster/list.js';
import { type Client, hasStatus, type Reader } from '../../cluster/types.js';
import { listAt, numberAt, objectAt, stringAt } from '../../model/json.js';
import { messageOf, type Problem, TrueupError } from '../../model/problem.js';
import { describe, groupKind, type Resource } from '../../model/resource.js';
import type { Plan, PlannedChange } from '../../reconcile/index.js';

const POLL_MS = 200;
/** How long the controller may take to notice a new template. */
const OBSERVE_MS = 30_000;

const revisionOf = (pod: Resource): string | undefined => pod.metadata.labels?.['controller-revision-hash'];

function isReady(pod: Resource): boolean {
  const conditions = listAt(pod, 'status', 'conditions');
  return conditions.some((each) => stringAt(each, 'type') === 'Ready' && stringAt(each, 'status') === 'True');
}

/** The pods that are not ready, among those that a rolling update is meant to replace. */
async function unreadyPods(reader: Reader, set: Resource): Promise<Resource[]> {
  if (stringAt(set, 'spec', 'updateStrategy', 'type') === 'OnDelete') return [];
  const partition = numberAt(set, 'spec', 'updateStrategy', 'rollingUpdate', 'partition') ?? 0;
  const firstOrdinal = (numberAt(set, 'spec', 'ordinals', 'start') ?? 0) + partition;
  const labels = Object.entries(objectAt(set, 'spec', 'selector', 'matchLabels') ?? {});
  const labelSelector = labels.map(([key, value]) => `${key}=${value}`).join(',');
  const pods = await listAll(reader, PODS, { namespace: set.metadata.namespace, labelSelector });
  return pods.filter(
    (pod) =>
      listAt(pod, 'metadata', 'ownerReferences').some((owner) => stringAt(owner, 'uid') === set.metadata.uid) &&
      Number(pod.metadata.name.split('-').at(-1)) >= firstOrdinal &&
      !pod.metadata.deletionTimestamp &&
      !isReady(pod),
  );
}

/** The pods of a StatefulSet that are not ready and have an older template, once its controller has seen the present one. */
export async function stuckPodsOf(
  reader: Reader,
  target: PlannedChange['target'],
  signal?: AbortSignal,
): Promise<Resource[]> {
  const deadline = performance.now() + OBSERVE_MS;
  for (;;) {
    const set = await reader.get(target);
    const pods = set ? await unreadyPods(reader, set) : [];
    if (pods.length === 0) return [];
    if (numberAt(set, 'status', 'observedGeneration') === set?.metadata.generation)
      return pods.filter((pod) => revisionOf(pod) !== stringAt(set, 'status', 'updateRevision'));
    if (performance.now() > deadline) throw new TrueupError('not-ready', 'its controller has not seen the change');
    await sleep(POLL_MS, undefined, { signal });
  }
}

function changesTemplate({ target, changedPaths = [], change }: PlannedChange): boolean {
  const isTemplate = changedPaths.some(([first, second]) => first === 'spec' && second === 'template');
  return groupKind(target.type) === 'StatefulSet.apps' && isTemplate && !change.error;
}

async function withStuckPods(planned: PlannedChange, reader: Reader): Promise<PlannedChange> {
  const { change, live } = planned;
  if (!live || !changesTemplate(planned)) return planned;
  const noted = (note: string): PlannedChange['change'] => ({ ...change, notes: [...(change.notes ?? []), note] });
  try {
    const pods = await unreadyPods(reader, live);
    // A pod of the revision before may be unready for reasons of its own.
    const bad = pods.filter((pod) => revisionOf(pod) === stringAt(live, 'status', 'updateRevision'));
    if (bad.length === 0) return planned;
    const stuckPods = bad.map(({ metadata }) => metadata.name);
    const note = `A StatefulSet never replaces a pod that is not ready, so these are deleted: ${stuckPods.join(', ')}.`;
    return { ...planned, stuckPods, change: noted(note) };
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    return { ...planned, change: noted('Its pods may not be read. One that is not ready has to be deleted by hand.') };
  }
}

/** Adds to a rollback's plan the pods that it will delete. */
export async function planStuckPods(plan: Plan, reader: Reader): Promise<Plan> {
  if (plan.app.action?.action !== 'rollback') return plan;
  return { ...plan, changes: await Promise.all(plan.changes.map((planned) => withStuckPods(planned, reader))) };
}

/** Deletes the pods that a plan names, each once its StatefulSet has the new template. */
export class StuckPods {
  readonly errors: Problem[] = [];
  private readonly sets: Set<PlannedChange>;

  constructor(
    plan: Plan,
    private readonly client: Client,
    private readonly signal: AbortSignal,
  ) {
    this.sets = new Set(plan.changes.filter(({ stuckPods }) => stuckPods));
  }

  async delete(): Promise<void> {
    for (const planned of this.signal.aborted ? [] : this.sets) {
      const { target, stuckPods: names = [], change } = planned;
      try {
        const pods = await stuckPodsOf(this.client, target, this.signal);
        if (pods.length > 0) this.sets.delete(planned);
        for (const pod of pods) if (names.includes(pod.metadata.name)) await this.deletePod(pod);
      } catch (error) {
        this.sets.delete(planned);
        const message = `${describe(change)}: delete ${names.join(', ')} by hand, since trueup could not: ${messageOf(error)}`;
        this.errors.push({ code: 'stuck-pod', message, source: change.source });
      }
    }
  }

  private async deletePod({ metadata: { namespace = '', name, uid = '' } }: Resource): Promise<void> {
    try {
      await this.client.send({
        verb: 'delete',
        target: { type: PODS, namespace, name },
        uid,
        propagation: 'Background',
      });
    } catch (error) {
      if (!hasStatus(error, 404, 409)) throw error;
    }
  }
}
