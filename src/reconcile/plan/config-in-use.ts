// A pod reads its ConfigMaps and Secrets again whenever a container starts. Until a rollout ends, the old pods need the old ones.
import { JOBS, PODS, REPLICA_SETS } from '../../cluster/built-in.js';
import { hasStatus, type Reader } from '../../cluster/types.js';
import { at, type Json, listAt, numberAt, stringAt } from '../../model/json.js';
import { groupBy } from '../../model/memo.js';
import {
  describe,
  groupKind,
  type Identity,
  identityOf,
  keyOf,
  type Resource,
  splitApiVersion,
} from '../../model/resource.js';
import { hasHealth } from '../health/assess.js';
import { inParallel } from '../parallel.js';
import { failedBy, noted } from './change.js';
import { configReferencesIn, nameIn } from './pod-config.js';
import type { ObjectInput, ObjectPlan } from './types.js';

/** A Pod, or what makes pods. */
interface Work {
  id: Identity;
  owners: string[];
  /** `Kind/name` of all that it cannot start without. Empty once it has ended. */
  needs: string[];
}

export function configNeededBy(podSpec: Json | undefined): string[] {
  const named = (kind: string, references: (Json | undefined)[]): string[] =>
    references.flatMap((reference) => {
      const name = nameIn(reference);
      return name && at(reference, 'optional') !== true ? `${kind}/${name}` : [];
    });
  const ofDrivers = listAt(podSpec, 'volumes').map((volume) => at(volume, 'csi', 'nodePublishSecretRef'));
  return [
    ...named('ConfigMap', configReferencesIn(podSpec, 'ConfigMap')),
    ...named('Secret', [
      ...configReferencesIn(podSpec, 'Secret'),
      ...listAt(podSpec, 'imagePullSecrets'),
      ...ofDrivers,
    ]),
  ];
}

function hasEnded(work: Resource): boolean {
  if (work.metadata.deletionTimestamp) return true;
  if (work.kind === 'Pod') return /^(Succeeded|Failed)$/.test(stringAt(work, 'status', 'phase') ?? '');
  if (work.kind === 'ReplicaSet') return numberAt(work, 'spec', 'replicas') === 0;
  return listAt(work, 'status', 'conditions').some(
    (condition) => /^(Complete|Failed)$/.test(stringAt(condition, 'type') ?? '') && at(condition, 'status') === 'True',
  );
}

function workOf(resource: Resource): Work {
  const id = identityOf(resource);
  const owners = listAt(resource, 'metadata', 'ownerReferences').map((owner) => {
    const [apiVersion = '', kind = '', name = ''] = ['apiVersion', 'kind', 'name'].map((field) =>
      stringAt(owner, field),
    );
    return keyOf({ group: splitApiVersion(apiVersion).group, kind, namespace: id.namespace, name });
  });
  const podSpec = at(resource, 'spec', 'template', 'spec') ?? resource.spec;
  return { id, owners, needs: hasEnded(resource) ? [] : configNeededBy(podSpec) };
}

/** The work in a namespace that is one of `roots` or descends from one. Undefined when it may not be listed. */
async function workUnder(reader: Reader, namespace: string, roots: Set<string>): Promise<Work[] | undefined> {
  const keys = new Set(roots);
  const found: Work[] = [];
  try {
    // Owners first.
    for (const type of [REPLICA_SETS, JOBS, PODS]) {
      for await (const { items } of reader.list(type, { namespace })) {
        for (const work of items.map(workOf)) {
          if (![keyOf(work.id), ...work.owners].some((key) => keys.has(key))) continue;
          keys.add(keyOf(work.id));
          found.push(work);
        }
      }
    }
  } catch (error) {
    if (hasStatus(error, 403)) return undefined;
    throw error;
  }
  return found;
}

function withUsers(result: ObjectPlan, work: Work[] | undefined): ObjectPlan {
  const { planned } = result;
  if (!planned) return result;
  if (!work) {
    const note = 'Whether a pod still needs it is not known, since Pods, ReplicaSets or Jobs may not be listed.';
    return { ...result, planned: noted(planned, note) };
  }
  const { entry, live } = planned;
  const user = work.find(({ needs }) => needs.includes(`${entry.kind}/${entry.name}`));
  if (!user) return result;
  const message = `${describe(entry)} is no longer wanted, and waits to be pruned until ${describe(user.id)} no longer needs it`;
  return {
    entry: { ...entry, uid: live?.metadata.uid, left: true, hook: undefined, digest: undefined },
    warnings: [{ code: 'prune-delayed', message, source: entry.source }],
    unsettled: true,
  };
}

/** Puts off the deletes of ConfigMaps and Secrets that the app's pods or unfinished Jobs still need. `staying` left git and is kept. */
export async function keepConfigInUse(
  { app, items }: Pick<ObjectInput, 'app' | 'items'>,
  reader: Reader,
  prunes: ObjectPlan[],
  staying: Identity[],
): Promise<ObjectPlan[]> {
  if (app.ending || app.policy.revokes) return prunes;
  const ordered = new Set(app.absent?.map(keyOf));
  const configs = prunes.filter(
    ({ planned }) =>
      planned?.change.action === 'delete' &&
      (!planned.change.error || failedBy(planned.failure, 'webhook-denied', 'policy-denied')) &&
      ['ConfigMap', 'Secret'].includes(groupKind(planned.entry)) &&
      !ordered.has(planned.key),
  );
  if (configs.length === 0) return prunes;
  const mayRunPods = (id: Identity): boolean => hasHealth(id) || id.group === 'batch';
  const workloads = groupBy([...items.map(({ id }) => id), ...staying].filter(mayRunPods), (id) => id.namespace);
  const decided = new Map<ObjectPlan, ObjectPlan>();
  await inParallel(
    [...groupBy(configs, ({ planned }) => planned?.entry.namespace ?? '')],
    async ([namespace, results]) => {
      const roots = workloads.get(namespace);
      const work = roots ? await workUnder(reader, namespace, new Set(roots.map(keyOf))) : [];
      for (const result of results) decided.set(result, withUsers(result, work));
    },
  );
  return prunes.map((result) => decided.get(result) ?? result);
}
