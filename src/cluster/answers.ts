// A gateway, an ingress or a login proxy may answer in the API server's place. These tell the two apart.
import { at, isObject, type JsonObject, stringAt } from '../model/json.js';
import type { Expectation } from './transport/round-tripper.js';
import type { ApiType, Reader, Target, Write } from './types.js';

type Discover = Reader['discover'];

function isResource(value: JsonObject): boolean {
  return typeof value.kind === 'string' && value.kind !== 'Status' && isObject(value.metadata);
}

/**
 * For a kind that it does not serve, such as a removed CRD's, the server answers with the same bare 404 as many
 * gateways do. Only discovery can tell which of them spoke.
 */
async function isUnserved(type: ApiType, discover: Discover): Promise<boolean> {
  const discovery = await discover({ fresh: true }).catch(() => undefined);
  const isSame = ({ group, version, plural, namespaced }: ApiType): boolean =>
    group === type.group && version === type.version && plural === type.plural && namespaced === type.namespaced;
  return !!discovery && !discovery.unavailable(type.group) && !discovery.types.some(isSame);
}

export function expectList(type: ApiType, discover: Discover): Expectation {
  return {
    isAnswer: (value) => isResource(value) && String(value.kind).endsWith('List'),
    isNotFound: () => isUnserved(type, discover),
    isApiDown: async () => (await discover().catch(() => undefined))?.unavailable(type.group) ?? false,
  };
}

export function expectObject(target: Target, verb: Write['verb'] | 'get', discover: Discover): Expectation {
  return {
    ...expectList(target.type, discover),
    isAnswer: (value) => isResource(value) || (verb === 'delete' && at(value, 'status') === 'Success'),
    async isNotFound(status, headers) {
      // Some gateways send a Status about a thing of their own. An aggregated API may name the object behind this one,
      // and then the header that kube-apiserver adds shows that the request reached it.
      const name = stringAt(status, 'details', 'name');
      if (name && (name === target.name || name === target.namespace || headers['audit-id'])) return true;
      // These verbs also get a 404 for a binding's missing role, or from a webhook. Nobody takes theirs for a deletion.
      const isRelated = !name || stringAt(status, 'details', 'group') === target.type.group;
      if (status && isRelated && ['apply', 'create'].includes(verb)) return true;
      return isUnserved(target.type, discover);
    },
  };
}

/** For a path that every API server has. Its answer has this field. */
export function expectField(field: string): Expectation {
  return { isAnswer: (value) => value[field] !== undefined, isNotFound: async () => false };
}

/** For a log, which may say anything. */
export const EXPECT_TEXT: Expectation = { isText: true, isAnswer: () => true, isNotFound: async (status) => !!status };

/** A group whose own document is missing counts as unavailable, never as gone, so there any 404 will do. */
export function expectDiscovery(path: string): Expectation {
  return { ...expectField('kind'), isNotFound: async () => !['/api', '/apis'].includes(path) };
}
