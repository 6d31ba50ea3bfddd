import { digest } from '../../manifest/json.js';
import { entriesOf, listAt, objectAt, stringAt } from '../../model/json.js';
import { withValue } from '../../model/paths.js';
import { groupKind, identityOf, isSecret, type Resource } from '../../model/resource.js';
import { CRD } from '../../reconcile/index.js';

// How an object is altered before it is sent to the sandbox.

const without = (resource: Resource, parent: string, fields: string[]): Resource =>
  fields.reduce((result, field) => withValue(result, [parent, field], undefined), resource);

/** Equal values get equal placeholders, so immutability is still checked. They are JSON, which some Secret types require. */
function withoutSecrets(secret: Resource, key: Buffer): Resource {
  const data = entriesOf(objectAt(secret, 'data')).map(([name, value]) => [
    name,
    value && Buffer.from(`{"stand-in":"${digest(value, key)}"}`).toString('base64'),
  ]);
  // Other tools copy a whole Secret into its annotations. Keep only the one that a token Secret must have.
  const account = 'kubernetes.io/service-account.name';
  const owner = secret.metadata.annotations?.[account];
  const metadata = { ...secret.metadata, annotations: owner ? { [account]: owner } : undefined };
  return { ...secret, metadata, data: Object.fromEntries(data), stringData: undefined };
}

/** The object without secret values, conversion webhooks, or addresses from the real cluster's range. */
export function sanitize(resource: Resource, key: Buffer): Resource {
  if (isSecret(resource)) return withoutSecrets(resource, key);
  const kind = groupKind(identityOf(resource));
  if (kind === CRD) return without(resource, 'spec', ['conversion']);
  if (kind !== 'Service') return resource;
  // The sandbox has one IPv4 range of its own.
  const addresses = stringAt(resource, 'spec', 'clusterIP') === 'None' ? [] : ['clusterIP', 'clusterIPs'];
  return without(resource, 'spec', [...addresses, 'ipFamilies', 'ipFamilyPolicy']);
}

/** Annotations may contain secret values. Keeps only the one that a CRD in a k8s.io group must have. */
export function withoutAnnotations(live: Resource): Resource {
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

/** Makes a live object fit for a create. Finalizers go too, since the sandbox has no controller to remove them. */
export function stripServerFields(live: Resource): Resource {
  const { name, namespace, labels, annotations, ownerReferences } = live.metadata;
  return { ...live, metadata: { name, namespace, labels, annotations, ownerReferences } };
}
