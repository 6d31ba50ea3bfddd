import { type AppRef, type AppSource, appKey } from '../../model/app.js';
import { MARK } from '../../model/marks.js';
import type { Change, Hold, PinnedRevision } from '../../model/outcome.js';
import { type AppRecord, holdsOn, type PlannedChange } from '../../reconcile/index.js';
import { isSameRevision } from '../../sync/record.js';
import type { Session } from '../../sync/session.js';
import { pinIn } from '../../sync/stages/observe.js';
import type { ActionContext } from '../context.js';
import { previewSync } from '../edit/verify.js';

/** What a cluster runs. After a sync that failed or is under way, that is not what git or the last sync wanted. */
export interface LiveState {
  record: AppRecord;
  revision: PinnedRevision;
  /** The objects that a later sync has changed, which did not get to its end. */
  ahead: Change[];
  /** Set while `rollback --hold` pins the app. */
  pin?: Hold;
}

/** Decided by the digest in the object's own marks, so that an edit by hand does not count. */
function undoesRelease({ change, item, live, entry }: PlannedChange): boolean {
  if (entry.hook) return false;
  if (!item) return change.action === 'delete';
  return live && !entry.sharedAs ? live.metadata.annotations?.[MARK.digest] !== item.digest : change.cause !== 'drift';
}

async function objectsAhead(context: ActionContext, source: AppSource, delivered: PinnedRevision): Promise<Change[]> {
  const { name, cluster } = source;
  const pin = { app: name, revision: delivered.revision, pins: delivered.pins, by: '', since: '', skipHooks: true };
  const options = { apps: [name], clusters: [cluster], holds: () => [pin], terse: true, signal: context.signal };
  const plan = (await previewSync(context, options)).plans.get(appKey(source));
  return plan?.changes.filter(undoesRelease).map(({ change }) => change) ?? [];
}

/** From the record alone. Undefined for an app that was never synced. */
export async function readRecordedState(session: Session, app: AppRef): Promise<LiveState | undefined> {
  const state = await (await session.connection(app.cluster)).state();
  const record = state.inventoryOf(app.name)?.record;
  const revision = record?.revisions.delivered ?? record?.revisions.wanted;
  const pin = pinIn(holdsOn(state.holds, [app.name]));
  return record && revision && { record, revision, ahead: [], pin };
}

export async function readLiveState(context: ActionContext, source: AppSource): Promise<LiveState | undefined> {
  const recorded = await readRecordedState(context.session, source);
  if (!recorded || isSameRevision(recorded.record.revisions.wanted, recorded.revision)) return recorded;
  return { ...recorded, ahead: await objectsAhead(context, source, recorded.revision) };
}

/** A rollback that cannot read the record would go by git alone, and perhaps to a revision that never worked. */
export function unlessGitOnly({ gitOnly }: { gitOnly?: boolean }): (error: unknown) => undefined {
  return (error) => {
    if (!gitOnly) throw error;
    return undefined;
  };
}
