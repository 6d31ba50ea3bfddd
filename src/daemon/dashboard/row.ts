import { groupBy } from '../../model/memo.js';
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
    versions: revisions.delivered?.pins.filter(isFetched).map((pin) => versionLabel(pin)) ?? [],
    phase: status.activity?.phase,
    held: isSuspended ? 'suspended' : isPinned ? 'pinned' : undefined,
    // Redacted before it is cut, since half a secret would not be recognized.
    remark: safeLine(remarkOf(status)).slice(0, LONGEST_REMARK),
  };
}

/** A record with what lists count and sort by. A row is made only for an app that is shown. */
export interface Ranked {
  record: AppRecord;
  standing: Standing;
}

/** Whether the stored outcome is all there is to say, as it is for most of a fleet. */
export function isAtRest({ activity, outcome }: AppRecord, store: AppStore): boolean {
  return !activity && !store.problemOn(outcome.cluster);
}

export function ranked(record: AppRecord, store: AppStore): Ranked {
  return { record, standing: standingOf(isAtRest(record, store) ? record.outcome : statusOf(record, store)) };
}

/** With `app-2` before `app-10`. Intl.Collator is too slow for a fleet. */
function byName<T>(items: Iterable<T>, nameOf: (item: T) => string): T[] {
  const keyed = Array.from(items, (item) => ({
    item,
    key: nameOf(item).replace(/\d+/g, (digits) => digits.padStart(9, '0')),
  }));
  return keyed.sort((a, b) => (a.key < b.key ? -1 : 1)).map(({ item }) => item);
}

/** Named lists of apps, by their worst app and then by name. */
export function worstFirst<T extends { name: string; apps: Ranked[] }>(lists: T[]): T[] {
  const worstOf = ({ apps }: T): Standing => {
    const present = new Set(apps.map(({ standing }) => standing));
    return STANDINGS.find((standing) => present.has(standing)) ?? 'synced';
  };
  const byWorst = groupBy(lists, worstOf);
  return STANDINGS.flatMap((standing) => byName(byWorst.get(standing) ?? [], ({ name }) => name));
}

/** The first apps by standing, name and cluster. What comes after them is never sorted. */
function firstOf(apps: Ranked[], most: number): Ranked[] {
  const first: Ranked[] = [];
  const byStanding = groupBy(apps, ({ standing }) => standing);
  for (const standing of STANDINGS) {
    const named = groupBy(byStanding.get(standing) ?? [], ({ record }) => record.outcome.name);
    for (const [, same] of byName(named, ([name]) => name)) {
      first.push(...byName(same, ({ record }) => record.outcome.cluster));
      if (first.length >= most) return first.slice(0, most);
    }
  }
  return first;
}

/** The rows from `start` on, worst first. */
export function someOf(apps: Ranked[], store: AppStore, viewer: Viewer, most: number, start = 0): Some {
  const shown = firstOf(apps, start + most).slice(start);
  return { total: apps.length, rows: shown.map(({ record }) => rowOf(statusFor(record, store, viewer))) };
}

/** A page past the end is the last one, since a list can shrink under a link. */
export function pageOf(query: URLSearchParams, total: number, size: number): Paging & { start: number } {
  const pages = Math.max(1, Math.ceil(total / size));
  const page = Math.min(pages, Math.max(1, Math.floor(Number(query.get('page'))) || 1));
  return { page, pages, start: (page - 1) * size };
}
