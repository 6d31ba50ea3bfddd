import type { ApiType } from '../../cluster/types.js';
import { at, listAt, stringAt } from '../../model/json.js';
import { groupKind, type Resource } from '../../model/resource.js';

export const CRD = 'CustomResourceDefinition.apiextensions.k8s.io';

type Kind = { group: string; kind: string };

/** Namespaces and CRDs: other objects cannot exist without them. */
export function isFoundation(kind: Kind): boolean {
  return [CRD, 'Namespace'].includes(groupKind(kind));
}

/** Deleting one destroys what git cannot bring back. */
export function holdsData(kind: Kind): boolean {
  return isFoundation(kind) || ['PersistentVolumeClaim', 'PersistentVolume'].includes(groupKind(kind));
}

/** The versions that a CRD serves. */
export function typesDefinedBy(crd: Resource): ApiType[] {
  return listAt(crd, 'spec', 'versions')
    .filter((version) => at(version, 'served') === true)
    .map((version) => ({
      group: stringAt(crd, 'spec', 'group') ?? '',
      version: stringAt(version, 'name') ?? '',
      kind: stringAt(crd, 'spec', 'names', 'kind') ?? '',
      plural: stringAt(crd, 'spec', 'names', 'plural') ?? '',
      namespaced: stringAt(crd, 'spec', 'scope') === 'Namespaced',
    }));
}

export function convertsByWebhook(crd: Resource | undefined): boolean {
  return at(crd, 'spec', 'conversion', 'strategy') === 'Webhook';
}

export function crdNameOf({ plural, group }: { plural: string; group: string }): string {
  return `${plural}.${group}`;
}
