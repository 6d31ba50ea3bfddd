// Which values are secret, and which keys may decrypt a unit's files.
import type { Desired, ResolveRequest } from '../../model/app.js';
import { entriesOf, objectAt, type Path, parsePointer } from '../../model/json.js';
import { once } from '../../model/memo.js';
import { isUnder, withValue } from '../../model/paths.js';
import { describe, isSecret, type StringMap } from '../../model/resource.js';
import type { RenderRequest } from '../../render/types.js';
import { openEncrypted } from '../../secrets/sops/open.js';
import { isStandIn } from '../../secrets/sops/stand-in.js';
import { keysOf } from '../keys.js';
import { inputOf } from '../units/contents.js';
import { policyOf } from '../units/scope.js';
import type { Definition, Input, Unit, UnitScope } from '../units/types.js';
import type { Installation } from './installation.js';
import type { KustomizationSpec } from './schemas.js';

export function isSecretAt({ secretAt = [] }: Pick<Desired, 'secretAt'>, path: Path): boolean {
  return secretAt.some((pointer) => isUnder(path, parsePointer(pointer)));
}

export function isSecretKey(input: Input, key: string): boolean {
  return isSecret(input.resource) || isSecretAt(input, ['data', key]) || isSecretAt(input, ['binaryData', key]);
}

/** A stand-in for encrypted base64 is taken as it is, since it decodes to no text. */
export function textsIn({ resource, data }: Input, sealed: boolean | undefined): StringMap {
  const standIns = entriesOf(sealed ? objectAt(resource, 'data') : {}).filter(([, text]) => isStandIn(String(text)));
  return { ...data, ...Object.fromEntries(standIns.map(([key, text]) => [key, String(text)])) };
}

/** A tenant that names a Secret gets no other keys, or it could decrypt what it copied from someone else's repository. */
export function decryptionKeys(
  { decryption }: KustomizationSpec,
  definition: Definition,
  unit: Pick<Unit, 'policy' | 'confinedTo'>,
  { sealed }: ResolveRequest,
  { settings, context, rendered }: UnitScope,
  installation: Installation,
): Pick<RenderRequest, 'keys' | 'moreKeys'> {
  if (!decryption) return { keys: { use: 'off' } };
  const { secretRef } = decryption;
  const name = secretRef?.name ?? installation.sopsAgeSecret;
  if (sealed || !name) return { keys: keysOf(settings, sealed) };
  const { cluster } = definition;
  const { namespace } = secretRef ? definition : installation;
  const secret = { kind: 'Secret', namespace, name };
  // Not through `input`, which waits for other units: the one that renders this Secret often needs it to do so.
  const read = once(async () => {
    const [made] = await rendered('Secret', (each) => each.name === name && each.namespace === namespace).catch(
      () => [],
    );
    const reader = context.clusterReader?.({ name: definition.name, cluster, policy: policyOf(unit, settings) });
    const live = made ? undefined : await reader?.get({ apiVersion: 'v1', ...secret });
    const { data = {} } = made ?? (live && inputOf({ resource: live })) ?? {};
    return Object.entries(data).flatMap(([key, text]) => (key.endsWith('.agekey') ? text : []));
  });
  return {
    keys: unit.confinedTo && secretRef ? { use: 'none' } : keysOf(settings),
    moreKeys: { name: describe(secret), read },
  };
}

/** Flux also decrypts a whole encrypted file that a Secret holds as one of its values. */
export async function withFilesDecrypted(desired: Desired, request: RenderRequest): Promise<Desired> {
  let { resource } = desired;
  for (const [key, value] of entriesOf(isSecret(resource) ? objectAt(resource, 'data') : {})) {
    const opened = await openEncrypted(Buffer.from(String(value), 'base64'), desired.source, request);
    if (opened) resource = withValue(resource, ['data', key], opened.bytes.toString('base64'));
  }
  return { ...desired, resource };
}
