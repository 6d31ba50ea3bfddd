import { digest } from '../../manifest/json.js';
import { withoutVolatile } from '../../model/app.js';
import { at, isObject, type Json, listAt, objectAt, type Path, stringAt } from '../../model/json.js';
import { childrenOf } from '../../model/paths.js';
import { type Identity, splitApiVersion } from '../../model/resource.js';
import type { AppObject } from '../repository/objects.js';

export interface ContainerLocation {
  name: string;
  path: Path;
  init: boolean;
}

/** A pod spec is any object with a list of named containers, so this works for custom kinds too. */
function podSpecsIn(value: Json | undefined, path: Path = []): Path[] {
  const containers = listAt(value, 'containers');
  if (containers.length > 0 && containers.every((item) => stringAt(item, 'name') !== undefined)) return [path];
  return childrenOf(value).flatMap(([step, child]) =>
    step === 'metadata' || (step === 'status' && path.length === 0) ? [] : podSpecsIn(child, [...path, step]),
  );
}

/** The path of each pod template: a pod spec with its metadata. For a Pod, the path of the spec alone. */
export function templatesIn(object: Json): Path[] {
  return podSpecsIn(object).map((path) => (path.length > 1 && path.at(-1) === 'spec' ? path.slice(0, -1) : path));
}

export function containersIn(object: Json): ContainerLocation[] {
  return podSpecsIn(object).flatMap((spec) =>
    ['initContainers', 'containers'].flatMap((list) =>
      listAt(object, ...spec, list).flatMap((container, i) =>
        isObject(container)
          ? [{ name: stringAt(container, 'name') ?? '', path: [...spec, list, i], init: list !== 'containers' }]
          : [],
      ),
    ),
  );
}

/** The object's pod templates, in order. Most have one. */
function templateValues(object: Json): Json[] {
  return templatesIn(object).map((path) => at(object, ...path) as Json);
}

/** The workload whose pod template an object borrows, as an Argo Rollout may. */
export function workloadRefOf(object: Json, namespace: string): Identity | undefined {
  const ref = objectAt(object, 'spec', 'workloadRef');
  const [kind, name] = [stringAt(ref, 'kind'), stringAt(ref, 'name')];
  if (!kind || !name) return undefined;
  return { group: splitApiVersion(stringAt(ref, 'apiVersion') ?? 'apps/v1').group, kind, namespace, name };
}

export function templateDigest(templateOwner: AppObject): string {
  return digest(templateValues(withoutVolatile(templateOwner)));
}
