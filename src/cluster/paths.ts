import { ApiError, type ApiType, type Query, type Target } from './types.js';

/** The server decodes a path before it splits it, so an escaped slash would still reach another object. */
export function isAddressable(name: string): boolean {
  return !/^\.{0,2}$|[/%]|\p{Surrogate}/u.test(name);
}

function segment(name: string, what: string): string {
  if (/^\w[\w.-]*$/.test(name)) return name;
  if (isAddressable(name)) return encodeURIComponent(name);
  const rule = 'it may not be empty, "." or "..", or hold "/" or "%"';
  throw new ApiError(400, 'BadRequest', `${JSON.stringify(name)} is not a valid ${what}: ${rule}`);
}

export function versionPath({ group, version }: { group: string; version: string }): string {
  return `${group ? `/apis/${segment(group, 'API group')}` : '/api'}/${segment(version, 'API version')}`;
}

/** Without a namespace it spans them all. */
export function collectionPath(type: ApiType, namespace?: string): string {
  const scope = type.namespaced && namespace !== undefined ? `/namespaces/${segment(namespace, 'namespace')}` : '';
  return `${versionPath(type)}${scope}/${segment(type.plural, 'resource')}`;
}

export function objectPath({ type, namespace, name }: Target): string {
  return `${collectionPath(type, namespace)}/${segment(name, 'name')}`;
}

type Parameters = Record<string, string | number | boolean | undefined>;

export function withQuery(path: string, parameters: Parameters): string {
  let query = '';
  for (const key in parameters) {
    const value = parameters[key];
    if (value) query += `${query ? '&' : '?'}${key}=${encodeURIComponent(value)}`;
  }
  return path + query;
}

export function queryPath(type: ApiType, { namespace, labelSelector, fieldSelector }: Query, more: Parameters): string {
  return withQuery(collectionPath(type, namespace || undefined), { labelSelector, fieldSelector, ...more });
}
