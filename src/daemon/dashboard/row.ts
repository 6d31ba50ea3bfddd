import { isFetched, versionLabel } from '../../model/pin.js';
import { safeLine } from '../../report/safe.js';
import { remarksOf } from '../../report/summary.js';
import { count } from '../../report/words.js';
import type { Viewer } from '../http/viewer.js';
import { type AppStatus, statusFor, statusOf } from '../status.js';
import type { AppRecord, AppStore } from '../store.js';
import { STANDINGS, type Standing, standingOf } from './standings.js';
import type { Paging, Row, Some } from './wire.js';

const LONGEST_REMARK = 200;

export function remarkOf(app: AppStatus): string {
  const { errors, changes, warnings, staleSince, healthReason, activity } = app;
  if (staleSince && healthReason) return healthReason;
  if (activity?.detail && app.state !== 'failed') return activity.detail;
  if (errors[0]) return errors[0].message;
  const [remark] = remarksOf(app);
  if (remark) return remark;
  const pending = changes.filter((change) => !change.applied);
  const drifted = pending.some((change) => change.cause === 'drift') ? ', with drift' : '';
  if (pending.length) return `${count(pending.length, 'change')} pending${drifted}`;
  return warnings.length ? count(warnings.length, 'warning') : '';
}

export function rowOf(status: AppStatus): Row {
  const {
    name,
    cluster,
    state,
    health,
    revision,
    revisions = {},
    lastSync,
    holds = [],
    soakUntil,
    staleSince,
  } = status;
  const isPinned = holds.some((hold) => hold.revision);
  const isSuspended = holds.some((hold) => !hold.revision && !hold.object);
  return {
    ...{ name, cluster, state, health, revision, lastSync, soakUntil, staleSince },
    standing: standingOf(status),
    wanted: revisions.wanted?.revision,
    delivered: revisions.delivered?.revision,
    healthy: revisions.healthy?.revision,
    versions: revisions.delivered?.pins.filter(isFetched).map((pin) => versionLabel(pin)) ?? [],
    phase: status.activity?.phase,
    held: isSuspended ? 'suspended' : isPinned ? 'pinned' : undefined,
    awaitsApproval: state === 'awaiting-approval',
    // Redacted before it is cut, since half a secret would not be recognized.
    remark: safeLine(remarkOf(status)).slice(0, LONGEST_REMARK),
  };
}

/** A record with what lists count and sort by. A row is made only for an app that is shown. */
export interface Ranked {
  record: AppRecord;
  standing: Standing;
}

export function ranked(record: AppRecord, store: AppStore): Ranked {
  const isPlain = !record.activity && !store.problemOn(record.outcome.cluster);
  return { record, standing: standingOf(isPlain ? record.outcome : statusOf(record, store)) };
}

/** By rank, and then by name with `app-2` before `app-10`. Intl.Collator is too slow for a fleet. */
export function worstFirst<T>(items: T[], describe: (item: T) => [worst: Standing, name: string]): T[] {
  const keyed = items.map((item) => {
    const [standing, name] = describe(item);
    return { item, rank: STANDINGS.indexOf(standing), key: name.replace(/\d+/g, (digits) => digits.padStart(9, '0')) };
  });
  return keyed.sort((a, b) => a.rank - b.rank || (a.key < b.key ? -1 : 1)).map(({ item }) => item);
}

export function worstOf(apps: Ranked[]): Standing {
  const present = new Set(apps.map(({ standing }) => standing));
  return STANDINGS.find((standing) => present.has(standing)) ?? 'synced';
}

/** The rows from `start` on, worst first. */
export function someOf(apps: Ranked[], store: AppStore, viewer: Viewer, most: number, start = 0): Some {
  const sorted = worstFirst(apps, ({ standing, record: { outcome } }) => [
    standing,
    `${outcome.name}\n${outcome.cluster}`,
  ]);
  return {
    total: apps.length,
    rows: sorted.slice(start, start + most).map(({ record }) => rowOf(statusFor(record, store, viewer))),
  };
}

/** A page past the end is the last one, since a list can shrink under a link. */
export function pageOf(query: URLSearchParams, total: number, size: number): Paging & { start: number } {
  const pages = Math.max(1, Math.ceil(total / size));
  const page = Math.min(pages, Math.max(1, Math.floor(Number(query.get('page'))) || 1));
  return { page, pages, start: (page - 1) * size };
}
