import { at, type Json, type Path, stringAt } from '../../model/json.js';
import { unmet } from '../unmet.js';

function positionIn(list: Json[], item: Json | undefined, hint: number): number {
  const name = stringAt(item, 'name');
  const fits = (candidate: Json | undefined): boolean =>
    candidate !== undefined &&
    (name === undefined ? unmet(item, candidate, undefined).length === 0 : stringAt(candidate, 'name') === name);
  if (fits(list[hint])) return hint;
  const found = list.findIndex(fits);
  return found < 0 && name === undefined && hint < list.length ? hint : found;
}

/** Where the value at a path of `from` stands in `to`, whose lists may hold other items or be in another order. */
export function counterpart(from: Json | undefined, path: Path, to: Json | undefined): Path | undefined {
  const [step, ...rest] = path;
  if (to === undefined) return undefined;
  if (step === undefined) return [];
  const child = at(from, step);
  // The server folds a Secret's stringData into its data.
  const key = step === 'data' && at(to, 'stringData', ...rest) !== undefined ? 'stringData' : step;
  const there = typeof step === 'number' && Array.isArray(to) ? positionIn(to, child, step) : key;
  const below = counterpart(child, rest, at(to, there));
  return below && [there, ...below];
}
