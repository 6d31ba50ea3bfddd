import type { AppDefinition, AppSource } from '../model/app.js';
import type { AppOutcome } from '../model/outcome.js';
import { DEFAULT_POLICY } from '../model/policy.js';
import { type AppRecord, namesOf, type State } from '../reconcile/index.js';
import type { Catalog } from './catalog.js';
import { appOutcome, recordedFields } from './outcome.js';
import type { PassOptions } from './types.js';

/** An app as its record describes it. */
export function definitionFrom(
  { app, integration, origin, serviceAccount, admin, healthChecks }: AppRecord,
  cluster: string,
): AppDefinition {
  return {
    name: app,
    cluster,
    integration,
    origin,
    source: '',
    policy: { ...DEFAULT_POLICY, serviceAccount, admin, healthChecks },
    after: [],
  };
}

export function orphanWarning(app: string): AppOutcome['warnings'][number] {
  return {
    code: 'orphaned',
    message: `It is no longer configured, and was left running. To remove it: trueup uninstall ${app}`,
  };
}

/** The apps that have an inventory on a cluster and are no longer configured for it. */
export async function findOrphans(
  cluster: string,
  state: State,
  catalog: Catalog,
  { select }: Pick<PassOptions, 'select'>,
): Promise<{ retired: AppSource[]; orphans: AppOutcome[] }> {
  const configured = new Set(catalog.on(cluster).flatMap(namesOf));
  const retired: AppSource[] = [];
  const orphans: AppOutcome[] = [];
  for (const configMap of state.inventories) {
    const { record } = configMap;
    if (configured.has(record.app) || record.origin.adHoc) continue;
    const app = definitionFrom(record, cluster);
    const emptyApp = catalog.retire?.(app);
    const why = catalog.whyUnlisted?.(app);
    if (select && !select(emptyApp ?? app)) continue;
    if (emptyApp) retired.push({ ...emptyApp, ending: 'retire' });
    else if (typeof why === 'object')
      orphans.push(appOutcome(app, { ...recordedFields(record), state: 'blocked', errors: [why] }));
    else if (catalog.errors.length === 0 && (await configMap.entries().catch(() => [configMap])).length > 0) {
      orphans.push(
        appOutcome(app, {
          state: 'orphaned',
          ...recordedFields(record),
          warnings: [orphanWarning(app.name)],
        }),
      );
    }
  }
  return { retired, orphans };
}
