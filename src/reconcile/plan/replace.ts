import { type ApiError, hasStatus } from '../../cluster/types.js';
import { stringAt } from '../../model/json.js';
import { OPTION } from '../../model/marks.js';
import { TrueupError } from '../../model/problem.js';
import type { Resource } from '../../model/resource.js';
import { applyOf, deleteOf, targetFor } from './change.js';
import { holdsData } from './kinds.js';
import { previewDespiteName } from './stand-in.js';
import type { Context, Item, Step } from './types.js';

// The server has many ways to say it.
const IMMUTABLE =
  /immutable|cannot change roleRef|updates? to .* (is|are) forbidden|may not (change|be changed)|pod updates may not|may not add or remove containers|cannot be (changed|updated|modified)/i;

/** Whatever else is wrong shows when the replacement is judged. */
export function isImmutability(error: unknown): error is ApiError {
  if (!hasStatus(error, 422)) return false;
  // A cause quotes the offending value, which may hold any word.
  const complaints = (error.causes.length > 0 ? error.causes : [error]).map(({ message = '' }) =>
    message.replace(/^Invalid value: (".*"|[[{].*[\]}]|\S+): /s, ''),
  );
  return complaints.some((text) => IMMUTABLE.test(text));
}

export function wouldLoseData({ id }: Item, live: Resource): boolean {
  return holdsData(id) || stringAt(live, 'spec', 'persistentVolumeClaimRetentionPolicy', 'whenDeleted') === 'Delete';
}

export function immutableError(item: Item, live: Resource, error: ApiError): TrueupError {
  const wayOut = wouldLoseData(item, live)
    ? 'It holds data, so trueup never replaces it: give the new one another name, or delete it yourself'
    : `To have it deleted and made anew, annotate it in git with ${OPTION.recreate}: "true"`;
  return new TrueupError('immutable', `${error.message}. ${wayOut}`);
}

/** Delete, then create. Both are judged before either is sent. */
export async function planReplacement(context: Context, item: Item, live: Resource, body: Resource): Promise<Step[]> {
  const removal = deleteOf(targetFor(item), live);
  // Only an apply finds duplicate list keys, and it looks before it notices that the name is taken.
  await context.previewer.dryRun(applyOf(item, body)).catch((error: unknown) => {
    if (hasStatus(error, 400, 500)) throw error;
  });
  await previewDespiteName(context.previewer, item, body);
  await context.previewer.dryRun(removal);
  return [{ write: removal }, { write: applyOf(item, body) }];
}
