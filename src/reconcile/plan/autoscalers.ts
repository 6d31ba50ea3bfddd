import { at, numberAt, stringAt } from '../../model/json.js';
import { remember } from '../../model/memo.js';
import { identityOf, keyOf, type Resource } from '../../model/resource.js';
import type { AllocationTracker } from './allocations.js';
import type { AppAutoscalers, Item, PlanInput } from './types.js';

function targetIn(scaler: Resource): string | undefined {
  const name = stringAt(scaler, 'spec', 'scaleTargetRef', 'name');
  const kind = stringAt(scaler, 'spec', 'scaleTargetRef', 'kind') ?? 'Deployment';
  return name && `${kind}/${scaler.metadata.namespace}/${name}`;
}

export function autoscalersOf({
  app,
  items,
  inventory,
}: Pick<PlanInput, 'app' | 'items' | 'inventory'>): AppAutoscalers {
  const found: AppAutoscalers = {
    targets: new Set(items.flatMap(({ resource }) => targetIn(resource) ?? [])),
    ending: new Map(),
  };
  const scalers = items.filter(({ id }) => id.kind === 'HorizontalPodAutoscaler');
  const digests = new Map(scalers.map(({ key, digest }) => [key, digest]));
  for (const [key, { kind, namespace, digest, left, prune }] of inventory.entries) {
    if (kind !== 'HorizontalPodAutoscaler' || left || prune === false) continue;
    const ends = digests.has(key) ? digests.get(key) !== digest : app.policy.prune;
    if (ends) remember(found.ending, namespace, () => new Set<string>()).add(key);
  }
  return found;
}

function targetOf({ id }: Item): string {
  return `${id.kind}/${id.namespace}/${id.name}`;
}

/** The item's autoscalers that are on the cluster, and that this plan leaves as they are. */
async function liveAutoscalers(
  { ending }: AppAutoscalers,
  allocations: AllocationTracker,
  item: Item,
): Promise<Resource[]> {
  const { namespace } = item.id;
  return (await allocations.autoscalers(namespace)).filter(
    (scaler) => targetIn(scaler) === targetOf(item) && !ending.get(namespace)?.has(keyOf(identityOf(scaler))),
  );
}

/** Whether an autoscaler targets the item once this plan has run. */
export async function isAutoscaled(
  autoscalers: AppAutoscalers,
  allocations: AllocationTracker,
  item: Item,
): Promise<boolean> {
  return autoscalers.targets.has(targetOf(item)) || (await liveAutoscalers(autoscalers, allocations, item)).length > 0;
}

export async function autoscaledCount(
  autoscalers: AppAutoscalers,
  allocations: AllocationTracker,
  item: Item,
): Promise<number> {
  const counts = (await liveAutoscalers(autoscalers, allocations, item)).flatMap((scaler) => [
    numberAt(scaler, 'spec', 'minReplicas') ?? 0,
    numberAt(scaler, 'status', 'desiredReplicas') ?? 0,
  ]);
  return Math.max(0, ...counts);
}

/** Whether the replicas in git may apply again because an autoscaler goes, although the item itself is unchanged. */
export function mayLoseAutoscaler({ ending }: AppAutoscalers, { id, resource }: Item): boolean {
  return at(resource, 'spec', 'replicas') !== undefined && ending.has(id.namespace);
}
