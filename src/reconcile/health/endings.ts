import type { Reader, Target } from '../../cluster/types.js';
import { numberAt } from '../../model/json.js';
import type { Resource } from '../../model/resource.js';
import { targetKey } from './read.js';
import { isJob } from './rules/runs.js';
import { hasEnded, type Verdict } from './verdict.js';

const MOST_REMEMBERED = 10_000;

// A uid is never used twice and a Job's end is final, so one table serves every cluster and pass.
const endings = new Map<string, Verdict>();
/** For callers that know no uid: the Job that each reader last saw under a name. */
const uids = new WeakMap<Reader, Map<string, string>>();

function keep<V>(map: Map<string, V>, key: string, value: V): Map<string, V> {
  map.set(key, value);
  if (map.size > MOST_REMEMBERED) map.delete(map.keys().next().value as string);
  return map;
}

/** A TTL deletes a Job, and with it the only record of how it ended. */
export function noteEnding(reader: Reader, target: Target, resource: Resource, verdict: Verdict): void {
  const { uid } = resource.metadata;
  if (!uid || !isJob(target.type)) return;
  uids.set(reader, keep(uids.get(reader) ?? new Map(), targetKey(target), uid));
  if (hasEnded(verdict) && numberAt(resource, 'spec', 'ttlSecondsAfterFinished') !== undefined)
    keep(endings, uid, verdict);
}

/** How a Job with a TTL ended, if this process saw it. */
export function endingOf(reader: Reader, target: Target & { uid?: string }): Verdict | undefined {
  if (!isJob(target.type)) return undefined;
  return endings.get(target.uid ?? uids.get(reader)?.get(targetKey(target)) ?? '');
}
