import { CONFIG_MAPS, NAMESPACES, SECRETS } from '../../cluster/built-in.js';
import { type Answer, hasStatus, type Write } from '../../cluster/types.js';
import { TrueupError } from '../../model/problem.js';
import type { Resource } from '../../model/resource.js';

export type Send = (write: Write) => Promise<Answer>;

/**
 * Creates a state object, and the state namespace when that is missing. Undefined when the object exists already,
 * and in a dry run that got no further than the namespace.
 */
export async function createState(send: Send, body: Resource): Promise<Resource | undefined> {
  const namespace = body.metadata.namespace ?? '';
  async function create(object: Resource): Promise<Resource | 'exists' | 'no namespace'> {
    const type = object.kind === 'Secret' ? SECRETS : object.kind === 'Namespace' ? NAMESPACES : CONFIG_MAPS;
    try {
      return (await send({ verb: 'create', target: { type, namespace, name: object.metadata.name }, body: object }))
        .object;
    } catch (error) {
      if (hasStatus(error, 409)) return 'exists';
      if (hasStatus(error, 404)) return 'no namespace';
      if (!hasStatus(error, 403)) throw error;
      throw new TrueupError(
        error.code,
        `Cannot keep state in namespace "${namespace}": ${error.message}. Grant that, or choose another state_namespace.`,
      );
    }
  }
  let result = await create(body);
  if (result === 'no namespace') {
    await create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });
    result = await create(body);
  }
  return typeof result === 'string' ? undefined : result;
}
