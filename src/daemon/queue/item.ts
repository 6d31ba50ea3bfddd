import type { Progress } from '../../model/outcome.js';
import { backoffMs } from '../time/backoff.js';

// The rules of the work queue. No rule concerns two apps, so the state is one item for each app,
// and an event costs the same however many apps there are.

/** Why an app is synced. The names appear in logs and metrics. */
export type Trigger = 'start' | 'schedule' | 'webhook' | 'drift' | 'retry' | 'dependency' | 'window' | 'hold' | 'moved';

/** Someone has just done something to this one app, so its sync goes before a sweep over many. */
const PRIORITY_TRIGGERS: Trigger[] = ['drift', 'hold', 'moved'];

export interface QueueItem {
  /** The trigger of the sync that is waiting to start. */
  readonly pending?: Trigger;
  /** One of the triggers that it stands for has priority. */
  readonly priority?: true;
  readonly running?: {
    readonly phase?: Progress['phase'];
    /** Newer work is waiting, so this sync is not to wait for health or for a hook. */
    readonly superseded?: boolean;
    /** The app was removed from the queue meanwhile, so this sync's result leads to no retry. */
    readonly removed?: boolean;
  };
  /** Syncs in a row that failed or were blocked. */
  readonly failures: number;
  /** When to sync again unasked, on the wall clock. */
  readonly requeue?: { readonly at: number; readonly trigger: Trigger };
}

export interface SyncResult {
  /** It failed or was blocked. */
  retry: boolean;
  /** When each of the app's holds expires, and the soak that it waits for. */
  holdsExpireAt: number[];
}

export type QueueEvent =
  | { type: 'enqueue'; trigger: Trigger }
  | { type: 'start' }
  | { type: 'progress'; phase: Progress['phase'] }
  | { type: 'supersede' }
  /** A sync that says nothing about the app has no result. `jitter` is a random number from 0 to 1. */
  | { type: 'finish'; result?: SyncResult; now: number; jitter: number }
  | { type: 'timer'; now: number }
  | { type: 'remove' };

export type Work =
  /** The app is ready to be synced. */
  | { type: 'sync' }
  /** Abort the running sync, which is only waiting. */
  | { type: 'end-wait' }
  /** Send a `timer` event at this time. */
  | { type: 'set-timer'; at: number };

export interface Step {
  item: QueueItem;
  work: Work[];
}

export const IDLE: QueueItem = { failures: 0 };

/** Keeps a hold that has expired by our clock, but not by the sync's, from causing a busy loop. */
const SHORTEST_HOLD_MS = 1000;

export function isReady({ pending, running }: QueueItem): boolean {
  return pending !== undefined && !running;
}

/** The queue need not store such an item. */
export function isIdle({ pending, running, failures, requeue }: QueueItem): boolean {
  return !pending && !running && !requeue && failures === 0;
}

/** Pure: the time and the jitter come in the event. */
export function step(item: QueueItem, event: QueueEvent): Step {
  const { running, requeue } = item;
  const unchanged = { item, work: [] };
  switch (event.type) {
    case 'enqueue':
      return enqueue(item, event.trigger);
    case 'start':
      return running ? unchanged : { item: { failures: item.failures, running: {} }, work: [] };
    case 'progress':
      return running ? endWaitIfSuperseded({ ...item, running: { ...running, phase: event.phase } }) : unchanged;
    case 'supersede':
      return running ? endWaitIfSuperseded({ ...item, running: { ...running, superseded: true } }) : unchanged;
    case 'finish':
      return running ? finish(item, event) : unchanged;
    case 'timer':
      if (!requeue) return unchanged;
      if (event.now < requeue.at) return { item, work: [{ type: 'set-timer', at: requeue.at }] };
      return enqueue({ ...item, requeue: undefined }, requeue.trigger);
    case 'remove':
      return endWaitIfSuperseded({ ...IDLE, running: running && { ...running, superseded: true, removed: true } });
  }
}

/** All triggers that come before a sync starts share it, and it is named after the first. */
function enqueue(item: QueueItem, trigger: Trigger): Step {
  const priority = item.priority ?? (PRIORITY_TRIGGERS.includes(trigger) || undefined);
  return {
    item: { ...item, pending: item.pending ?? trigger, priority },
    work: item.running ? [] : [{ type: 'sync' }],
  };
}

/** A sync that is writing is never aborted. A superseded one goes on until it reaches a wait. */
function endWaitIfSuperseded(item: QueueItem): Step {
  const { superseded, phase } = item.running ?? {};
  return { item, work: superseded && phase === 'waiting' ? [{ type: 'end-wait' }] : [] };
}

function finish(item: QueueItem, { result, now, jitter }: Extract<QueueEvent, { type: 'finish' }>): Step {
  const { pending, priority, running } = item;
  const work: Work[] = pending ? [{ type: 'sync' }] : [];
  if (!result || running?.removed) return { item: { pending, priority, failures: item.failures }, work };

  const failures = result.retry ? item.failures + 1 : 0;
  const requeue = nextRequeue(result, failures, now, jitter);
  if (requeue) work.push({ type: 'set-timer', at: requeue.at });
  return { item: { pending, priority, failures, requeue }, work };
}

/** The next retry or the expiry of a hold, whichever comes first. */
function nextRequeue(result: SyncResult, failures: number, now: number, jitter: number): QueueItem['requeue'] {
  const retryAt = result.retry ? now + backoffMs(failures, () => jitter) : Number.POSITIVE_INFINITY;
  const expiresAt = Math.max(Math.min(...result.holdsExpireAt), now + SHORTEST_HOLD_MS);
  if (retryAt < expiresAt) return { at: retryAt, trigger: 'retry' };
  return Number.isFinite(expiresAt) ? { at: expiresAt, trigger: 'hold' } : undefined;
}
