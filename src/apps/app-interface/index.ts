import type { AppInterfaceSettings } from '../../config/app-interface.js';
import type { ClusterSettings } from '../../config/settings.js';
import { type Problem, UsageError } from '../../model/problem.js';
import { didYouMean } from '../../model/suggest.js';
import { openSecretStore } from '../../secrets/index.js';
import { SecretReader, type SecretStore } from '../../secrets/store.js';
import type { Tree } from '../../sources/tree.js';
import type { Lister, Listing, ListingContext } from '../types.js';
import { appOf, retired, type TreeContext } from './apps.js';
import { directAccess, settingsOf, tokenAddresses } from './credentials.js';
import { danglingRefs } from './data/dangling-refs.js';
import { attempt, Fault } from './data/fault.js';
import { type Data, loadData } from './data/load.js';
import type { Integration } from './integration.js';
import { INTEGRATIONS } from './integrations/index.js';
import { saasDeploy } from './integrations/saas-deploy.js';
import { type AppTarget, desiredStateOf, isEnabled } from './render.js';
import { retiredTarget, saasApps } from './saas/apps.js';
import { Snapshot } from './snapshot.js';

export function enabledIntegrations({ integrations }: AppInterfaceSettings): Integration[] {
  const known = INTEGRATIONS.map(({ name }) => name);
  const unknown = integrations?.find((name) => !known.includes(name));
  if (unknown) {
    throw new UsageError(
      'config',
      `app_interface.integrations names "${unknown}", which is no integration${didYouMean(unknown, known)}`,
    );
  }
  return INTEGRATIONS.filter(({ name, optIn }) => integrations?.includes(name) ?? !optIn);
}

/** If a broken field hides whether a target is enabled, it is kept, so that its app reports the error. */
function targetsOf(integrations: Integration[], { clusters, namespaces }: Data): AppTarget[] {
  return integrations
    .filter((integration) => integration.per !== 'target')
    .flatMap((integration): AppTarget[] =>
      integration.per === 'cluster'
        ? clusters.map((cluster) => ({ integration, cluster }))
        : namespaces.map((namespace) => ({ integration, namespace, cluster: namespace.cluster })),
    )
    .filter((target) => attempt(() => isEnabled(target)));
}

/** The faults that no app reports as its own. */
function unreportedFaults(targets: AppTarget[], { snapshot }: TreeContext): Fault[] {
  const { data } = snapshot;
  if (data.faults.length === 0) return [];
  const claimed = new Set<unknown>();
  for (const { faults = [], entries = [] } of targets.map((target) => desiredStateOf(target, snapshot))) {
    for (const fault of [...faults, ...entries.map((entry) => attempt(() => entry.path))]) claimed.add(fault);
  }
  // A file that cannot be read could hold anything, so the list of apps may be incomplete.
  return data.faults.filter((fault) => !claimed.has(fault) || data.files.get(fault.place.file)?.fault);
}

async function clustersOf({
  context,
  snapshot: { data },
  settings,
  tokens,
}: TreeContext): Promise<Pick<Listing, 'clusters' | 'unreachable'>> {
  const clusters: ClusterSettings[] = [];
  const unreachable = new Map<string, Problem>();
  for (const cluster of data.clusters.filter(({ name }) => !context.settings.clusters.has(name))) {
    const direct = attempt(() => directAccess(cluster, tokens));
    if (direct instanceof Fault) unreachable.set(cluster.name, await data.problemOf(direct));
    clusters.push({ ...settingsOf(cluster, settings), direct: direct instanceof Fault ? undefined : direct });
  }
  return { clusters, unreachable };
}

const NO_SECRETS: SecretStore = { read: async () => undefined };

// The head, and a commit that a hold or a diff asks for.
const TREES_KEPT = 2;

/** Makes an app for each integration and namespace, or cluster, of an app-interface tree. */
export class AppInterface implements Lister {
  /** By the id of the tree's folder, the most recently used last. */
  private loaded = new Map<string | undefined, Promise<Snapshot>>();
  private readonly store: SecretStore;

  constructor(private readonly settings: AppInterfaceSettings) {
    this.store = openSecretStore(settings);
  }

  /** Reads the tree again only when something in it has changed. */
  async snapshotOf(tree: Tree): Promise<Snapshot> {
    const id = await tree.idOf(this.settings.path);
    const snapshot =
      this.loaded.get(id) ?? loadData(tree, this.settings.path).then((data) => new Snapshot(data, this.settings));
    this.loaded.delete(id);
    this.loaded = new Map([...this.loaded, [id, snapshot] as const].slice(-TREES_KEPT));
    return snapshot.catch((error: unknown) => {
      this.loaded.delete(id);
      throw error;
    });
  }

  async list(context: ListingContext): Promise<Listing> {
    const { settings, store } = this;
    const integrations = enabledIntegrations(settings);
    const tokens = new SecretReader(context.sealed ? NO_SECRETS : store);
    const read: TreeContext['read'] = async (ref) => {
      const tree = await context.tree(settings.source, ref);
      const snapshot = await this.snapshotOf(tree);
      const described = snapshot.data.clusters.filter(({ name }) => !context.settings.clusters.has(name));
      await tokens.load(described.flatMap(tokenAddresses));
      return { snapshot, revision: tree.commit };
    };
    const { snapshot, revision } = await read(settings.ref);
    const { data } = snapshot;
    const [crdDependencies, url] = [await snapshot.crdDependencies(), context.urlOf(settings.source)];
    const scope: TreeContext = { context, settings, store, tokens, snapshot, crdDependencies, revision, url, read };
    const targets = targetsOf(integrations, data);
    const saas = integrations.includes(saasDeploy) ? saasApps(scope) : { apps: [], faults: [] };
    return {
      ...(await clustersOf(scope)),
      apps: [...targets.map((target) => appOf(target, scope)), ...saas.apps],
      errors: await Promise.all([...unreportedFaults(targets, scope), ...saas.faults].map(data.problemOf)),
      audit: () => Promise.all(danglingRefs(data).map(data.problemOf)),
      retire(orphan) {
        const integration = integrations.find(({ name }) => name === orphan.integration);
        if (integration === saasDeploy) return retiredTarget(orphan, scope);
        return integration && retired(orphan, integration, scope);
      },
    };
  }
}
