// What a source's Secrets hold: a login, and the keys that must have signed it.
import { objectAt, stringAt } from '../../../model/json.js';
import { TrueupError } from '../../../model/problem.js';
import type { StringMap } from '../../../model/resource.js';
import type { Credentials } from '../../../sources/fetcher.js';
import { atField, fieldError } from '../../units/fields.js';
import type { Definition, ResolveScope } from '../../units/types.js';

async function secretAt(
  definition: Definition,
  field: string[],
  scope: ResolveScope,
  optional: boolean,
): Promise<StringMap> {
  const name = stringAt(definition.resource, ...field, 'name');
  if (!name) return {};
  const secret = { kind: 'Secret', namespace: definition.namespace, name };
  const input = await scope.input(secret, { optional, source: definition.source }).catch((error: unknown) => {
    // A unit may use a source whose Secret it may not read.
    const isRefused = error instanceof TrueupError && ['forbidden', 'not-allowed'].includes(error.code);
    return optional && isRefused ? undefined : atField(definition, field)(error);
  });
  return input?.data ?? {};
}

/** A Secret that is nowhere to be had is no error yet, since `[[remotes]]` may have a login, and the server will say so if not. */
export async function credentialsOf(
  definition: Definition,
  scope: ResolveScope,
  sealed?: boolean,
): Promise<Credentials | undefined> {
  if (sealed) return undefined;
  const login = await secretAt(definition, ['spec', 'secretRef'], scope, true);
  const data = { ...login, ...(await secretAt(definition, ['spec', 'certSecretRef'], scope, true)) };
  const credentials = {
    username: data.username,
    password: data.identity ? undefined : data.password,
    bearerToken: data.bearerToken,
    dockerConfig: data['.dockerconfigjson'],
    sshKey: data.identity,
    knownHosts: data.known_hosts,
    ca: data['ca.crt'] ?? data.caFile,
    cert: data['tls.crt'] ?? data.certFile,
    key: data['tls.key'] ?? data.keyFile,
  };
  return Object.values(credentials).some(Boolean) ? credentials : undefined;
}

export function skipsVerification({ settings }: Pick<ResolveScope, 'settings'>, url: string): boolean {
  return !!settings.skipVerify?.some((prefix) => `${url}/`.startsWith(`${prefix.replace(/\/$/, '')}/`));
}

export function cannotVerify(
  definition: Definition,
  field: string[],
  url: string,
  why: string,
  { settings }: ResolveScope,
): Promise<TrueupError> {
  const remedy = `To use it unverified, add ${JSON.stringify(url)} to skip_verify in [flux.${settings.name}]`;
  return fieldError(definition, field, `is not supported: ${why}. ${remedy}`, 'unsigned');
}

/** The cosign keys of the `verify` at `field`. Undefined if nothing is to be checked. */
export async function signingKeys(
  definition: Definition,
  field: string[],
  url: string,
  scope: ResolveScope,
): Promise<string[] | undefined> {
  const { resource } = definition;
  if (!objectAt(resource, ...field) || skipsVerification(scope, url)) return undefined;
  if (stringAt(resource, ...field, 'provider') === 'notation' || !stringAt(resource, ...field, 'secretRef', 'name'))
    throw await cannotVerify(definition, field, url, 'trueup checks only signatures by a cosign key', scope);
  const data = await secretAt(definition, [...field, 'secretRef'], scope, false);
  return Object.entries(data).flatMap(([key, text]) => (key.endsWith('.pub') ? text : []));
}
