import { hash } from 'node:crypto';
import { hasStatus, type Previewer, type Write } from '../../cluster/types.js';
import { at, equal } from '../../model/json.js';
import { groupBy } from '../../model/memo.js';
import { describe, identityOf, keyOf, type Resource } from '../../model/resource.js';
import { targetOf } from '../inventory/entry.js';
import type { Restart } from '../inventory/record.js';
import { changeOn, concernsObject, problemWith } from './change.js';
import { configReferencesIn, nameIn } from './pod-config.js';
import { RESTART_MARK } from './quirks/kept-fields.js';
import type { Plan, PlanDependencies, PlanInput, PlannedChange } from './types.js';

/** The annotation by which a ConfigMap or Secret asks that its users be restarted when its data changes. */
const RECYCLE = 'qontract.recycle';

const WORKLOADS = [
  ['apps', 'Deployment'],
  ['apps', 'StatefulSet'],
  ['apps', 'DaemonSet'],
  ['apps.openshift.io', 'DeploymentConfig'],
] as const;

function recycles({ live, after, change, target }: PlannedChange): boolean {
  if (!live || !after || change.error || target.type.group !== '' || !['ConfigMap', 'Secret'].includes(live.kind))
    return false;
  return (
    after.metadata.annotations?.[RECYCLE] === 'true' &&
    ['data', 'binaryData'].some((field) => !equal(live[field], after[field]))
  );
}

function uses(workload: Resource, { kind, name }: { kind: string; name: string }): boolean {
  return configReferencesIn(at(workload, 'spec', 'template', 'spec'), kind).some((each) => nameIn(each) === name);
}

export function restartWrite(restart: Restart): Write {
  return {
    verb: 'merge-patch',
    target: targetOf(restart),
    body: { spec: { template: { metadata: { annotations: { [RESTART_MARK]: restart.token } } } } },
  };
}

/** Workloads that this plan restarts or removes anyway. */
function restartsAnyway({ live, after, change }: PlannedChange): boolean {
  return change.action === 'delete' || !equal(at(live, 'spec', 'template'), at(after, 'spec', 'template'));
}

async function restartsFor({ previewer, discovery }: PlanDependencies, changes: PlannedChange[]): Promise<Restart[]> {
  const restarts: Restart[] = [];
  const sources = groupBy(changes.filter(recycles), ({ target }) => target.namespace);
  const spared = new Set(sources.size > 0 ? changes.filter(restartsAnyway).map(({ key }) => key) : []);
  for (const [namespace, changed] of sources) {
    for (const type of WORKLOADS.flatMap(([group, kind]) => discovery.preferred(group, kind) ?? [])) {
      for await (const { items } of previewer.list(type, { namespace })) {
        for (const workload of items) {
          const id = identityOf(workload);
          const used = changed.filter(({ change }) => uses(workload, change));
          if (used.length === 0 || spared.has(keyOf(id))) continue;
          // Unique to this change, with no clock in the body and nothing of the data.
          const token = hash(
            'sha256',
            used.map(({ live }) => `${live?.metadata.uid} ${live?.metadata.resourceVersion}`).join(),
          ).slice(0, 16);
          restarts.push({
            ...id,
            version: type.version,
            plural: type.plural,
            token,
            because: used.map(({ change }) => describe(change)).join(', '),
          });
        }
      }
    }
  }
  return restarts;
}

/** Undefined when the workload has gone. */
async function dryRunRestart(previewer: Previewer, restart: Restart): Promise<Plan['restarts'][number] | undefined> {
  const change = { ...changeOn(restart, 'restart'), notes: [`It uses ${restart.because}, whose data changes.`] };
  try {
    await previewer.dryRun(restartWrite(restart));
    return { restart, change };
  } catch (error) {
    if (hasStatus(error, 404)) return undefined;
    if (!concernsObject(error)) throw error;
    return { restart, change: { ...change, error: problemWith({ entry: { ...restart, source: '' } }, error) } };
  }
}

/** The workloads to restart because their ConfigMap or Secret changes, with those that an interrupted sync still owes. */
export async function planRestarts(
  { inventory, holds }: Pick<PlanInput, 'inventory' | 'holds'>,
  dependencies: PlanDependencies,
  changes: PlannedChange[],
): Promise<Plan['restarts']> {
  const all = [...(inventory.record?.restartsOwed ?? []), ...(await restartsFor(dependencies, changes))];
  const held = new Set(holds.flatMap(({ object }) => (object ? keyOf(object) : [])));
  const distinct = new Map(
    all.filter((restart) => !held.has(keyOf(restart))).map((restart) => [keyOf(restart), restart]),
  );
  const checked = await Promise.all(
    [...distinct.values()].map((restart) => dryRunRestart(dependencies.previewer, restart)),
  );
  return checked.filter((entry) => entry !== undefined);
}
