import { providerUse } from '../apps/index.js';
import type { AppRef, AppSource } from '../model/app.js';
import { TrueupError, UsageError } from '../model/problem.js';
import { didYouMean } from '../model/suggest.js';
import { type Catalog, openCatalog } from '../sync/catalog.js';
import type { Session } from '../sync/session.js';

/** The app that an action is about, and on which clusters. */
export interface Scope {
  app: string;
  /** Empty when the request names none. */
  clusters: string[];
  /** Act on every cluster that the app runs on. */
  all?: boolean;
}

/** In an incident nobody should change more clusters than they meant to. */
function checkScope({ app, clusters, all }: Scope, found: string[]): void {
  if (found.length < 2 || clusters.length > 0 || all) return;
  throw new UsageError('many-clusters', `app ${app} runs on ${found.join(', ')}: name a --cluster, or say --all`);
}

export function onlyCluster([first, ...others]: string[]): string {
  if (first !== undefined && others.length === 0) return first;
  throw new UsageError('many-clusters', `name one --cluster: ${[first, ...others].join(', ')}`);
}

/** The app on each cluster of the scope, as git lists it. */
export function pickSources(catalog: Catalog, scope: Scope): AppSource[] {
  const sources = catalog.pick({ apps: [scope.app], clusters: scope.clusters });
  checkScope(
    scope,
    sources.map(({ cluster }) => cluster),
  );
  return sources;
}

/** The named clusters, or all. Git is read only if it may describe one of them. */
export async function clustersIn(session: Session, only: string[]): Promise<string[]> {
  const allConfigured = only.length > 0 && only.every((name) => session.settings.clusters.has(name));
  if (!allConfigured && providerUse(session.settings).discoversClusters) {
    const { errors } = await openCatalog(session);
    // Without git's list, "all clusters" would silently skip some.
    const cause = errors.find(({ code }) => code.startsWith('git'));
    if (cause)
      throw new TrueupError(
        cause.code,
        `cannot list the clusters that git describes: ${cause.message}`,
        undefined,
        cause.mentions,
      );
  }
  return session.clusterNames(only);
}

/** The clusters of an app that config.toml does not name: one from an app set or an integration, or one that was removed. */
async function discoverClusters(session: Session, app: string, clusters: string[]): Promise<string[]> {
  const { apps, appSets } = session.settings;
  const states = await Promise.allSettled(clusters.map(async (cluster) => (await session.connection(cluster)).state()));
  const records = states.map((state) =>
    state.status === 'fulfilled' ? state.value.inventories.map(({ record }) => record) : [],
  );
  const record = records.flat().find((each) => each.app === app);
  const planned = appSets.find(({ name }) => name === record?.origin.set)?.app.stages.flat();
  if (record) {
    const mayHold = (cluster: string, i: number): boolean =>
      planned?.includes(cluster) ?? states[i]?.status === 'rejected';
    return clusters.filter((cluster, i) => records[i]?.some((each) => each.app === app) || mayHold(cluster, i));
  }
  // It may be new in git, and not synced yet.
  const listed = providerUse(session.settings).discoversApps ? (await openCatalog(session)).apps : [];
  const places = listed.filter(({ name }) => name === app).map(({ cluster }) => cluster);
  if (places.length > 0) return places;
  const failure = states.find((state) => state.status === 'rejected');
  const hint = didYouMean(
    app,
    [...apps, ...listed].map(({ name }) => name).concat(records.flat().map((each) => each.app)),
  );
  throw failure && !hint ? failure.reason : new UsageError('unknown-app', `There is no app "${app}"${hint}`);
}

/** Where an app runs, from the config and the clusters, so that it works while git is down. */
export async function locateApp(session: Session, scope: Scope): Promise<AppRef[]> {
  const configured = session.settings.apps.find(({ name }) => name === scope.app)?.stages.flat();
  const within = configured ? session.clusterNames(scope.clusters) : await clustersIn(session, scope.clusters);
  const clusters = (configured ?? (await discoverClusters(session, scope.app, within))).filter((name) =>
    within.includes(name),
  );
  if (clusters.length === 0) throw new UsageError('unknown-app', `App "${scope.app}" is not on ${within.join(' or ')}`);
  checkScope(scope, clusters);
  return clusters.map((cluster) => ({ name: scope.app, cluster }));
}
