import type { AppSource } from '../model/app.js';
import type { AppOutcome, Outcome } from '../model/outcome.js';
import { UsageError } from '../model/problem.js';
import { didYouMean } from '../model/suggest.js';
import { namesOf, PRUNE_DELAYS } from '../reconcile/index.js';
import type { Catalog } from './catalog.js';
import { definitionFrom } from './orphans.js';
import { outcomeOf } from './outcome.js';
import { Pass } from './pass.js';
import type { Session } from './session.js';
import type { PassOptions } from './types.js';

type UninstallOptions = Pick<PassOptions, 'dryRun' | 'clusters' | 'signal' | 'onProgress'> & {
  /** Remove trueup's marks from the objects, and delete none. */
  orphan?: boolean;
  /** Run none of the chart's delete hooks. */
  skipHooks?: boolean;
};

/** A sync only warns of a delayed prune, since the next sync tries again. Nothing retries an uninstall, so it fails. */
function failIfDelayed(outcome: AppOutcome): AppOutcome {
  const delay = outcome.warnings.find(({ code }) => PRUNE_DELAYS.includes(code))?.message;
  const why = outcome.state === 'suspended' ? `it is ${outcome.reason}` : delay;
  if (!outcome.ok || !why) return outcome;
  const message = `The app is still installed, because ${why}. Uninstall it again when that is over`;
  return { ...outcome, ok: false, state: 'failed', errors: [{ code: 'not-uninstalled', message }] };
}

/** Ends an app that left the config, by syncing it to nothing. */
export async function uninstall(
  session: Session,
  catalog: Catalog,
  name: string,
  options: UninstallOptions,
): Promise<Outcome> {
  // With an incomplete listing, the app may be configured after all.
  if (catalog.errors.length > 0) return outcomeOf(options.dryRun, [], catalog.errors);
  const known = new Set<string>();
  const emptyApps: AppSource[] = [];
  for (const cluster of session.clusterNames(options.clusters)) {
    if (catalog.apps.some((app) => app.cluster === cluster && namesOf(app).includes(name))) {
      throw new UsageError(
        'still-configured',
        `App "${name}" is still configured for ${cluster}, and the next sync would bring it back. Remove it there first, or narrow this with --cluster`,
      );
    }
    const state = await (await session.connection(cluster)).state();
    for (const { record } of state.inventories) known.add(record.app);
    const record = state.inventoryOf(name)?.record;
    if (!record) continue;
    const app = definitionFrom(record, cluster);
    const why = catalog.whyUnlisted?.(app);
    if (typeof why === 'object') return outcomeOf(options.dryRun, [], [why]);
    emptyApps.push({
      ...app,
      policy: { ...app.policy, allowEmpty: true, allowMassDelete: true, skipHooks: options.skipHooks },
      ending: options.orphan ? 'release' : 'uninstall',
      resolve: async () => ({
        revision: record.revision,
        render: async () => ({ resources: [], errors: [], warnings: [] }),
      }),
    });
  }
  if (emptyApps.length === 0)
    throw new UsageError('unknown-app', `No cluster has an app "${name}"${didYouMean(name, known)}`);
  const pass = new Pass(session, catalog, { ...options, apps: [name] }, emptyApps);
  return outcomeOf(options.dryRun, (await pass.run()).map(failIfDelayed));
}
