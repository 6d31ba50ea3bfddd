import { hasCause } from '../../cluster/causes.js';
import { hasStatus, type Previewer, type Write } from '../../cluster/types.js';
import { listAt, stringAt } from '../../model/json.js';
import { OPTION } from '../../model/marks.js';
import { withValue } from '../../model/paths.js';
import { TrueupError } from '../../model/problem.js';
import type { Resource } from '../../model/resource.js';
import { applyOf, deleteOf, targetFor } from './change.js';
import { holdsData } from './kinds.js';
import { podFateOf } from './replaced-pods.js';
import type { Item, Step } from './types.js';

export function withoutNodePorts(body: Resource): Resource {
  if (body.kind !== 'Service' || body.apiVersion !== 'v1') return body;
  const bare = withValue(body, ['spec', 'healthCheckNodePort'], undefined);
  return listAt(body, 'spec', 'ports').reduce(
    (result: Resource, _, i) => withValue(result, ['spec', 'ports', i, 'nodePort'], undefined),
    bare,
  );
}

/** Dry-runs a create although the name is taken: the server validates first, so "already exists" means valid. */
export async function dryRunDespiteName(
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
    if (!hasStatus(error, 409) && !hasCause(error, 'quota-exceeded')) throw error;
  }
}

export function wouldLoseData({ id }: Item, live: Resource): boolean {
  return holdsData(id) || stringAt(live, 'spec', 'persistentVolumeClaimRetentionPolicy', 'whenDeleted') === 'Delete';
}

export function immutableError(item: Item, live: Resource, complaint: string): TrueupError {
  if (item.patches)
    return new TrueupError('immutable', `${complaint}. Git only patches it, so trueup never replaces it`);
  const wayOut = wouldLoseData(item, live)
    ? 'It holds data, so trueup never replaces it: give the new one another name, or delete it yourself'
    : `To have it deleted and made anew, annotate it in git with ${OPTION.recreate}: "true"`;
  return new TrueupError('immutable', `${complaint}. ${wayOut}`);
}

/** Delete, then create. Both pass a dry run before either is sent. */
export async function planReplacement(
  previewer: Previewer,
  item: Item,
  live: Resource,
  body: Resource,
): Promise<{ steps: Step[]; notes: string[] }> {
  const { orphan, notes } = podFateOf(live, body);
  const removal: Write = { ...deleteOf(targetFor(item), live), ...(orphan && { propagation: 'Orphan' }) };
  // Only an apply finds duplicate list keys, and it looks before it notices that the name is taken.
  await previewer.dryRun(applyOf(item, body)).catch((error: unknown) => {
    if (hasStatus(error, 400, 500)) throw error;
  });
  await dryRunDespiteName(previewer, item, body);
  await previewer.dryRun(removal);
  return { steps: [{ write: removal }, { write: applyOf(item, body) }], notes };
}
