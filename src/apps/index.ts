import type { Settings } from '../config/settings.js';
import type { Logger } from '../log/logger.js';
import { type AppDefinition, appKey } from '../model/app.js';
import { groupBy, remember } from '../model/memo.js';
import { type Problem, problemOf, TrueupError, UsageError } from '../model/problem.js';
import { openRenderServices } from '../render/index.js';
import type { RenderServices } from '../render/types.js';
import { appInterfaceProvider } from './app-interface/provider.js';
import { configProvider, isDeclared } from './config/index.js';
import type { Lister, Listing, Provider, ProviderUse, Sources } from './types.js';
import { treeProvider } from './units/provider.js';

export { declaredApps, isDeclared } from './config/index.js';
export type { Listing, OrphanedApp, Sources } from './types.js';

const PROVIDERS: Provider[] = [
  configProvider,
  appInterfaceProvider,
  treeProvider('flux', async () => (await import('./flux/index.js')).openFlux()),
  treeProvider('argocd', async () => (await import('./argocd/index.js')).argocd),
];

/** What the configured providers read and can find, known without reading git. */
export function providerUse(settings: Settings): ProviderUse {
  const uses = PROVIDERS.flatMap((provider) => provider.use(settings) ?? []);
  return {
    sources: [...new Set(uses.flatMap(({ sources }) => sources))],
    discoversApps: uses.some(({ discoversApps }) => discoversApps),
    discoversClusters: uses.some(({ discoversClusters }) => discoversClusters),
  };
}

/** Whether an error of the listing may be about this app. */
export function affects({ apps }: Problem, app: Pick<AppDefinition, 'name' | 'integration' | 'origin'>): boolean {
  return apps ? apps.includes(app.name) : !isDeclared(app);
}

/** Lists the apps of every provider. A session has one, which owns the caches of the providers and the renderers. */
export class AppDiscovery {
  private readonly listers = new Map<Provider, Promise<Lister>>();
  private readonly renderServices: RenderServices;

  constructor(
    private readonly settings: Settings,
    private readonly log: Logger,
  ) {
    this.renderServices = openRenderServices(settings.cacheDir);
  }

  /** The provider as this session has opened it. */
  open<Opened extends Lister>(provider: Provider<Opened>): Promise<Opened> {
    return remember(this.listers, provider, () => provider.open(this.settings)) as Promise<Opened>;
  }

  async list(sources: Sources): Promise<Listing> {
    const { settings, log, renderServices } = this;
    const providers = PROVIDERS.filter((provider) => provider.use(settings));
    const context = { ...sources, settings, log, renderServices, hasOtherProviders: providers.length > 1 };
    const listOne = async (provider: Provider): Promise<ProviderListing> => ({
      provider,
      ...(await (await this.open(provider)).list(context).catch(failedListing)),
    });
    return mergeListings(await Promise.all(providers.map(listOne)));
  }
}

type ProviderListing = Listing & { provider: Provider };

/** A provider that cannot read its tree must not stop the apps of the others. */
function failedListing(error: unknown): Listing {
  if (!(error instanceof TrueupError) || error instanceof UsageError) throw error;
  return { apps: [], errors: [problemOf(error)] };
}

/** Two apps of one name on one cluster would share an inventory and prune each other's objects, so both are left out. */
function mergeListings(listings: ProviderListing[]): Listing {
  const merged: Listing = {
    apps: [],
    errors: listings.flatMap(({ errors }) => errors),
    clusters: listings.flatMap(({ clusters }) => clusters ?? []),
    unreachable: new Map(listings.flatMap(({ unreachable }) => [...(unreachable ?? [])])),
    audit: async () => (await Promise.all(listings.map(({ audit }) => audit?.() ?? []))).flat(),
    retire: (orphan) => listings.map(({ retire }) => retire?.(orphan)).find(Boolean),
    whyUnlisted: (orphan) => listings.map(({ whyUnlisted }) => whyUnlisted?.(orphan)).find(Boolean),
  };
  const claims = listings.flatMap(({ apps, provider }) => apps.map((app) => ({ app, provider })));
  for (const group of groupBy(claims, ({ app }) => appKey(app)).values()) {
    const rival = group.find(({ provider }) => provider !== group[0]?.provider);
    if (!rival) {
      merged.apps.push(...group.map(({ app }) => app));
      continue;
    }
    const { name, cluster } = rival.app;
    const message = `the app ${name} on ${cluster} has the name of ${rival.provider.appNoun}; rename it`;
    merged.errors.push({ code: 'name-collision', message, apps: [name] });
  }
  return merged;
}
