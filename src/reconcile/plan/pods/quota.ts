// The server counts one Pod against a quota. A workload brings its replicas, and for a while those of two templates.
import { at, entriesOf, equal, type Json, listAt, objectAt } from '../../../model/json.js';
import { remember } from '../../../model/memo.js';
import type { Resource } from '../../../model/resource.js';
import type { AllocationTracker } from '../allocations.js';
import { quantity } from '../checks/quantity.js';
import { asPlanned, quotasIn } from '../checks/quota.js';
import { add, claimUsage, podUsage, type Usage } from '../checks/usage.js';
import type { PlannedChange } from '../types.js';
import { presentPods, surgeOf, templateOf, wantedPods } from './template.js';

/** What a workload's Pods add to the use of one resource. */
interface Demand {
  /** Once it has rolled out. */
  steady: number;
  /** At the height of a rolling update. */
  peak: number;
  /** For a rolling update to take its first step. */
  least: number;
}

export interface Shortfall {
  message: string;
  /** The rollout can still end, by waiting for old Pods to go. */
  slows: boolean;
}

function demandsOf(
  { after, live }: PlannedChange,
  ranges: { old: Resource[]; fresh: Resource[] },
): Map<string, Demand> {
  const [wanted, present] = [after ? wantedPods(after, live) : 0, presentPods(live)];
  const each = (workload: Resource | undefined, limits: Resource[]): Usage => {
    const usage: Usage = { pods: 1, 'count/pods': 1, ...podUsage(templateOf(workload), limits) };
    return workload ? usage : {};
  };
  const rolls = !equal(templateOf(after), templateOf(live));
  const [fresh, old] = [each(after, ranges.fresh), each(live, rolls ? ranges.old : ranges.fresh)];
  const surge = after && rolls && present > 0 ? surgeOf(after, wanted) : undefined;
  const demands = new Map<string, Demand>();
  for (const resource of Object.keys({ ...old, ...fresh })) {
    const [one, was] = [fresh[resource] ?? 0, old[resource] ?? 0];
    const steady = wanted * one - present * was;
    if (!surge) {
      demands.set(resource, { steady, peak: steady, least: steady });
      continue;
    }
    const atStart = Math.min(wanted, wanted + surge.above - present) * one;
    const atEnd = steady + Math.min(surge.above, present) * was;
    const mustSurge = surge.below === 0 && present === wanted;
    demands.set(resource, {
      steady,
      peak: Math.max(atStart, atEnd),
      least: mustSurge ? Math.max(one, steady + was) : steady,
    });
  }
  // A StatefulSet's claims outlive its Pods, so only new replicas count.
  const claims: Usage = {};
  for (const claim of listAt(after, 'spec', 'volumeClaimTemplates'))
    add(claims, { persistentvolumeclaims: 1, 'count/persistentvolumeclaims': 1, ...claimUsage(claim) });
  for (const [resource, amount] of Object.entries(claims)) {
    const steady = Math.max(wanted - present, 0) * amount;
    demands.set(resource, { steady, peak: steady, least: steady });
  }
  return demands;
}

/** In the unit of the limit, so that the two can be compared at a glance. */
function inUnitOf(limit: Json, amount: number): string {
  const unit = /[a-zA-Z]*$/.exec(String(limit))?.[0] ?? '';
  return `${+(amount / quantity(`1${unit}`)).toFixed(3)}${unit}`;
}

function isTransient({ target, item }: PlannedChange): boolean {
  return target.type.kind === 'CronJob' || !!item?.options.hook;
}

/**
 * Counts the Pods of one namespace's changed workloads against its quotas, on top of the other plans of the pass.
 * `counted` names the quotas that could be read and have no scope.
 */
export async function countPods(
  namespace: string,
  workloads: PlannedChange[],
  rules: PlannedChange[],
  allocations: AllocationTracker,
): Promise<{ counted: string[]; shortfalls: Map<PlannedChange, Shortfall> }> {
  const shortfalls = new Map<PlannedChange, Shortfall>();
  const quotas = await quotasIn(allocations, rules, namespace);
  if (quotas.length === 0) return { counted: [], shortfalls };
  const old = await allocations.limitRanges(namespace);
  const ranges = { old, fresh: asPlanned('LimitRange', old, rules, namespace) };
  const spent = remember(allocations.spentByPods, namespace, () => new Map<string, Usage>());
  const demands = new Map(workloads.map((planned) => [planned, demandsOf(planned, ranges)]));
  const steadyUsage = (demand: Map<string, Demand>, most = Number.POSITIVE_INFINITY): Usage =>
    Object.fromEntries([...demand].map(([resource, { steady }]) => [resource, Math.min(steady, most)]));
  // Controllers keep trying, so what one workload gives up serves another, whichever comes first.
  for (const [{ key }, demand] of demands) spent.set(key, steadyUsage(demand, 0));

  for (const [planned, demand] of demands) {
    const others: Usage = {};
    for (const [key, usage] of [...spent, ...(allocations.spent.get(namespace) ?? [])])
      if (key !== planned.key) add(others, usage);
    const found = quotas.flatMap(({ name, hard, used }) =>
      entriesOf(objectAt(hard)).flatMap(([resource, limit]): Shortfall[] => {
        const { steady = 0, peak = 0, least = 0 } = demand.get(resource) ?? {};
        const base = quantity(at(used, resource)) + (others[resource] ?? 0);
        // Sums of thousandths are not exact.
        const exceeds = (more: number): boolean => more > 0 && base + more > quantity(limit) * (1 + 1e-12);
        const over = (more: number): string =>
          `${resource} would come to ${inUnitOf(limit, base + more)}, and ResourceQuota ${name} allows ${limit}`;
        if (exceeds(steady)) return [{ message: `not all of its Pods would fit: ${over(steady)}`, slows: false }];
        if (exceeds(least)) {
          const message = `its rolling update would stall: with one more Pod ${over(least)}. Raise the quota, or set maxUnavailable`;
          return [{ message, slows: false }];
        }
        return exceeds(peak)
          ? [{ message: `its rolling update would be slowed: with the surge ${over(peak)}`, slows: true }]
          : [];
      }),
    );
    const worst = found.find(({ slows }) => !slows) ?? found[0];
    if (worst) shortfalls.set(planned, worst);
    if (!isTransient(planned)) spent.set(planned.key, steadyUsage(demand));
  }
  return { counted: quotas.map(({ name }) => name), shortfalls };
}
