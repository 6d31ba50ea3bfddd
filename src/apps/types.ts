import type { ClusterSettings, Settings } from '../config/settings.js';
import type { Logger } from '../log/logger.js';
import type { AppDefinition, AppSource, Capabilities } from '../model/app.js';
import type { ClusterReader } from '../model/cluster-reader.js';
import type { Problem } from '../model/problem.js';
import type { RenderServices } from '../render/types.js';
import type { Fetcher } from '../sources/fetcher.js';
import type { Tree } from '../sources/tree.js';

/** The sources, as one pass reads them. */
export interface Sources {
  /** Within one listing, a source and ref always give the same tree. With `exact`, `--ref` and `--worktree` do not replace the ref. */
  tree(source: string, ref?: string, options?: { exact: boolean }): Promise<Tree>;
  /** A source's address without credentials. */
  urlOf(source: string): string;
  /** For what files name by address. Bind it to each app with `for`. */
  fetcher: Fetcher;
  /** Confined to the app's cluster and limits. Absent when no cluster may be asked. */
  clusterReader?(
    app: Pick<AppDefinition, 'name' | 'cluster' | 'policy'>,
  ): ClusterReader & { capabilities(): Promise<Capabilities> };
  /** The address of a cluster in `[clusters]`, from its kubeconfig. */
  serverOf(cluster: string): Promise<string | undefined>;
  /** The listing may use no key and no secret store, as with `ResolveRequest.sealed`. No cluster will be asked either. */
  sealed?: boolean;
  /** From a daemon's last listing. An app that git cannot define just now may stay as it was, to have its drift repaired. */
  earlier?: AppDefinition[];
}

export interface ListingContext extends Sources {
  settings: Settings;
  log: Logger;
  renderServices: RenderServices;
  /** Whether other providers are in use. If so, an app that this one does not know may still exist. */
  hasOtherProviders: boolean;
}

/** An app that has an inventory on a cluster, and that no provider lists any more. */
export type OrphanedApp = Pick<AppDefinition, 'name' | 'cluster' | 'integration' | 'origin'>;

export interface Listing {
  apps: AppSource[];
  /** Clusters that git describes, beyond those in config.toml. */
  clusters?: ClusterSettings[];
  /** Why some of those have no credentials. Connecting to one must fail with this, and never fall back to a kubeconfig. */
  unreachable?: Map<string, Problem>;
  /** Errors that no listed app reports as its own. With any, the list may be incomplete, so nothing counts as orphaned. */
  errors: Problem[];
  /** Finds mistakes in files that no app depends on. */
  audit?(): Promise<Problem[]>;
  /** An empty app in place of an orphaned one, if its objects should be pruned rather than left running. */
  retire?(app: OrphanedApp): AppSource | undefined;
  /** `removed`: git has dropped the app, so others may take its objects. A problem: it may still be in git. */
  whyUnlisted?(app: OrphanedApp): 'removed' | Problem | undefined;
}

/** A provider, opened for one session. It owns whatever it caches between passes. */
export interface Lister {
  list(context: ListingContext): Promise<Listing>;
}

/** What config.toml alone says about a provider's apps. */
export interface ProviderUse {
  /** The keys in `[sources]` that it reads. */
  sources: string[];
  /** It finds apps in git that config.toml does not name. */
  discoversApps: boolean;
  /** It finds clusters in git that config.toml does not name. */
  discoversClusters: boolean;
}

/** One way of defining apps. */
export interface Provider<Opened extends Lister = Lister> {
  /** For messages: "the app has the name of ...". */
  appNoun: string;
  /** Undefined when config.toml does not use the provider. */
  use(settings: Settings): ProviderUse | undefined;
  open(settings: Settings): Promise<Opened>;
}
