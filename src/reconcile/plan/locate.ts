import type { ApiType, Discovery } from '../../cluster/types.js';
import { digest } from '../../manifest/json.js';
import { groupBy } from '../../model/memo.js';
import { TrueupError } from '../../model/problem.js';
import { apiVersionOf, groupKind, type Identity, identityOf, type Resource } from '../../model/resource.js';
import { closest, didYouMean } from '../../model/suggest.js';
import { isCustom } from '../health/assess.js';
import { CRD, typesDefinedBy } from './kinds.js';

export interface Locator {
  /** Where an object will be, as far as can be told. */
  identify(resource: Resource): Identity;
  /** Throws when neither the server nor an incoming CRD serves it. */
  typeOf(resource: Resource): ApiType;
  knows(resource: Resource): boolean;
  /** Whether an unknown kind could be that of a CRD which has yet to be made, and is no slip of the pen. */
  mayAppear?(resource: Resource): boolean;
}

/** The preview and the apply must agree on a generated name. It comes from the metadata, since the rest may hold a secret. */
function generatedName({ metadata }: Resource, earlier: number): string {
  return `${metadata.generateName?.slice(0, 55) ?? ''}${digest(earlier > 0 ? [metadata, earlier] : metadata).slice(0, 7)}`;
}

/** Objects with the same kind and metadata are told apart by their order. */
function generatedNames(resources: Resource[]): Map<Resource, string> {
  const unnamed = resources.filter(({ metadata }) => !metadata.name);
  const alike = groupBy(unnamed, (resource) => `${resource.kind} ${generatedName(resource, 0)}`);
  return new Map([...alike.values()].flatMap((group) => group.map((each, i) => [each, generatedName(each, i)])));
}

/** A CRD among `incoming` overrides what discovery says of its kind. */
export function createLocator(discovery: Discovery, incoming: Resource[], defaultNamespace: string): Locator {
  const defined = new Map<string, ApiType[]>();
  for (const resource of incoming) {
    if (groupKind(identityOf(resource)) !== CRD) continue;
    const types = typesDefinedBy(resource);
    if (types[0]) defined.set(groupKind(types[0]), types);
  }

  const generated = generatedNames(incoming);

  function find(resource: Resource): ApiType | undefined {
    const types = defined.get(groupKind(identityOf(resource)));
    return types
      ? types.find((type) => apiVersionOf(type) === resource.apiVersion)
      : discovery.find(resource.apiVersion, resource.kind);
  }

  function unknownKind(resource: Resource): TrueupError {
    const { apiVersion, kind } = resource;
    const id = identityOf(resource);
    if (discovery.unavailable(id.group))
      return new TrueupError('api-unavailable', `the API ${apiVersion} is not answering`);
    const others = (defined.get(groupKind(id)) ?? discovery.types.filter((type) => type.kind === kind)).map(
      apiVersionOf,
    );
    if (others.length > 0)
      return new TrueupError('unknown-kind', `${kind} is served as ${others.join(', ')}, not as ${apiVersion}`);
    const near = [...discovery.types, ...[...defined.values()].flat()].filter((type) => type.group === id.group);
    const hint =
      didYouMean(
        kind,
        near.map((type) => type.kind),
      ) || '. Add its CRD to the app, or name the app that has it in depends_on';
    return new TrueupError('unknown-kind', `the cluster has no kind ${kind} in ${apiVersion}${hint}`);
  }

  return {
    mayAppear(resource) {
      const id = identityOf(resource);
      const near = [...discovery.types, ...[...defined.values()].flat()].filter(({ group }) => group === id.group);
      const slip = closest(
        id.kind,
        near.map(({ kind }) => kind),
      );
      return isCustom(id) && !slip && !discovery.unavailable(id.group);
    },
    knows: (resource) => find(resource) !== undefined,
    typeOf(resource) {
      const type = find(resource);
      if (!type) throw unknownKind(resource);
      return type;
    },
    identify(resource) {
      const id = identityOf(resource);
      const namespaced = (find(resource) ?? discovery.preferred(id.group, id.kind))?.namespaced ?? true;
      const name = id.name || (generated.get(resource) ?? generatedName(resource, 0));
      return { ...id, name, namespace: namespaced ? id.namespace || defaultNamespace : '' };
    },
  };
}
