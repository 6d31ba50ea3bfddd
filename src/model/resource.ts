import { type JsonObject, setOwn } from './json.js';

export type StringMap = Record<string, string>;

export type ManagedFields = JsonObject & {
  manager: string;
  operation: string;
  apiVersion?: string;
  time?: string;
  subresource?: string;
  fieldsType?: string;
  fieldsV1?: JsonObject;
};

export type Metadata = JsonObject & {
  /** Empty only in git, for a hook that has `generateName`. */
  name: string;
  generateName?: string;
  namespace?: string;
  labels?: StringMap;
  annotations?: StringMap;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  finalizers?: string[];
  managedFields?: ManagedFields[];
};

export type Resource = JsonObject & { apiVersion: string; kind: string; metadata: Metadata };

/** What makes two objects the same object. The version is no part of it; `namespace` is empty at cluster scope. */
export interface Identity {
  group: string;
  kind: string;
  namespace: string;
  name: string;
}

export function splitApiVersion(apiVersion: string): { group: string; version: string } {
  const slash = apiVersion.indexOf('/');
  return { group: slash < 0 ? '' : apiVersion.slice(0, slash), version: apiVersion.slice(slash + 1) };
}

export function apiVersionOf({ group, version }: { group: string; version: string }): string {
  return group ? `${group}/${version}` : version;
}

export function identityOf({ apiVersion, kind, metadata }: Resource): Identity {
  return { group: splitApiVersion(apiVersion).group, kind, namespace: metadata.namespace ?? '', name: metadata.name };
}

/** A map key. No part of an identity can hold a slash. */
export function keyOf({ group, kind, namespace, name }: Identity): string {
  return `${group}/${kind}/${namespace}/${name}`;
}

export function identityFrom(key: string): Identity {
  const [group = '', kind = '', namespace = '', name = ''] = key.split('/');
  return { group, kind, namespace, name };
}

/** `Deployment.apps`, or `Secret` for the core group. */
export function groupKind({ group, kind }: { group: string; kind: string }): string {
  return group ? `${kind}.${group}` : kind;
}

/** How messages name an object: `Deployment shop/web`. */
export function describe({ kind, namespace, name }: { kind: string; namespace?: string; name: string }): string {
  return `${kind} ${namespace ? `${namespace}/` : ''}${name}`;
}

/** Labels or annotations less some keys; undefined when none is left. */
export function without(map: StringMap | undefined, keys: ReadonlySet<string>): StringMap | undefined {
  let rest: StringMap | undefined;
  for (const key in map) {
    if (keys.has(key)) continue;
    rest ??= {};
    setOwn(rest, key, map[key] as string);
  }
  return rest;
}

export function isSecret({ apiVersion, kind }: Resource): boolean {
  return kind === 'Secret' && apiVersion === 'v1';
}
