import { type AppRef, appKey } from '../model/app.js';
import type { Change, Outcome } from '../model/outcome.js';
import type { Problem } from '../model/problem.js';
import type { Identity } from '../model/resource.js';
import type { Catalog } from '../sync/catalog.js';
import { outcomeOf } from '../sync/outcome.js';
import { runPass } from '../sync/pass.js';
import type { PassOptions } from '../sync/types.js';
import type { Context } from './past.js';

/**
 * A pass over apps that the listing holds. What was wrong with the rest of it beforehand, such as another team's broken
 * file, must not stand in the way of a change to them.
 */
export async function passOver(
  { session, catalog }: Context,
  options: PassOptions,
  before: Catalog = catalog,
): Promise<Outcome> {
  const { apps, errors } = await runPass(session, catalog, options);
  const isNew = ({ message, source }: Problem): boolean =>
    !before.errors.some((old) => old.message === message && old.source === source);
  return outcomeOf(options.dryRun, apps, errors.filter(isNew));
}

/** What a pass does to an object, unless it leaves it alone or changes only trueup's own marks. */
export function changeTo({ apps }: Outcome, app: AppRef, { kind, name }: Identity): Change | undefined {
  const changes = apps.find((each) => appKey(each) === appKey(app))?.changes ?? [];
  return changes.find((change) => change.kind === kind && change.name === name && change.diff !== '');
}
