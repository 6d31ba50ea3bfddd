import type { ClusterSettings, Settings } from '../config/settings.js';
import type { Logger } from '../log/logger.js';
import type { AppDefinition, AppSource } from '../model/app.js';
import type { Problem } from '../model/problem.js';
import type { Tree } from '../sources/tree.js';

export interface ListingContext {
  settings: Settings;
  log: Logger;
  /** Within one listing, a source and ref always give the same tree. */
  tree(source: string, ref?: string): Promise<Tree>;
  /** A source's address without credentials. */
  urlOf(source: string): string;
}

/** An app that has an inventory and that no listing holds. */
export type Stranded = Pick<AppDefinition, 'name' | 'cluster' | 'integration' | 'origin'>;

export interface Listing {
  apps: AppSource[];
  /** Clusters that git describes, beyond those in config.toml. */
  clusters?: ClusterSettings[];
  /** Why some of those have no credentials. Connecting to one must fail with this, and never fall back to a kubeconfig. */
  unreachable?: Map<string, Problem>;
  /** What belongs to no one app. With any, the list may be incomplete, so nothing counts as orphaned. */
  errors: Problem[];
  /** What is wrong although nothing depends on it. */
  audit?(): Promise<Problem[]>;
  /** An empty app in place of a stranded one, where its objects should be pruned rather than left running. */
  retire?(app: Stranded): AppSource | undefined;
}

/** Turns trees into apps. It never talks to a cluster. */
export type Lister = (context: ListingContext) => Promise<Listing>;
