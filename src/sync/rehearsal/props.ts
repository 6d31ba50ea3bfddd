import { digest } from '../../manifest/json.js';
import { entriesOf, listAt, objectAt, stringAt } from '../../model/json.js';
import { withValue } from '../../model/paths.js';
import { groupKind, identityOf, isSecret, type Resource } from '../../model/resource.js';
import { CRD } from '../../reconcile/index.js';

// What stands on stage in place of the real thing.

const without = (resource: Resource, parent: string, fields: string[]): Resource =>
  fields.reduce((result, field) => withValue(result, [parent, field], undefined), resource);

/** Equal values stay equal, so that immutability is still judged. JSON, since some Secret types insist on it. */
function withoutSecrets(secret: Resource, key: Buffer): Resource {
  const data = entriesOf(objectAt(secret, 'data')).map(([name, value]) => [
    name,
    value && Buffer.from(`{"stand-in":"${digest(value, key)}"}`).toString('base64'),
  ]);
  // Other tools copy a whole Secret into its annotations. The server needs this one alone.
  const account = 'kubernetes.io/service-account.name';
  const owner = secret.metadata.annotations?.[account];
  const metadata = { ...secret.metadata, annotations: owner ? { [account]: owner } : undefined };
  return { ...secret, metadata, data: Object.fromEntries(data), stringData: undefined };
}

/** An object less what must not, or cannot, exist in a sandbox. */
export function propFor(resource: Resource, key: Buffer): Resource {
  if (isSecret(resource)) return withoutSecrets(resource, key);
  const kind = groupKind(identityOf(resource));
  if (kind === CRD) return without(resource, 'spec', ['conversion']);
  if (kind !== 'Service') return resource;
  // The sandbox has one IPv4 range of its own.
  const addresses = stringAt(resource, 'spec', 'clusterIP') === 'None' ? [] : ['clusterIP', 'clusterIPs'];
  return without(resource, 'spec', [...addresses, 'ipFamilies', 'ipFamilyPolicy']);
}

/** A Namespace or CRD that is only needed, less its annotations, which may hold secret values. The server needs one. */
export function unannotated(live: Resource): Resource {
  const approval = 'api-approved.kubernetes.io';
  const value = live.metadata.annotations?.[approval];
  return withValue(live, ['metadata', 'annotations'], value ? { [approval]: value } : undefined);
}

export function withoutSubresources(crd: Resource): Resource {
  return listAt(crd, 'spec', 'versions').reduce(
    (result: Resource, _, i) => withValue(result, ['spec', 'versions', i, 'subresources'], undefined),
    crd,
  );
}

/** A live object as a create takes it. No controller would ever lift a finalizer here. */
export function unborn(live: Resource): Resource {
  const { name, namespace, labels, annotations, ownerReferences } = live.metadata;
  return { ...live, metadata: { name, namespace, labels, annotations, ownerReferences } };
}
