import type { Metadata, Resource } from './resource.js';

export interface LiveQuery {
  /** Default: the app's own, which is read with the app's identity. */
  cluster?: string;
  apiVersion: string;
  kind: string;
  /** Absent at cluster scope. */
  namespace?: string;
}

/**
 * What a provider may read on the clusters while it renders. It checks no `allow_namespaces`, so it is not for apps that
 * have that limit. A kind that is not served has no objects.
 */
export interface LiveObjects {
  get(query: LiveQuery, name: string): Promise<Resource | undefined>;
  list(query: LiveQuery, fieldSelector?: string): Promise<Resource[]>;
  /** From one list of the whole cluster, which all apps share until git is read again. */
  metadata(query: LiveQuery): Promise<Metadata[]>;
}
