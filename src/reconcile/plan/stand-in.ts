import { hasStatus, type Previewer } from '../../cluster/types.js';
import { listAt } from '../../model/json.js';
import type { Change } from '../../model/outcome.js';
import { withValue } from '../../model/paths.js';
import { TrueupError } from '../../model/problem.js';
import type { Resource } from '../../model/resource.js';
import { applyOf, targetFor, unjudgedNote } from './change.js';
import { checkAgainstCrd } from './schema/index.js';
import type { Context, Item } from './types.js';

export type Judgement = Pick<Change, 'verified' | 'notes'> & { unjudgedRules?: string[] };

export function withoutNodePorts(body: Resource): Resource {
  if (body.kind !== 'Service' || body.apiVersion !== 'v1') return body;
  const bare = withValue(body, ['spec', 'healthCheckNodePort'], undefined);
  return listAt(body, 'spec', 'ports').reduce(
    (result: Resource, _, i) => withValue(result, ['spec', 'ports', i, 'nodePort'], undefined),
    bare,
  );
}

/** Judges a create although an object has that name: the server validates first, so "already exists" means valid. */
export async function previewDespiteName(
  previewer: Previewer,
  item: Item,
  body: Resource,
  namespace = item.id.namespace,
): Promise<void> {
  const metadata = {
    ...body.metadata,
    namespace: namespace || undefined,
    resourceVersion: undefined,
    generateName: undefined,
  };
  try {
    await previewer.dryRun({
      verb: 'create',
      target: { ...targetFor(item), namespace },
      body: withoutNodePorts({ ...body, metadata }),
    });
  } catch (error) {
    // The old object still counts against the quota here, but will be gone.
    if (!hasStatus(error, 409) && !(hasStatus(error, 403) && error.message.includes('exceeded quota'))) throw error;
  }
}

// These speak of the stand-in namespace, and come only after the object has passed validation.
const LOCAL_POLICY =
  /quota|violates PodSecurity|m(ax|in)imum \w+ usage per|limit to request ratio|serviceaccount .* not found/;

/** Judges an object whose namespace does not exist yet, by a dry run in one that does. */
export async function previewInStandIn(
  { previewer, ledger, place }: Context,
  item: Item,
  body: Resource,
): Promise<Judgement> {
  const unjudged = (why: string): Judgement => ({
    verified: 'none',
    notes: [`${why} It is judged when its turn comes.`],
  });
  const permitted = await ledger.mayWrite(item.type, item.id.namespace);
  for (const namespace of new Set([previewer.defaultNamespace, 'default', place.namespace])) {
    const moved = { ...item, id: { ...item.id, namespace } };
    try {
      await previewer
        .dryRun(applyOf(moved, withValue(body, ['metadata', 'namespace'], namespace)))
        .catch((error: unknown) => {
          if (!hasStatus(error, 409)) throw error;
          return previewDespiteName(previewer, item, body, namespace);
        });
    } catch (error) {
      if (hasStatus(error, 404) && error.message.startsWith('namespaces ')) continue;
      if (hasStatus(error, 403) && / cannot \w+ resource /.test(error.message)) continue;
      // A policy may turn on the namespace, and the real one may differ.
      if (hasStatus(error, 400, 403, 422) && /denied (the )?request/.test(error.message))
        return unjudged(`A policy refused it in the stand-in namespace "${namespace}".`);
      if (!hasStatus(error, 403) || !LOCAL_POLICY.test(error.message)) throw error;
    }
    if (permitted) return { verified: 'stand-in' };
  }
  if (permitted) return unjudged('Its namespace is new, and there is no other in which to try it.');
  throw new TrueupError(
    'forbidden',
    `the credentials may not create ${item.type.plural} in the new namespace "${item.id.namespace}"`,
  );
}

/** Judges an object by a schema that the server does not have yet. */
export async function previewBySchema(crd: Resource, body: Resource, live?: Resource): Promise<Judgement> {
  const { errors, hasRules } = await checkAgainstCrd(crd, body, live);
  if (errors.length > 0)
    throw new TrueupError('invalid', `${errors.join('; ')} (by the incoming CRD ${crd.metadata.name})`);
  const unjudgedRules = hasRules ? ['Some rules of its CRD, such as CEL ones,'] : [];
  return { verified: 'schema', unjudgedRules, notes: unjudgedRules.map(unjudgedNote) };
}
