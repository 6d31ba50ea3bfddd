// `on_failure = "rollback"`: the pin that the daemon places when a release fails. sync/stages/rollback-pin.ts lifts it.

import { digest } from '../../manifest/json.js';
import type { AppRef, AppSource } from '../../model/app.js';
import { quotable } from '../../model/mentions.js';
import type { AppOutcome, Hold, PinnedRevision } from '../../model/outcome.js';
import { isFetched, movedPins } from '../../model/pin.js';
import type { Problem } from '../../model/problem.js';
import { shortCommit } from '../../report/words.js';
import { changeHolds } from '../../sync/holds.js';
import { awaitsHealth } from '../../sync/record.js';
import { RETRIES_EXHAUSTED } from '../../sync/retries.js';
import type { Session } from '../../sync/session.js';
import { hasRunningHook } from '../../sync/stages/give-way.js';
import { isFailureOfAttempt } from '../../sync/stages/record.js';
import { keyOfInputs } from '../../sync/stages/rollback-pin.js';
import { NO_ROLLBACK, readMembers } from '../../sync/status.js';
import type { ActionContext, Actor } from '../context.js';
import { previewSync } from '../edit/verify.js';
import { newHold, sameSubject } from '../holds.js';
import { newAction, recordDone } from '../record.js';
import { type LiveState, readLiveState } from './live.js';
import { pinnedAt } from './target.js';

const DAEMON: Actor = { name: 'trueup daemon', email: '' };
const LONGEST_CAUSE = 400;

type FailedRelease = PinnedRevision & { cause: string };

/** Not a commit that never got out, a hook that has retries left, a pause, or an outage of a release that was healthy. */
export function failedRelease(
  { state, errors, health, healthReason }: Pick<AppOutcome, 'state' | 'errors' | 'health' | 'healthReason'>,
  { record, ahead }: Pick<LiveState, 'record' | 'ahead'>,
  timeoutMs: number,
): FailedRelease | undefined {
  const { wanted, delivered } = record.revisions;
  const has = (...codes: string[]): boolean => errors.some(({ code }) => codes.includes(code));
  const cause = errors[0] ? quotable(errors[0]) : '';
  const waitFailed = has('unhealthy', 'not-ready');
  // The error only says that the hook is not run again. Its last run says why it failed.
  if (has(RETRIES_EXHAUSTED))
    return wanted && { ...wanted, cause: record.history.find(({ ok, counts }) => !ok && counts.hook)?.error ?? cause };
  if ((has('hook-failed') && !waitFailed) || health === 'paused') return undefined;
  if (state === 'failed' && ahead.length > 0) return wanted && { ...wanted, cause };
  if (!delivered || !awaitsHealth(record)) return undefined;
  // Its own wait may have been ended by a later commit, which cannot go out.
  const isLate = waitFailed || Date.now() - Date.parse(delivered.time ?? '') > timeoutMs;
  const hasFailed = health === 'failed' || (health === 'progressing' && isLate);
  return hasFailed ? { ...delivered, cause: healthReason ?? cause } : undefined;
}

/** While git still asks for this revision, the key is made exactly as a later sync will make it to compare. */
async function keyAt(source: AppSource, { revision, pins }: PinnedRevision): Promise<string | undefined> {
  const head = await source.resolve({ sealed: true }).catch(() => undefined);
  const isHead = head?.revision === revision && !movedPins(pins, head.pins ?? []).some(isFetched);
  return keyOfInputs(isHead ? head : await source.resolve({ ref: revision, pins, sealed: true }));
}

/**
 * Pins the last healthy revision if this outcome shows that a release has failed. The pin's own sync follows from the
 * hold. Gives a problem if there is no going back.
 */
export async function rollBackFailedRelease(
  context: ActionContext,
  source: AppSource,
  outcome: AppOutcome,
  fence: () => void,
): Promise<Problem | undefined> {
  const { session, signal } = context;
  const { name, cluster } = source;
  const live = isFailureOfAttempt(outcome) ? undefined : await readLiveState(context, source);
  // Someone else has synced the app since.
  const isOutdated =
    outcome.state === 'failed' ? live?.record.state !== 'failed' : live?.record.state === 'out-of-sync';
  const failed = live && !live.pin && !isOutdated && failedRelease(outcome, live, source.policy.timeoutMs);
  // A running hook may be a migration, and to go back could prune it. The next retry asks again.
  if (!failed || (await hasRunningHook(session, source, await readMembers(session, source)))) return undefined;

  const { healthy } = live.record.revisions;
  // Inputs that do not render without a cluster differ from any that do.
  const failedInputs = (await keyAt(source, failed)) ?? 'unknown';
  const refuse = async (why: string): Promise<Problem> => {
    const summary = `${shortCommit(failed.revision)} failed and is not rolled back: ${why}`;
    const action = newAction(DAEMON, { action: NO_ROLLBACK, summary, revision: failed.revision, status: 'closed' });
    fence();
    // The same id at each retry, so that it is recorded once.
    await recordDone(session, source, { ...action, id: digest([failedInputs, healthy?.time ?? '']).slice(0, 16) });
    return { code: NO_ROLLBACK, message: summary };
  };
  if (!healthy) return refuse('no revision has been seen healthy');
  // A commit to another app is no release of this one.
  if (failedInputs === (await keyAt(source, healthy).catch(() => undefined))) return undefined;

  const pin: Hold = {
    app: name,
    ...pinnedAt({ commit: healthy.revision, pins: healthy.pins }),
    // As in Helm's own rollback: an old migration must not run against a newer schema with nobody watching.
    skipHooks: true,
    failedInputs,
    ...newHold(DAEMON, { reason: `${shortCommit(failed.revision)} failed: ${failed.cause.slice(0, LONGEST_CAUSE)}` }),
  };
  // A hold that a person has placed meanwhile stands.
  const addPin = (holds: Hold[]): Hold[] => (holds.some((hold) => sameSubject(hold, pin)) ? holds : [...holds, pin]);
  // As a pin that a person placed, which no change of inputs lifts.
  const supposed = (holds: Hold[]): Hold[] => addPin(holds).map(({ failedInputs: _, ...hold }) => hold);
  const options = { apps: [name], clusters: [cluster], holds: supposed, terse: true, signal };
  const refused = (await previewSync(context, options)).outcome.apps.find(({ ok }) => !ok);
  if (refused && isFailureOfAttempt(refused)) return undefined;
  if (refused)
    return refuse(`going back to ${shortCommit(healthy.revision)} would fail: ${refused.errors.map(quotable)[0]}`);

  // The preview took time, in which someone may have delivered a fix.
  const now = await (await session.connection(cluster)).store.fetch(name);
  if (now?.record.serial !== live.record.serial) return undefined;
  fence();
  const holds = await changeHolds(session, cluster, addPin, { dryRun: false });
  if (holds.includes(pin)) await recordRollback(session, source, pin);
  return undefined;
}

/** It may be called again, as after a crash between the pin and this: one pin gives one action and one Event. */
export async function recordRollback(
  session: Session,
  app: AppRef,
  { revision, reason, by, since }: Hold,
): Promise<void> {
  const summary = `Hold ${app.name} at ${shortCommit(revision ?? '')}: ${reason}`;
  const id = digest(since).slice(0, 16);
  await recordDone(session, app, { id, action: 'rollback', by, time: since, summary, revision, status: 'closed' });
}
