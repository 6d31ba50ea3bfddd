import { at, type Json, listAt, stringAt } from '../../model/json.js';

/** What a pod's volumes and environment refer to, of the kind ConfigMap or Secret. */
export function configReferencesIn(podSpec: Json | undefined, kind: string): (Json | undefined)[] {
  const key = kind === 'Secret' ? 'secret' : 'configMap';
  const containers = [...listAt(podSpec, 'initContainers'), ...listAt(podSpec, 'containers')];
  const sources = [
    ...listAt(podSpec, 'volumes').flatMap((volume) => [volume, ...listAt(volume, 'projected', 'sources')]),
    ...containers.flatMap((container) => listAt(container, 'envFrom')),
    ...containers.flatMap((container) => listAt(container, 'env').map((variable) => at(variable, 'valueFrom'))),
  ];
  return sources.flatMap((source) => [key, `${key}Ref`, `${key}KeyRef`].map((field) => at(source, field)));
}

export function nameIn(reference: Json | undefined): string | undefined {
  return stringAt(reference, 'name') ?? stringAt(reference, 'secretName');
}
