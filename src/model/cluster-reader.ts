import type { Metadata, Resource } from './resource.js';

export interface LiveQuery {
  /** Default: the app's own, which is read with the app's identity. A confined reader refuses any other. */
  cluster?: string;
  apiVersion: string;
  kind: string;
  /** Absent at cluster scope. */
  namespace?: string;
}

/** What a provider may read on a cluster. A kind that is not served has no objects, and trueup's own state is left out. */
export interface ClusterReader {
  get(query: LiveQuery & { name: string }): Promise<Resource | undefined>;
  list(query: LiveQuery, selectors?: { labelSelector?: string; fieldSelector?: string }): Promise<Resource[]>;
  /**
   * For objects that are seldom there. All apps share one list of the cluster, which may be an hour old, so a new match
   * is found late. Only when that list has a match is the namespace listed again, and the result comes from there.
   */
  find(query: LiveQuery, matches: (metadata: Metadata) => boolean): Promise<Metadata[]>;
}
