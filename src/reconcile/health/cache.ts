import type { Reader, Target } from '../../cluster/types.js';
import { numberAt } from '../../model/json.js';
import type { Resource } from '../../model/resource.js';
import { targetKey } from './read.js';
import { isJob } from './rules/jobs.js';
import { hasEnded, type Verdict } from './verdict.js';

const MAX_JOBS = 10_000;

function setBounded<V>(map: Map<string, V>, key: string, value: V): Map<string, V> {
  map.set(key, value);
  if (map.size > MAX_JOBS) map.delete(map.keys().next().value as string);
  return map;
}

/** How Jobs ended, by uid. A TTL deletes a finished Job, and with it the cluster's only record of that. */
export type JobResults = Map<string, Verdict>;

/** The verdict on one version of an object, before its pods are asked. */
export interface SeenHealth {
  resourceVersion: string;
  /** When it was read, on the steady clock. */
  at: number;
  verdict: Verdict;
  /** The user's check that gave it, as JSON. */
  check?: string;
  /** The key of a Rollout's `workloadRef`. */
  workload?: string;
  /** Of a workload that needs a diagnosis. */
  outline?: Resource;
}

/** What is remembered of one cluster's health, for as long as the connection to it lasts. */
export class HealthCache {
  /** By `keyOf`. */
  readonly verdicts = new Map<string, SeenHealth>();
  /** For callers that know no uid. Each sync has its own reader, so it never takes an earlier run for its own. */
  private readonly jobUids = new WeakMap<Reader, Map<string, string>>();

  /** Job results cannot be read again, so a caller that outlives its connections passes in its own. */
  constructor(private readonly jobResults: JobResults = new Map()) {}

  /** Ignores anything but a Job. */
  recordJob(reader: Reader, target: Target, resource: Resource, verdict: Verdict): void {
    const { uid } = resource.metadata;
    if (!uid || !isJob(target.type)) return;
    this.jobUids.set(reader, setBounded(this.jobUids.get(reader) ?? new Map(), targetKey(target), uid));
    const hasTtl = numberAt(resource, 'spec', 'ttlSecondsAfterFinished') !== undefined;
    if (hasTtl && hasEnded(verdict)) setBounded(this.jobResults, uid, verdict);
  }

  /** How a Job with a TTL ended, if its end was recorded. */
  jobResult(reader: Reader, target: Target & { uid?: string }): Verdict | undefined {
    if (!isJob(target.type)) return undefined;
    return this.jobResults.get(target.uid ?? this.jobUids.get(reader)?.get(targetKey(target)) ?? '');
  }
}
