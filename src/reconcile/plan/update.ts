import { hasCause } from '../../cluster/causes.js';
import { ApiError, hasStatus } from '../../cluster/types.js';
import { equal } from '../../model/json.js';
import { MARK, OPTION } from '../../model/marks.js';
import type { Change } from '../../model/outcome.js';
import { changedPaths, withValue } from '../../model/paths.js';
import { placeOf, TrueupError } from '../../model/problem.js';
import { describe, type Resource } from '../../model/resource.js';
import { bodyOf, managerOf } from './body.js';
import { applyOf, entryFor, plannedFor, secretPointers, serverWarnings } from './change.js';
import { comparable, diffOf, withoutMarks } from './diff.js';
import { dryRunUpdate, estimate, estimateReplacement, type Update } from './dry-run-update.js';
import { ignoresWhole, rulesFor } from './ignore.js';
import { driftedBy, isOwnEntry } from './managers.js';
import { type Claim, claim } from './ownership.js';
import { incomingCrd, validateBySchema } from './pending.js';
import { immutableError, planReplacement, wouldLoseData } from './replace.js';
import type { Item, ObjectInput, ObjectPlan, Ownership, PlanDependencies, Step, Validation } from './types.js';

type Preview = Validation & {
  after: Resource;
  steps: Step[];
  warnings?: string[];
  replace?: boolean;
  deferred?: boolean;
};

/** The writes of an update, and what they will make of the object. */
async function previewUpdate(
  input: ObjectInput,
  { previewer, allocations }: PlanDependencies,
  update: Update,
): Promise<Preview> {
  const { item, live, body } = update;
  const incoming = incomingCrd(input.pending, item);
  const bySchema = incoming && (await validateBySchema(input.pending, incoming.crd, body.body, live));
  if (bySchema && live.metadata.annotations?.[MARK.digest] !== item.digest) {
    return {
      ...bySchema,
      after: estimate(update),
      steps: [],
      deferred: true,
    };
  }
  try {
    const { after, helper, notes, warnings, direct } = await dryRunUpdate(previewer, update);
    const steps = [
      ...(helper ? [{ write: helper }] : []),
      { write: applyOf(item, body.body), rebind: body.pinned && !!helper },
    ];
    return { after, steps, notes, warnings, verified: direct ? 'server' : 'stand-in' };
  } catch (error) {
    // Whatever else is wrong with it shows in the dry run of the replacement.
    if (!hasStatus(error, 422) || !hasCause(error, 'immutable')) throw error;
    if (!(item.options.recreate || input.app.policy.recreate) || wouldLoseData(item, live))
      throw immutableError(item, live, error);
    const successor = (await bodyOf(input, allocations, item, undefined, live)).body;
    const { steps, notes } = await planReplacement(previewer, item, live, successor);
    return {
      steps,
      after: estimateReplacement(live, successor),
      verified: 'stand-in',
      replace: true,
      notes: ['An immutable field changes, so it is deleted and made anew.', ...notes],
    };
  }
}

/** Controllers keep changing the status, so it counts only where an apply can set it. */
function withoutStatus(resource: Resource, item: Item, after: Resource): Resource {
  const applied = after.metadata.managedFields?.find((entry) => isOwnEntry(entry, managerOf(item)))?.fieldsV1;
  return applied && 'f:status' in applied ? resource : withValue(resource, ['status'], undefined);
}

function suppliedFields(resource: Resource, item: Item): string {
  return JSON.stringify(resource.metadata.managedFields?.find((entry) => isOwnEntry(entry, managerOf(item)))?.fieldsV1);
}

async function claimFor(input: ObjectInput, ownership: Ownership, item: Item, live: Resource): Promise<Claim> {
  if (live.metadata.deletionTimestamp) {
    const waits = live.metadata.finalizers?.length ? `, and waits for ${live.metadata.finalizers.join(', ')}` : '';
    throw new TrueupError('terminating', `it is being deleted${waits}. It can be made again once it has gone`);
  }
  return item.desired.sharedAs
    ? { ours: true, stripMarks: false }
    : claim(input, ownership, item.id, live.metadata, item.resource.metadata);
}

function causeOf(input: ObjectInput, item: Item, live: Resource): Change['cause'] {
  const digests = [input.inventory.entries.get(item.key)?.digest, live.metadata.annotations?.[MARK.digest]];
  const renamed = input.inventory.previous.length > 0;

  return digests.includes(item.digest) && !renamed ? 'drift' : 'git';
}

/** Plans an object that is on the cluster. With `strict`, a write by someone else between the read and the dry run is a 409. */
export async function planUpdate(
  input: ObjectInput,
  dependencies: PlanDependencies,
  item: Item,
  live: Resource,
  strict: boolean,
): Promise<ObjectPlan> {
  const known = input.inventory.entries.get(item.key);
  if (live.metadata.annotations?.[OPTION.ignore] === 'true') {
    const message = `${describe(item.id)} is left alone: on the cluster it is marked ${OPTION.ignore}`;
    return { entry: known, warnings: [{ code: 'ignored', message, source: placeOf(item.desired) }], unsettled: true };
  }
  if (item.options.createOnly || ignoresWhole(rulesFor(input.app.policy.ignore, item.id))) {
    return known ? { entry: entryFor(item, live, known) } : { unsettled: true };
  }
  const claimed = await claimFor(input, dependencies.ownership, item, live);
  const body = await bodyOf(input, dependencies.allocations, item, live);
  const preview = await previewUpdate(input, dependencies, { item, live, body, stripMarks: claimed.stripMarks });
  const [before, after] = [withoutStatus(live, item, preview.after), withoutStatus(preview.after, item, preview.after)];
  // A shared object has no digest mark to differ, yet its fields must become ours or they could never be removed.
  const claims = item.desired.sharedAs && suppliedFields(live, item) !== suppliedFields(after, item);
  if (!preview.replace && !claims && equal(comparable(before), comparable(after)))
    return { entry: entryFor(item, live, known), warnings: body.warnings };
  // The difference may be only what someone changed between the two requests.
  if (strict && after.metadata.resourceVersion !== live.metadata.resourceVersion && known?.digest === item.digest) {
    throw new ApiError(409, 'Conflict', 'it changed while it was being compared');
  }

  const paths = changedPaths(withoutMarks(before), withoutMarks(after));
  const drifters = claimed.ours ? driftedBy(live, paths) : [];
  const diff = await diffOf(before, after, secretPointers(input, item));
  const planned = plannedFor(input, item, preview.replace ? 'replace' : claimed.ours ? 'update' : 'adopt', {
    live,
    after,
    changedPaths: paths,
    unjudgedRules: preview.unjudgedRules,
    steps: preview.steps,
    deferred: preview.deferred,
    change: {
      verified: preview.verified,
      diff,
      cause: claimed.ours ? causeOf(input, item, live) : undefined,
      driftedBy: drifters.length > 0 ? drifters : undefined,
      notes: [
        claimed.note ?? [],
        body.notes,
        preview.notes ?? [],
        paths.length > 0 ? [] : ['Only its marks change.'],
      ].flat(),
    },
  });
  return { planned, warnings: [...body.warnings, ...serverWarnings(planned, preview.warnings ?? [])] };
}
