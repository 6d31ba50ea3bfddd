import { at, stringAt } from '../../model/json.js';
import { remember } from '../../model/memo.js';
import { identityOf, keyOf, type Resource } from '../../model/resource.js';
import type { Context, Item } from './types.js';

interface Survey {
  /** What the app's own autoscalers target. */
  targets: Set<string>;
  /** The keys of those that git has dropped or changed, by namespace. What they do on the cluster is about to end. */
  ending: Map<string, Set<string>>;
}

const surveys = new WeakMap<Item[], Survey>();

function targetIn(scaler: Resource): string | undefined {
  const name = stringAt(scaler, 'spec', 'scaleTargetRef', 'name');
  const kind = stringAt(scaler, 'spec', 'scaleTargetRef', 'kind') ?? 'Deployment';
  return name && `${kind}/${scaler.metadata.namespace}/${name}`;
}

function surveyOf({ app, items, inventory }: Context): Survey {
  const known = surveys.get(items);
  if (known) return known;
  const survey: Survey = {
    targets: new Set(items.flatMap(({ resource }) => targetIn(resource) ?? [])),
    ending: new Map(),
  };
  const scalers = items.filter(({ id }) => id.kind === 'HorizontalPodAutoscaler');
  const digests = new Map(scalers.map(({ key, digest }) => [key, digest]));
  for (const [key, { kind, namespace, digest, left, prune }] of inventory.members) {
    if (kind !== 'HorizontalPodAutoscaler' || left || prune === false) continue;
    const ends = digests.has(key) ? digests.get(key) !== digest : app.policy.prune;
    if (ends) remember(survey.ending, namespace, () => new Set<string>()).add(key);
  }
  surveys.set(items, survey);
  return survey;
}

/** Whether an autoscaler targets the item once this plan has run. */
export async function isAutoscaled(context: Context, { id }: Item): Promise<boolean> {
  const { targets, ending } = surveyOf(context);
  const target = `${id.kind}/${id.namespace}/${id.name}`;
  const scales = (scaler: Resource): boolean =>
    targetIn(scaler) === target && !ending.get(id.namespace)?.has(keyOf(identityOf(scaler)));
  return targets.has(target) || (await context.ledger.autoscalers(id.namespace)).some(scales);
}

/** Whether git's count may apply again, although nothing has touched the item. */
export function mayLoseAutoscaler(context: Context, { id, resource }: Item): boolean {
  return at(resource, 'spec', 'replicas') !== undefined && surveyOf(context).ending.has(id.namespace);
}
