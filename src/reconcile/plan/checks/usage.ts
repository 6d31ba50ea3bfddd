// What an object counts for, under the names that a ResourceQuota uses.
import type { ApiType } from '../../../cluster/types.js';
import { at, entriesOf, type Json, type JsonObject, listAt, objectAt, stringAt } from '../../../model/json.js';
import type { Resource } from '../../../model/resource.js';
import { quantity } from './quantity.js';

export type Usage = Record<string, number>;

export function add(sum: Usage, usage: Usage): Usage {
  for (const [name, amount] of Object.entries(usage)) sum[name] = (sum[name] ?? 0) + amount;
  return sum;
}

/** `ranges` fill in what the container leaves out, as the server does when it admits a Pod. */
function containerUsage(container: Json, ranges: Resource[]): Usage {
  const rules = ranges
    .flatMap((range) => listAt(range, 'spec', 'limits'))
    .filter((rule) => at(rule, 'type') === 'Container');
  const defaults = (...fields: string[]): JsonObject =>
    Object.assign({}, ...fields.flatMap((field) => rules.map((rule) => objectAt(rule, field))));
  const [limits, requests] = ['limits', 'requests'].map((field) => objectAt(container, 'resources', field));
  // A request defaults to the container's own limit before it does to a LimitRange's.
  const requested = entriesOf({ ...defaults('min', 'max', 'default', 'defaultRequest'), ...limits, ...requests });
  return Object.fromEntries([
    ...requested.flatMap(([name, value]) => [name, `requests.${name}`].map((key) => [key, quantity(value)])),
    ...entriesOf({ ...defaults('max', 'default'), ...limits }).map(([name, value]) => [
      `limits.${name}`,
      quantity(value),
    ]),
  ]);
}

/** Init containers run one at a time, each beside the sidecars before it. The Pod needs room for the largest such set. */
export function podUsage(pod: Json | undefined, ranges: Resource[] = []): Usage {
  const running: Usage = {};
  const moments = [running];
  for (const container of listAt(pod, 'spec', 'initContainers')) {
    const usage = containerUsage(container, ranges);
    if (at(container, 'restartPolicy') === 'Always') add(running, usage);
    else moments.push(add(usage, running));
  }
  for (const container of listAt(pod, 'spec', 'containers')) add(running, containerUsage(container, ranges));
  const most: Usage = {};
  for (const [name, amount] of moments.flatMap(Object.entries)) most[name] = Math.max(most[name] ?? 0, amount);
  return most;
}

export function claimUsage(claim: Json): Usage {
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

export function usageOf({ group, plural }: ApiType, resource: Resource | undefined): Usage {
  if (!resource) return {};
  return group
    ? { [`count/${plural}.${group}`]: 1 }
    : { [`count/${plural}`]: 1, [plural]: 1, ...BEYOND_COUNT[plural]?.(resource) };
}
