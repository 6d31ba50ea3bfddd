import { at, type Path } from '../../model/json.js';
import { withValue } from '../../model/paths.js';
import { isSecret, type Resource } from '../../model/resource.js';
import { sameInput } from '../inventory/inventory.js';
import { volatilePaths } from './items.js';
import type { Adjustment } from './quirks/types.js';
import type { Context, Item } from './types.js';

/** Whether a value that is random at each rendering takes the new one. */
function renews(context: Context, item: Item, path: Path): boolean {
  const { items, inventory } = context;
  if (sameInput(context) || isSecret(item.resource)) return false;
  // A checksum or a `rollme` is there to restart pods, which only a real change calls for.
  if (path.includes('annotations'))
    return items.some(({ key, digest }) => inventory.members.get(key)?.digest !== digest);
  // It may be a copy of a generated password or CA, and has to go on matching it.
  return !items.some(({ resource, desired }) => isSecret(resource) && desired.volatileAt?.length);
}

/** Whether an item must be looked at although its digest, which leaves random values out, stands still. */
export function mayRegenerate(context: Context, item: Item): boolean {
  return !!item.desired.volatileAt?.length && !sameInput(context);
}

/** Generated values outlive the rendering that made them. */
export function keepGenerated(context: Context, item: Item, live: Resource): Adjustment | undefined {
  const paths = volatilePaths(item.desired).filter(
    (path) => at(live, ...path) !== undefined && !renews(context, item, path),
  );
  if (paths.length === 0) return undefined;
  const body = paths.reduce((result, path) => withValue(result, path, at(live, ...path)), item.resource);
  const names = paths.filter((path) => !path.includes('annotations')).map((path) => path.join('.'));
  const warning = `${names.join(', ')} came out random when rendered, so the live value stays`;
  return { body, pinned: true, warning: names.length > 0 && !sameInput(context) ? warning : undefined };
}
