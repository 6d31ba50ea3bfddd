import { hasCause } from '../../cluster/causes.js';
import { ApiError, type Previewer } from '../../cluster/types.js';
import { at, equal, type Path } from '../../model/json.js';
import { MARK, OPTION } from '../../model/marks.js';
import type { Change } from '../../model/outcome.js';
import { changedPaths, isUnder, withValue } from '../../model/paths.js';
import { placeOf, TrueupError } from '../../model/problem.js';
import { describe, type Resource } from '../../model/resource.js';
import { withAdmittedValues } from './admitted-values.js';
import { bodyOf, managerOf } from './body.js';
import { applyOf, entryFor, plannedFor, secretPointers, serverWarnings } from './change.js';
import { comparable, diffOf, withoutMarks } from './diff.js';
import { dryRunUpdate, estimate, estimateReplacement, type Update } from './dry-run-update.js';
import { ignoresWhole, rulesFor } from './ignore.js';
import { driftedBy, isOwnEntry } from './managers.js';
import { type Claim, claim } from './ownership.js';
import { ONLY_PATCHED, withPatchMark } from './patches.js';
import { incomingCrd, validateBySchema } from './pending.js';
import { quirksOf } from './quirks/index.js';
import { dryRunDespiteName, immutableError, planReplacement, wouldLoseData } from './replace.js';
import type { Item, ObjectInput, ObjectPlan, Ownership, PlanDependencies, Step, Validation } from './types.js';

type Preview = Validation & {
  after: Resource;
  steps: Step[];
  warnings?: string[];
  replace?: boolean;
  deferred?: boolean;
};

async function previewInPlace(previewer: Previewer, update: Update): Promise<Preview> {
  const { item, body } = update;
  const { after, helper, notes, warnings, direct } = await dryRunUpdate(previewer, update);
  const steps = [
    ...(helper ? [{ write: helper }] : []),
    { write: applyOf(item, body.body), rebind: body.pinned && !!helper },
  ];
  return { after, steps, notes: [...body.notes, ...notes], warnings, verified: direct ? 'server' : 'stand-in' };
}

/** Throws `complaint` unless the object may be replaced. `dropped` are fields that go although no manager holds them. */
async function previewReplacement(
  input: ObjectInput,
  { previewer, allocations }: PlanDependencies,
  { item, live, body }: Update,
  complaint: string,
  dropped: Path[] = [],
): Promise<Preview> {
  const isAllowed = (item.options.recreate || input.app.policy.recreate) && !item.patches;
  if (!isAllowed || wouldLoseData(item, live)) throw immutableError(item, live, complaint);
  const successor = (await bodyOf(input, allocations, item, undefined, live)).body;
  // Whatever else is wrong with it shows in the dry run of the replacement.
  const { steps, notes } = await planReplacement(previewer, item, live, successor);
  return {
    steps,
    after: dropped.reduce((after, path) => withValue(after, path, undefined), estimateReplacement(live, successor)),
    verified: 'stand-in',
    replace: true,
    notes: [...body.notes, 'An immutable field changes, so it is deleted and made anew.', ...notes],
  };
}

/** The dropped fields that the server would keep, unless a rule of the user's says that they may stay. */
function keptInSilence({ item, live, body }: Update): Path[] {
  const paths = item.patches ? [] : quirksOf(item.id).flatMap((quirk) => quirk.keptInSilence?.(body.body, live) ?? []);
  return item.desired.sharedAs || paths.some((path) => body.ignored.some((rule) => isUnder(path, rule))) ? [] : paths;
}

/** The writes of an update, and what they will make of the object. */
async function previewUpdate(input: ObjectInput, dependencies: PlanDependencies, update: Update): Promise<Preview> {
  const { previewer } = dependencies;
  const { item, live, body } = update;
  const incoming = incomingCrd(input.pending, item);
  const bySchema = incoming && (await validateBySchema(input.pending, incoming.crd, body.body, live));
  if (bySchema && live.metadata.annotations?.[MARK.digest] !== item.digest) {
    const notes = [...body.notes, ...(bySchema.notes ?? [])];
    return { ...bySchema, notes, after: estimate(update), steps: [], deferred: true };
  }
  const kept = keptInSilence(update);
  if (kept[0]) {
    const complaint = `${kept[0].join('.')} is immutable: git no longer sets it, and the server would keep "${at(live, ...kept[0])}"`;
    return previewReplacement(input, dependencies, update, complaint, kept);
  }
  const refusalOrPreview = (attempt: Update): Promise<Preview | ApiError> =>
    previewInPlace(previewer, attempt).catch((error: unknown) => {
      if (error instanceof ApiError && hasCause(error, 'immutable')) return error;
      throw error;
    });
  let result = await refusalOrPreview(update);
  const admitted = result instanceof ApiError && (await withAdmittedValues(previewer, update));
  if (admitted) result = await refusalOrPreview({ ...update, body: admitted });
  if (!(result instanceof ApiError)) return result;
  // Admission may use the word for a rule that a new object would break too, as in "tags must be immutable".
  if (hasCause(result, 'webhook-denied', 'policy-denied'))
    await dryRunDespiteName(previewer, item, withValue(body.body, ['metadata', 'uid'], undefined));
  return previewReplacement(input, dependencies, update, result.message);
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
  declared: Item,
  live: Resource,
  strict: boolean,
): Promise<ObjectPlan> {
  const known = input.inventory.entries.get(declared.key);
  if (live.metadata.annotations?.[OPTION.ignore] === 'true') {
    const message = `${describe(declared.id)} is left alone: on the cluster it is marked ${OPTION.ignore}`;
    return {
      entry: known,
      warnings: [{ code: 'ignored', message, source: placeOf(declared.desired) }],
      unsettled: true,
    };
  }
  if (declared.options.createOnly || ignoresWhole(rulesFor(input, declared))) {
    return known ? { entry: { ...entryFor(declared, live, known), patched: known.patched } } : { unsettled: true };
  }
  const claimed = await claimFor(input, dependencies.ownership, declared, live);
  const item = await withPatchMark(dependencies.previewer, declared, live, known);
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
      takenFrom: claimed.takenFrom,
      notes: [
        claimed.note ?? [],
        item.patches && !known?.patched ? ONLY_PATCHED : [],
        preview.notes ?? [],
        paths.length > 0 ? [] : ['Only its marks change.'],
      ].flat(),
    },
  });
  return { planned, warnings: [...body.warnings, ...serverWarnings(planned, preview.warnings ?? [])] };
}
