import type { ApiType } from '../../../cluster/types.js';
import { at, entriesOf, type Json, listAt, objectAt, stringAt } from '../../../model/json.js';
import { groupBy, remember } from '../../../model/memo.js';
import { TrueupError } from '../../../model/problem.js';
import type { Resource } from '../../../model/resource.js';
import type { AllocationTracker } from '../allocations.js';
import { failed } from '../change.js';
import type { PlannedChange } from '../types.js';
import { quantity } from './quantity.js';

type Usage = Record<string, number>;

function add(sum: Usage, usage: Usage): void {
  for (const [name, amount] of Object.entries(usage)) sum[name] = (sum[name] ?? 0) + amount;
}

function podUsage(pod: Resource): Usage {
  const usage: Usage = {};
  for (const container of listAt(pod, 'spec', 'containers')) {
    const limits = objectAt(container, 'resources', 'limits');
    // A request defaults to the limit.
    const requests = entriesOf({ ...limits, ...objectAt(container, 'resources', 'requests') });
    const amounts: [string, Json][] = [
      ...requests,
      ...requests.map(([name, value]): [string, Json] => [`requests.${name}`, value]),
      ...entriesOf(limits).map(([name, value]): [string, Json] => [`limits.${name}`, value]),
    ];
    for (const [name, value] of amounts) usage[name] = (usage[name] ?? 0) + quantity(value);
  }
  return usage;
}

function claimUsage(claim: Resource): Usage {
  const storage = quantity(at(claim, 'spec', 'resources', 'requests', 'storage'));
  const prefix = `${stringAt(claim, 'spec', 'storageClassName')}.storageclass.storage.k8s.io/`;
  return {
    'requests.storage': storage,
    [`${prefix}requests.storage`]: storage,
    [`${prefix}persistentvolumeclaims`]: 1,
  };
}

function serviceUsage(service: Resource): Usage {
  const type = stringAt(service, 'spec', 'type');
  const allocates =
    type === 'NodePort' || (type === 'LoadBalancer' && at(service, 'spec', 'allocateLoadBalancerNodePorts') !== false);
  const ports = listAt(service, 'spec', 'ports').filter((port) => allocates || at(port, 'nodePort'));
  return { 'services.nodeports': ports.length, 'services.loadbalancers': type === 'LoadBalancer' ? 1 : 0 };
}

const BEYOND_COUNT: Record<string, (resource: Resource) => Usage> = {
  pods: podUsage,
  persistentvolumeclaims: claimUsage,
  services: serviceUsage,
};

function usageOf({ group, plural }: ApiType, resource: Resource | undefined): Usage {
  if (!resource) return {};
  return group
    ? { [`count/${plural}.${group}`]: 1 }
    : { [`count/${plural}`]: 1, [plural]: 1, ...BEYOND_COUNT[plural]?.(resource) };
}

function growthOf({ target, live, after }: PlannedChange): Usage {
  const before = usageOf(target.type, live);
  const growth = Object.entries(usageOf(target.type, after)).map(
    ([name, amount]) => [name, amount - (before[name] ?? 0)] as const,
  );
  return Object.fromEntries(growth.filter(([, amount]) => amount > 0));
}

/** The namespace's quotas as they will be. Scoped ones count only some pods, and are left to the server. */
async function quotasIn(
  allocations: AllocationTracker,
  changes: PlannedChange[],
  namespace: string,
): Promise<{ name: string; hard: Json | undefined; used: Json | undefined }[]> {
  const live = await allocations.quotas(namespace);
  const incoming = changes.flatMap(({ after }) =>
    after?.kind === 'ResourceQuota' && after.metadata.namespace === namespace ? after : [],
  );
  return [...new Map([...live, ...incoming].map((quota) => [quota.metadata.name, quota]))]
    .filter(([, quota]) => !at(quota, 'spec', 'scopeSelector') && listAt(quota, 'spec', 'scopes').length === 0)
    .map(([name, quota]) => ({
      name,
      hard: at(quota, incoming.includes(quota) ? 'spec' : 'status', 'hard'),
      used: at(
        live.find(({ metadata }) => metadata.name === name),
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
