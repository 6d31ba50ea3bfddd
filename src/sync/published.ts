// Which commits of another repository an app has run in good health, for the apps that take them by promotion.
import type { Pin } from '../model/pin.js';
import type { AppRecord } from '../reconcile/index.js';
import { healthySince } from './soak.js';

const MAX_PUBLISHED = 200;

/** The commit that an app takes from another repository than its own source. */
export function followedCommit(pins: Pin[] = []): string | undefined {
  return pins.find(({ kind, ref }) => kind === 'git' && ref !== undefined)?.version;
}

export function deliveredCommit(record: AppRecord | undefined): string | undefined {
  return followedCommit(record?.revisions.delivered?.pins);
}

/** How long the commit was healthy in earlier deliveries. A break in the present one voids that. */
export function earlierHealthyMs(record: AppRecord | undefined, commit: string): number | undefined {
  const runsIt = deliveredCommit(record) === commit && followedCommit(record?.revisions.healthy?.pins) === commit;
  if (runsIt && record?.lastBreak) return undefined;
  return record?.published?.find((each) => each.commit === commit)?.healthyMs;
}

/** The record after a sync, with the delivery that the sync replaced added to `published`. */
export function withPublished(before: AppRecord, after: AppRecord): AppRecord {
  const commit = deliveredCommit(before);
  if (!after.publishes || !commit || before.revisions.delivered?.time === after.revisions.delivered?.time) return after;
  const [earlier, since] = [earlierHealthyMs(before, commit), healthySince(before)];
  const healthyMs = since ? (earlier ?? 0) + Math.max(0, Date.now() - Date.parse(since)) : earlier;
  const others = (before.published ?? []).filter((each) => each.commit !== commit);
  const published = healthyMs === undefined ? others : [{ commit, healthyMs }, ...others];
  return { ...after, published: published.slice(0, MAX_PUBLISHED) };
}
