import { type AppDefinition, type AppSource, DEFAULT_POLICY } from '../model/app.js';
import type { AppOutcome } from '../model/outcome.js';
import { type AppRecord, namesOf, type State } from '../reconcile/index.js';
import type { Catalog } from './catalog.js';
import { appOutcome } from './outcome.js';

/** An app as far as its inventory remembers it. */
export function definitionFrom(
  { app, integration, origin, serviceAccount, admin }: AppRecord,
  cluster: string,
): AppDefinition {
  return {
    name: app,
    cluster,
    integration,
    origin,
    source: '',
    policy: { ...DEFAULT_POLICY, serviceAccount, admin },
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
export async function straysOn(
  cluster: string,
  state: State,
  catalog: Catalog,
  select: (app: AppDefinition) => boolean,
): Promise<{ retired: AppSource[]; orphans: AppOutcome[] }> {
  const configured = new Set(catalog.apps.filter((app) => app.cluster === cluster).flatMap(namesOf));
  const retired: AppSource[] = [];
  const orphans: AppOutcome[] = [];
  for (const head of state.heads) {
    const { record } = head;
    if (configured.has(record.app) || record.origin.adHoc) continue;
    const app = definitionFrom(record, cluster);
    const successor = catalog.retire?.(app);
    if (!select(successor ?? app)) continue;
    if (successor) retired.push({ ...successor, ending: 'retire' });
    else if (catalog.errors.length === 0 && (await head.members().catch(() => [head])).length > 0) {
      orphans.push(
        appOutcome(app, {
          state: 'orphaned',
          revision: record.revision,
          lastSync: record.history[0]?.time,
          warnings: [orphanWarning(app.name)],
        }),
      );
    }
  }
  return { retired, orphans };
}
