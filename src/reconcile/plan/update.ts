import { ApiError } from '../../cluster/types.js';
import { equal } from '../../model/json.js';
import { MARK, OPTION } from '../../model/marks.js';
import type { Change } from '../../model/outcome.js';
import { changedPaths, withValue } from '../../model/paths.js';
import { placeOf, TrueupError } from '../../model/problem.js';
import { describe, type Resource } from '../../model/resource.js';
import { bodyOf, managerOf } from './body.js';
import { applyOf, memberFor, plannedFor, secretPointers, serverWarnings } from './change.js';
import { SETTLE_MS } from './create.js';
import { comparable, diffOf, substance } from './diff.js';
import { incomingCrd } from './foresight.js';
import { mayRegenerate } from './generated.js';
import { ignoresWhole, rulesFor } from './ignore.js';
import { driftedBy, isOwnEntry } from './managers.js';
import { type Claim, claim } from './ownership.js';
import { immutableError, isImmutability, planReplacement, wouldLoseData } from './replace.js';
import { estimate, estimateReplacement, simulate, type Update } from './simulate.js';
import { previewBySchema } from './stand-in.js';
import type { Context, Item, Step, Verdict } from './types.js';

type Finding = Pick<Change, 'verified'> & {
  after: Resource;
  steps: Step[];
  notes?: string[];
  warnings?: string[];
  replace?: boolean;
  deferredMs?: number;
  unjudgedRules?: string[];
};

async function ask(context: Context, update: Update): Promise<Finding> {
  const { item, live, body } = update;
  const incoming = incomingCrd(context, item);
  const bySchema = incoming && (await previewBySchema(incoming.crd, body.body, live));
  if (bySchema && live.metadata.annotations?.[MARK.digest] !== item.digest) {
    return {
      ...bySchema,
      after: estimate(update),
      steps: [],
      deferredMs: SETTLE_MS,
    };
  }
  try {
    const { after, helper, notes, warnings, direct } = await simulate(context.previewer, update);
    const steps = [
      ...(helper ? [{ write: helper }] : []),
      { write: applyOf(item, body.body), rebind: body.pinned && !!helper },
    ];
    return { after, steps, notes, warnings, verified: direct ? 'server' : 'stand-in' };
  } catch (error) {
    if (!isImmutability(error)) throw error;
    if (!item.options.recreate || wouldLoseData(item, live)) throw immutableError(item, live, error);
    const successor = (await bodyOf(context, item, undefined, live)).body;
    return {
      steps: await planReplacement(context, item, live, successor),
      after: estimateReplacement(live, successor),
      verified: 'stand-in',
      replace: true,
      notes: ['An immutable field changes, so it is deleted and made anew.'],
    };
  }
}

/** Status moves by itself, so it counts only where an apply can set it. */
function statusless(resource: Resource, item: Item, after: Resource): Resource {
  const applied = after.metadata.managedFields?.find((entry) => isOwnEntry(entry, managerOf(item)))?.fieldsV1;
  return applied && 'f:status' in applied ? resource : withValue(resource, ['status'], undefined);
}

function suppliedFields(resource: Resource, item: Item): string {
  return JSON.stringify(resource.metadata.managedFields?.find((entry) => isOwnEntry(entry, managerOf(item)))?.fieldsV1);
}

async function claimFor(context: Context, item: Item, live: Resource): Promise<Claim> {
  if (live.metadata.deletionTimestamp) {
    const waits = live.metadata.finalizers?.length ? `, and waits for ${live.metadata.finalizers.join(', ')}` : '';
    throw new TrueupError('terminating', `it is being deleted${waits}. It can be made again once it has gone`);
  }
  return item.desired.sharedAs
    ? { ours: true, stripMarks: false }
    : claim(context, item.id, live.metadata, item.resource.metadata);
}

function causeOf(context: Context, item: Item, live: Resource): Change['cause'] {
  const digests = [context.inventory.members.get(item.key)?.digest, live.metadata.annotations?.[MARK.digest]];
  const renamed = context.inventory.former.length > 0;

  return digests.includes(item.digest) && !renamed && !mayRegenerate(context, item) ? 'drift' : 'git';
}

/** With `strict`, an object that moves meanwhile is a conflict. */
export async function planUpdate(context: Context, item: Item, live: Resource, strict: boolean): Promise<Verdict> {
  const known = context.inventory.members.get(item.key);
  if (live.metadata.annotations?.[OPTION.ignore] === 'true') {
    const message = `${describe(item.id)} is left alone: on the cluster it is marked ${OPTION.ignore}`;
    return { member: known, warnings: [{ code: 'ignored', message, source: placeOf(item.desired) }], unsettled: true };
  }
  if (item.options.createOnly || ignoresWhole(rulesFor(context.app.policy.ignore, item.id))) {
    return known ? { member: memberFor(item, live) } : { unsettled: true };
  }
  const ownership = await claimFor(context, item, live);
  const body = await bodyOf(context, item, live);
  const finding = await ask(context, { item, live, body, stripMarks: ownership.stripMarks });
  const [before, after] = [statusless(live, item, finding.after), statusless(finding.after, item, finding.after)];
  // A shared object has no digest mark to differ, yet its fields must become ours or they could never be removed.
  const claims = item.desired.sharedAs && suppliedFields(live, item) !== suppliedFields(after, item);
  if (!finding.replace && !claims && equal(comparable(before), comparable(after)))
    return { member: memberFor(item, live), warnings: body.warnings };
  // The difference may be only what someone changed between the two requests.
  if (strict && after.metadata.resourceVersion !== live.metadata.resourceVersion && known?.digest === item.digest) {
    throw new ApiError(409, 'Conflict', 'it changed while it was being compared');
  }

  const drifters = ownership.ours ? driftedBy(live, substance(before), substance(after)) : [];
  const diff = await diffOf(before, after, secretPointers(context, item));
  const planned = plannedFor(context, item, finding.replace ? 'replace' : ownership.ours ? 'update' : 'adopt', {
    live,
    after,
    changedPaths: changedPaths(substance(before), substance(after)),
    unjudgedRules: finding.unjudgedRules,
    steps: finding.steps,
    deferredMs: finding.deferredMs,
    change: {
      verified: finding.verified,
      diff,
      cause: ownership.ours ? causeOf(context, item, live) : undefined,
      driftedBy: drifters.length > 0 ? drifters : undefined,
      notes: [ownership.note ?? [], body.notes, finding.notes ?? [], diff ? [] : ['Only its marks change.']].flat(),
    },
  });
  return { planned, warnings: [...body.warnings, ...serverWarnings(planned, finding.warnings ?? [])] };
}
