import { hasCause } from '../../cluster/causes.js';
import { hasStatus } from '../../cluster/types.js';
import { OPTION } from '../../model/marks.js';
import { withValue } from '../../model/paths.js';
import { TrueupError } from '../../model/problem.js';
import type { Resource } from '../../model/resource.js';
import { bodyOf } from './body.js';
import { applyOf, MayNotCreate, plannedFor, secretPointers, serverWarnings } from './change.js';
import { diffOf } from './diff.js';
import { crdNameOf } from './kinds.js';
import { incomingCrd, isNewNamespace, validateBySchema } from './pending.js';
import { dryRunDespiteName } from './replace.js';
import type { Item, ObjectInput, ObjectPlan, PlanDependencies, Validation } from './types.js';

const TERSE_DIFF = '@@ a new object @@';
const MADE_BY_CLUSTER = 'The cluster makes one in every namespace. If it does so first, that one is adopted.';

/** These refusals are about the stand-in namespace, and come only after the object has passed validation. */
const NAMESPACE_RULES = [
  'quota-exceeded',
  'quota-unmet',
  'quota-not-ready',
  'pod-security',
  'limit-range',
  'missing-service-account',
] as const;

/** Plans an object that is not on the cluster. */
export async function planCreate(input: ObjectInput, dependencies: PlanDependencies, item: Item): Promise<ObjectPlan> {
  const { pending, inventory, location } = input;
  const { previewer, allocations } = dependencies;
  const isComing = item.id.kind === 'Namespace' && isNewNamespace(pending, item.id.name);
  const shared = item.desired.sharedAs !== undefined && (isComing || !item.desired.createIfMissing);
  if (shared && !isComing) {
    throw new TrueupError('missing', 'it does not exist, and this app only adds to it');
  }
  if (item.options.patch ?? inventory.entries.get(item.key)?.patched)
    throw new TrueupError(
      'missing',
      `it does not exist, and git only patches it. Remove it from git, or annotate it with ${OPTION.patch}: "false"`,
    );
  const { body, notes } = await bodyOf(input, allocations, item, undefined);
  const write = applyOf(item, body);
  const incoming = incomingCrd(pending, item);
  let validation: Validation = { verified: shared ? 'stand-in' : 'server' };
  let warnings: string[] = [];
  if (incoming) {
    validation = await validateBySchema(pending, incoming.crd, body);
    if (!(await allocations.mayWrite(item.type, item.id.namespace))) throw new MayNotCreate(crdNameOf(item.type));
  } else if (isNewNamespace(pending, item.id.namespace)) {
    validation = await dryRunInStandIn(dependencies, item, body, location.namespace);
  } else ({ warnings } = await previewer.dryRun(write));

  const known = inventory.entries.get(item.key);
  const planned = plannedFor(input, item, shared && !item.desired.createIfMissing ? 'update' : 'create', {
    steps: shared ? [] : [{ write }],
    after: body,
    changedPaths: [[]],
    unjudgedRules: validation.unjudgedRules,
    deferred: !!incoming || shared || validation.verified === 'none',
    change: {
      verified: validation.verified,
      // From the body, since the dry run's answer would add defaults and made-up addresses.
      diff: input.terse ? TERSE_DIFF : await diffOf(undefined, body, secretPointers(input, item)),
      cause: known?.uid && known.digest === item.digest && !known.hook ? 'drift' : undefined,
      notes: [...notes, ...(validation.notes ?? []), ...(isDefaultAccount(item) ? [MADE_BY_CLUSTER] : [])],
    },
  });
  return { planned, warnings: serverWarnings(planned, warnings) };
}

function isDefaultAccount({ id }: Item): boolean {
  return id.group === '' && id.kind === 'ServiceAccount' && id.name === 'default';
}

/** Validates an object whose namespace does not exist yet, by a dry run in one that does. */
async function dryRunInStandIn(
  { previewer, allocations }: PlanDependencies,
  item: Item,
  body: Resource,
  stateNamespace: string,
): Promise<Validation> {
  const unverified = (why: string): Validation => ({
    verified: 'none',
    notes: [`${why} It is judged when its turn comes.`],
  });
  const permitted = await allocations.mayWrite(item.type, item.id.namespace);
  for (const namespace of new Set([previewer.defaultNamespace, 'default', stateNamespace])) {
    const moved = { ...item, id: { ...item.id, namespace } };
    try {
      await previewer
        .dryRun(applyOf(moved, withValue(body, ['metadata', 'namespace'], namespace)))
        .catch((error: unknown) => {
          if (!hasStatus(error, 409)) throw error;
          return dryRunDespiteName(previewer, item, body, namespace);
        });
    } catch (error) {
      if (hasCause(error, 'missing-namespace', 'rbac-denied')) continue;
      // A policy may depend on the namespace, and decide otherwise in the real one.
      if (hasStatus(error, 400, 403, 422) && hasCause(error, 'policy-denied', 'webhook-denied'))
        return unverified(`A policy refused it in the stand-in namespace "${namespace}".`);
      if (!hasCause(error, ...NAMESPACE_RULES)) throw error;
    }
    if (permitted) return { verified: 'stand-in' };
  }
  if (permitted) return unverified('Its namespace is new, and there is no other in which to try it.');
  throw new MayNotCreate(item.type.plural, item.id.namespace);
}
