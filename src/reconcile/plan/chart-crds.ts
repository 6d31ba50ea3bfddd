import { MARK } from '../../model/marks.js';
import { appsOn } from '../../model/mentions.js';
import type { CrdPolicy } from '../../model/policy.js';
import { placeOf } from '../../model/problem.js';
import { describe, type Resource } from '../../model/resource.js';
import { entryFor } from './change.js';
import { markedApp, namesOf } from './ownership.js';
import type { Item, ObjectInput, ObjectPlan, Ownership } from './types.js';

function crdPolicyOf({ app, inventory }: Pick<ObjectInput, 'app' | 'inventory'>): CrdPolicy {
  return app.policy.helm?.crds?.[inventory.record?.installed ? 'upgrade' : 'install'] ?? 'update';
}

/** One that an earlier sync made stays in the inventory, and is from then on treated as under `create`. */
export function isSkippedCrd(input: ObjectInput, { desired, key }: Item): boolean {
  return !!desired.chartCrd && crdPolicyOf(input) === 'skip' && !input.inventory.entries.has(key);
}

/**
 * The plan for an object of a chart's `crds/` that exists and is to stay as it is. Undefined: it is updated as usual.
 * Of the apps that bring it, the last to change it has its marks on it and repairs it. So two versions never take turns.
 */
export async function planIfCrdStays(
  input: ObjectInput,
  ownership: Ownership,
  item: Item,
  live: Resource,
): Promise<ObjectPlan | undefined> {
  const { metadata } = live;
  if (!item.desired.chartCrd || metadata.deletionTimestamp) return undefined;
  const entry = entryFor(item, live);
  const other = markedApp(input, metadata);
  if (crdPolicyOf(input) !== 'update') return { entry: other ? entry : { ...entry, unmarked: true } };
  if (!other || namesOf(input.app).includes(other)) return undefined;
  const holder = (await ownership.holders(item.key, other)).find(({ app }) => app === other)?.entry;
  if (!holder || holder.left) return undefined;
  if (metadata.annotations?.[MARK.digest] === item.digest) return { entry };
  if (holder.chartCrd && input.inventory.entries.get(item.key)?.digest !== item.digest) return undefined;
  const why = holder.chartCrd ? 'has since applied its own' : 'owns it';
  const message = `${describe(item.id)} differs from this chart's and is left alone, because app "${other}" ${why}`;
  const mentions = appsOn(input.app.cluster, [other]);
  return { entry, warnings: [{ code: 'not-applied', message, source: placeOf(item.desired), mentions }] };
}
