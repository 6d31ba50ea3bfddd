// Which objects are Flux's own, and what its units are called.
import { listAt, stringAt } from '../../model/json.js';
import { type Resource, splitApiVersion } from '../../model/resource.js';
import type { ObjectName } from '../units/types.js';

export const FLUX_NAMESPACE = 'flux-system';

export const KINDS = {
  'kustomize.toolkit.fluxcd.io': ['Kustomization'],
  'helm.toolkit.fluxcd.io': ['HelmRelease'],
  'source.toolkit.fluxcd.io': [
    'GitRepository',
    'OCIRepository',
    'HelmRepository',
    'HelmChart',
    'Bucket',
    'ExternalArtifact',
  ],
  'source.extensions.fluxcd.io': ['ArtifactGenerator'],
};

const CONTROLLER_IMAGE =
  /\/((?:source|kustomize|helm|notification|image-reflector|image-automation)-controller|source-watcher)(?::v?(\d+)\.(\d+)\.(\d+)|[:@]|$)/;

/** The name and version of the controller that a Deployment runs, if it is one of Flux's. */
export function controllerIn(
  resource: Resource,
): { name: string; version?: [number, number, number]; args: string[] } | undefined {
  if (resource.kind !== 'Deployment') return undefined;
  const [container] = listAt(resource, 'spec', 'template', 'spec', 'containers');
  const image = stringAt(container, 'image') ?? '';
  const [, name, major, minor, patch] = CONTROLLER_IMAGE.exec(image) ?? [];
  // Rancher has a helm-controller too.
  if (!name || !(/flux/.test(image) || resource.metadata.labels?.['app.kubernetes.io/part-of'] === 'flux'))
    return undefined;
  return {
    name,
    version: major ? [Number(major), Number(minor), Number(patch)] : undefined,
    args: listAt(container, 'args').map(String),
  };
}

export function groupOf({ apiVersion }: Resource): string {
  return splitApiVersion(apiVersion).group;
}

export function isOperatorKind(resource: Resource, kind: string): boolean {
  return resource.kind === kind && groupOf(resource) === 'fluxcd.controlplane.io';
}

/** From a FluxInstance, the Flux Operator would install the controllers. */
export function isController(resource: Resource): boolean {
  return !!controllerIn(resource) || isOperatorKind(resource, 'FluxInstance');
}

/** The controllers count too, since their flags and versions decide what the other definitions mean. */
export function isDefinition(resource: Resource): boolean {
  return /\.(toolkit|extensions)\.fluxcd\.io$/.test(groupOf(resource)) || isController(resource);
}

/** A Kustomization and its HelmRelease often have one name and namespace. */
export function appNameOf({ kind, namespace, name }: ObjectName): string | undefined {
  if (kind === 'HelmRelease') return `hr.${namespace}.${name}`;
  if (kind !== 'Kustomization') return undefined;
  return namespace === FLUX_NAMESPACE ? name : `${namespace}.${name}`;
}
