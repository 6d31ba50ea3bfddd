import { hasStatus, type Reader, type Target, type Write } from '../../cluster/types.js';
import { INSTANCE_LABEL, MARK } from '../../model/marks.js';
import { changedPaths } from '../../model/paths.js';
import { type Problem, TrueupError } from '../../model/problem.js';
import { apiVersionOf, describe, groupKind, keyOf, type Resource } from '../../model/resource.js';
import { isCustom } from '../health/assess.js';
import { type InventoryEntry, targetOf } from '../inventory/entry.js';
import { observeMetadata } from '../observe/metadata.js';
import { inParallel } from '../parallel.js';
import { concernsObject, deleteOf, failed, plannedExit } from './change.js';
import { diffOf, substance } from './diff.js';
import { appliedMarks, type PruneCandidate, reprieveFor } from './guards.js';
import { checkAllowed } from './items.js';
import { isFoundation } from './kinds.js';
import { heldVerdict } from './object.js';
import { optionsOf } from './options.js';
import { exitRank } from './order.js';
import { claim, provablyOurs } from './ownership.js';
import type { Context, PlannedChange, Verdict } from './types.js';

function warningOn(member: InventoryEntry, code: string, why: string): Problem {
  return { code, message: `${describe(member)} is no longer wanted and is still there: ${why}`, source: member.source };
}

async function planDelete(
  context: Context,
  member: InventoryEntry,
  target: Target,
  live: Resource,
): Promise<PlannedChange> {
  const write = deleteOf(target, live);
  await context.previewer.dryRun(write);
  const wave = optionsOf(appliedMarks(live)).wave;
  return plannedExit(member, 'delete', {
    target,
    live,
    steps: [{ write }],
    rank: exitRank(member, wave),
  });
}

/** The object stays and stops being ours: our marks go, or from a shared object the fields that we supplied. */
async function planRelease(
  context: Context,
  member: InventoryEntry,
  target: Target,
  live: Resource,
): Promise<PlannedChange> {
  const { uid, resourceVersion, name, namespace } = live.metadata;
  const annotations = Object.fromEntries(Object.values(MARK).map((mark) => [mark, null]));
  const write: Write = member.sharedAs
    ? {
        verb: 'apply',
        target,
        manager: member.sharedAs,
        body: { apiVersion: live.apiVersion, kind: live.kind, metadata: { name, namespace, uid } },
      }
    : {
        verb: 'merge-patch',
        target,
        body: { metadata: { uid, resourceVersion, labels: { [INSTANCE_LABEL]: null }, annotations } },
      };
  const { object } = await context.previewer.dryRun(write);
  const change = member.sharedAs
    ? { diff: await diffOf(live, object, member.secretAt), cause: 'git' as const }
    : { notes: ["It stays, without trueup's marks."] };
  return plannedExit(member, 'update', {
    target,
    live,
    steps: [{ write }],
    changedPaths: changedPaths(substance(live), substance(object)),
    change,
  });
}

async function judgeLeaving(leaving: PruneCandidate, target: Target): Promise<Verdict> {
  const { context, member, live } = leaving;
  const { app } = context;
  if (app.absent?.some((id) => keyOf(id) === keyOf(member))) {
    if (live.metadata.deletionTimestamp) return { unsettled: true };
    checkAllowed(app.policy, context.place, member);
    if (member.kind === 'Namespace' && member.name === context.place.namespace)
      throw new TrueupError('not-allowed', "it holds trueup's state");
    await claim(context, member, live.metadata);
    return { planned: await planDelete(context, member, target, live) };
  }
  const doubt = app.spare?.(member);
  if (doubt)
    return {
      member,
      warnings: [{ code: 'prune-delayed', message: `${describe(member)} is kept: ${doubt}`, source: member.source }],
      unsettled: true,
    };
  if (member.sharedAs)
    return live.metadata.deletionTimestamp ? {} : { planned: await planRelease(context, member, target, live) };
  if (app.ending === 'release')
    return provablyOurs(context, member, live.metadata)
      ? { planned: await planRelease(context, member, target, live) }
      : {};

  const reprieve = await reprieveFor(leaving);
  if (!reprieve) return { planned: await planDelete(context, member, target, live) };
  const warnings = reprieve.why ? [warningOn(member, reprieve.code, reprieve.why)] : [];
  if (reprieve.forget || (app.ending && live.metadata.deletionTimestamp))
    return { warnings, unsettled: warnings.length > 0 };
  // No inventory will be left to remember it.
  if (app.ending === 'uninstall' && reprieve.code !== 'prune-delayed')
    return { planned: await planRelease(context, member, target, live), warnings };
  const { fingerprint } = observeMetadata(target.type, live.metadata);
  return {
    member: { ...member, uid: live.metadata.uid, left: true, hook: undefined, digest: undefined, fingerprint },
    warnings,
    unsettled: reprieve.unsettled,
  };
}

