// The sandbox has no quota controller, and admission enforces only what a quota's status says.
import { listAll } from '../../cluster/list.js';
import type { ApiType, Client, Target } from '../../cluster/types.js';
import { entriesOf, type JsonObject, listAt, objectAt } from '../../model/json.js';
import { groupBy } from '../../model/memo.js';
import type { Resource } from '../../model/resource.js';
import { addUsage, claimUsage, podUsage, presentPods, templateOf, type Usage, usageOf } from '../../reconcile/index.js';

const ALWAYS =
  /^(pods|services|persistentvolumeclaims|replicationcontrollers|deployments|statefulsets|daemonsets|rollouts)$/;

function times(usage: Usage, factor: number): Usage {
  return Object.fromEntries(Object.entries(usage).map(([name, amount]) => [name, amount * factor]));
}

/** What the Pods and claims that its controller would have made count for. */
function usageBelow(workload: Resource, ranges: Resource[]): Usage {
  const template = templateOf(workload);
  if (!template) return {};
  const each: Usage = { pods: 1, 'count/pods': 1, ...podUsage(template, ranges) };
  for (const claim of listAt(workload, 'spec', 'volumeClaimTemplates'))
    addUsage(each, { persistentvolumeclaims: 1, 'count/persistentvolumeclaims': 1, ...claimUsage(claim) });
  return times(each, presentPods(workload));
}

/** Gives every quota the status that it would have once the workloads had rolled out. */
export async function countQuotas(
  client: Client,
  setStatus: (target: Target, status: JsonObject) => Promise<void>,
): Promise<void> {
  const discovery = await client.discover({ fresh: true });
  const [type, limitRanges] = [discovery.lookup('resourcequotas'), discovery.lookup('limitranges')];
  const all = await listAll(client, type);
  for (const [namespace, quotas] of groupBy(all, ({ metadata }) => metadata.namespace ?? '')) {
    const limited = new Set(quotas.flatMap((quota) => Object.keys(objectAt(quota, 'spec', 'hard') ?? {})));
    const counts = (each: ApiType): boolean =>
      each.namespaced &&
      each.version === discovery.preferred(each.group, each.kind)?.version &&
      (ALWAYS.test(each.plural) ||
        [each.plural, `count/${each.plural}`, `count/${each.plural}.${each.group}`].some((name) => limited.has(name)));
    const ranges = await listAll(client, limitRanges, { namespace });
    const sum: Usage = {};
    for (const each of discovery.listable.filter(counts)) {
      for (const object of await listAll(client, each, { namespace }))
        addUsage(addUsage(sum, usageOf(each, object)), usageBelow(object, ranges));
    }
    for (const quota of quotas) {
      const hard = objectAt(quota, 'spec', 'hard') ?? {};
      // Which Pods a scope takes in is not worked out, so such a quota starts empty.
      const isScoped = listAt(quota, 'spec', 'scopes').length > 0 || objectAt(quota, 'spec', 'scopeSelector');
      const used = entriesOf(hard).map(([name]) => [name, String(+(isScoped ? 0 : (sum[name] ?? 0)).toFixed(3))]);
      const gone = entriesOf(objectAt(quota, 'status', 'hard')).map(([name]) => [name, null]);
      const status = { hard: { ...Object.fromEntries(gone), ...hard }, used: Object.fromEntries([...gone, ...used]) };
      await setStatus({ type, namespace, name: quota.metadata.name }, status);
    }
  }
}
