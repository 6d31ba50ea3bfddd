import { at, entriesOf, type Json, listAt, objectAt } from '../../../model/json.js';
import { groupBy, remember } from '../../../model/memo.js';
import { TrueupError } from '../../../model/problem.js';
import type { Resource } from '../../../model/resource.js';
import type { AllocationTracker } from '../allocations.js';
import { failed } from '../change.js';
import type { PlannedChange } from '../types.js';
import { quantity } from './quantity.js';
import { add, type Usage, usageOf } from './usage.js';

function growthOf({ target, live, after }: PlannedChange): Usage {
  const before = usageOf(target.type, live);
  const growth = Object.entries(usageOf(target.type, after)).map(
    ([name, amount]) => [name, amount - (before[name] ?? 0)] as const,
  );
  return Object.fromEntries(growth.filter(([, amount]) => amount > 0));
}

/** One namespace's objects of a kind, as the changes will leave them. */
export function asPlanned(kind: string, live: Resource[], changes: PlannedChange[], namespace: string): Resource[] {
  const incoming = changes.flatMap(({ after }) =>
    after?.kind === kind && after.metadata.namespace === namespace ? after : [],
  );
  return [...new Map([...live, ...incoming].map((object) => [object.metadata.name, object])).values()];
}

/** The namespace's quotas as they will be. Scoped ones count only some pods, and are left to the server. */
export async function quotasIn(
  allocations: AllocationTracker,
  changes: PlannedChange[],
  namespace: string,
): Promise<{ name: string; hard: Json | undefined; used: Json | undefined }[]> {
  const live = await allocations.quotas(namespace);
  return asPlanned('ResourceQuota', live, changes, namespace)
    .filter((quota) => !at(quota, 'spec', 'scopeSelector') && listAt(quota, 'spec', 'scopes').length === 0)
    .map((quota) => ({
      name: quota.metadata.name,
      hard: at(quota, live.includes(quota) ? 'status' : 'spec', 'hard'),
      used: at(
        live.find(({ metadata }) => metadata.name === quota.metadata.name),
        'status',
        'used',
      ),
    }));
}

/** Fails the changes that fit a quota one by one and not together. A delete frees nothing, since pruning comes last. */
export async function checkQuotas(
  changes: PlannedChange[],
  pending: PlannedChange[],
  allocations: AllocationTracker,
): Promise<PlannedChange[]> {
  const refused = new Map<PlannedChange, TrueupError>();
  const growing = changes.filter(
    (planned) => planned.target.namespace && !planned.change.error && Object.keys(growthOf(planned)).length > 0,
  );
  const quotaChanges = [...pending, ...changes].filter(({ change }) => change.kind === 'ResourceQuota');
  for (const [namespace, group] of groupBy(growing, ({ target }) => target.namespace)) {
    const quotas = await quotasIn(allocations, quotaChanges, namespace);
    if (quotas.length === 0) continue;
    const spent = remember(allocations.spent, namespace, () => new Map<string, Usage>());
    for (const planned of group) spent.delete(planned.key);
    const sum: Usage = {};
    for (const usage of spent.values()) add(sum, usage);
    for (const planned of group) {
      const growth = growthOf(planned);
      for (const { name, hard, used } of quotas) {
        for (const [resource, limit] of entriesOf(objectAt(hard)).filter(([resource]) => growth[resource])) {
          const total = quantity(at(used, resource)) + (sum[resource] ?? 0) + (growth[resource] ?? 0);
          // Sums of thousandths are not exact.
          if (total <= quantity(limit) * (1 + 1e-12)) continue;
          const message = `exceeded quota: ${name}. With the changes before it, ${resource} would come to ${+total.toPrecision(12)}, and the limit is ${limit}`;
          refused.set(planned, new TrueupError('quota', message));
        }
      }
      if (refused.has(planned)) continue;
      spent.set(planned.key, growth);
      add(sum, growth);
    }
  }
  return changes.map((planned) => (refused.has(planned) ? failed(planned, refused.get(planned)) : planned));
}