/** A 404 may only mean that its CRD has just retired that version. */
async function readInAnyVersion(reader: Reader, known: Target): Promise<{ target: Target; live?: Resource }> {
  const live = await reader.get(known);
  if (live || !isCustom(known.type)) return { target: known, live };
  for (const type of (await reader.discover({ fresh: true })).types) {
    if (groupKind(type) !== groupKind(known.type) || type.version === known.type.version) continue;
    const found = await reader.get({ ...known, type });
    if (found) return { target: { ...known, type }, live: found };
  }
  return { target: known };
}

/** The verdict on a member that git no longer wants. Always from a fresh read: no cache justifies a delete. */
export async function planLeaving(
  context: Context,
  member: InventoryEntry,
  staying: InventoryEntry[] = [],
): Promise<Verdict> {
  const held = heldVerdict(context, keyOf(member));
  if (held) return held;
  const { discovery, previewer } = context;
  const stored = targetOf(member);
  let target = {
    ...stored,
    type:
      discovery.find(apiVersionOf(member), member.kind) ??
      discovery.preferred(member.group, member.kind) ??
      stored.type,
  };
  for (let attempt = 1; ; attempt++) {
    let live: Resource | undefined;
    try {
      ({ target, live } = await readInAnyVersion(previewer, target));
      return live ? await judgeLeaving({ context, member, live, staying }, target) : { gone: true };
    } catch (error) {
      if (!concernsObject(error)) throw error;
      if (hasStatus(error, 404, 409) && attempt < 5) continue;
      if (hasStatus(error, 503) && discovery.unavailable(member.group)) {
        return {
          member,
          warnings: [warningOn(member, 'api-unavailable', 'its API is not answering')],
          unsettled: true,
        };
      }
      return { planned: failed(plannedExit(member, 'delete', { target, live }), error) };
    }
  }
}

/** The members that left git, and what git orders deleted. */
function leavingMembers({ app, inventory, items, discovery }: Context): InventoryEntry[] {
  const wanted = new Set(items.map((item) => item.key));
  const leaving = new Map([...inventory.members].filter(([key]) => !wanted.has(key)));
  for (const id of app.absent ?? []) {
    const type = discovery.preferred(id.group, id.kind);
    if (type && !leaving.has(keyOf(id))) leaving.set(keyOf(id), { ...id, version: type.version, plural: type.plural });
  }
  return [...leaving.values()];
}

function stayerIn({ planned, member, warnings }: Verdict): InventoryEntry[] {
  if (planned) return planned.change.action === 'delete' ? [] : [planned.member];
  return member && !warnings?.some(({ code }) => code === 'terminating') ? [member] : [];
}

/** The verdicts on all that left git, given those on what it still wants. */
export async function planExits(context: Context, wanted: Verdict[]): Promise<Verdict[]> {
  // Two API groups may serve one object, as OpenShift's do for roles. A new spelling is no reason to delete it.
  const uids = new Set(wanted.flatMap(({ planned, member }) => planned?.live?.metadata.uid ?? member?.uid ?? []));
  const members = leavingMembers(context).filter(({ uid }) => !uid || !uids.has(uid));
  const contents = await inParallel(
    members.filter((member) => !isFoundation(member)),
    (member) => planLeaving(context, member),
  );
  const staying = contents.flatMap(stayerIn).filter(({ sharedAs }) => !sharedAs);
  const foundations = await inParallel(members.filter(isFoundation), (member) => planLeaving(context, member, staying));
  return [...contents, ...foundations];
}
