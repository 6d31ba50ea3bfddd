import type { Reader, Target } from '../../cluster/types.js';
import type { HealthCheck } from '../../model/policy.js';
import { TrueupError } from '../../model/problem.js';
import type { Resource } from '../../model/resource.js';
import { assess, hasHealth } from './assess.js';
import { liveAssessor } from './assess-live.js';
import type { HealthCache } from './cache.js';
import { type Diagnosis, diagnose, MAX_DIAGNOSES, needsDiagnosis, outlineOf, withDiagnosis } from './diagnose.js';
import { readEach, targetKey } from './read.js';
import { isJob } from './rules/jobs.js';
import { summarize } from './summary.js';
import { failed, hasEnded, type Verdict } from './verdict.js';
import { isTransient, pause, watchTargets, withTimeout } from './watch.js';

/** A quick rollout never has its pods read, and polling does not read them every second. */
const DIAGNOSIS_GAP_MS = 10_000;

interface WaitOptions {
  timeoutMs: number;
  signal?: AbortSignal;
}

interface HealthWaitOptions extends WaitOptions {
  cache: HealthCache;
  checks?: HealthCheck[];
  judge?: typeof assess;
  onProgress?(progress: { done: number; total: number; detail: string }): void;
}

/**
 * Waits until every target is healthy in the same read, or any has failed. On timeout or abort it says which object is
 * pending and why; `unknown` means that the cluster could not be read.
 */
export async function awaitHealthy(reader: Reader, all: Target[], options: HealthWaitOptions): Promise<Verdict> {
  const { cache, checks, judge: assessAlone = assess } = options;
  const targets = all.filter(({ type }) => hasHealth(type, checks));
  const assessLive = liveAssessor(reader, cache, checks, assessAlone);
  const verdicts = new Map<string, Verdict>();
  /** The workloads that are not healthy. A diagnosis is shown until its workload changes. */
  const unhealthy = new Map<string, { resource: Resource; verdict: Verdict; diagnosis?: Diagnosis }>();

  async function record(target: Target, resource: Resource | undefined): Promise<void> {
    const key = targetKey(target);
    // A TTL may delete a Job the moment that it ends.
    const completed = isJob(target.type) && verdicts.get(key)?.health === 'healthy';
    if (completed || verdicts.get(key)?.health === 'failed') return;
    // A hook may have run before under the same name, and that run says nothing of this one.
    const gone = (): Verdict => (assessAlone === assess && cache.jobResult(reader, target)) || failed('it was deleted');
    const verdict = resource ? await assessLive(target, resource) : gone();
    const before = unhealthy.get(key);
    const isSame = before?.resource.metadata.resourceVersion === resource?.metadata.resourceVersion;
    const diagnosis = isSame ? before?.diagnosis : undefined;
    if (resource && needsDiagnosis(resource, verdict))
      unhealthy.set(key, { resource: outlineOf(resource), verdict, diagnosis });
    else unhealthy.delete(key);
    verdicts.set(key, diagnosis ? withDiagnosis(verdict, diagnosis) : verdict);
  }

  /** Once one has failed, only that one matters. */
  async function diagnoseUnhealthy(): Promise<void> {
    const hasFailed = summarize(targets, verdicts).health === 'failed';
    const chosen = [...unhealthy].filter(([, { verdict }]) => !hasFailed || verdict.health === 'failed');
    await Promise.all(
      chosen.slice(0, MAX_DIAGNOSES).map(async ([key, workload]) => {
        workload.diagnosis = await diagnose(reader, workload.resource);
        verdicts.set(key, withDiagnosis(workload.verdict, workload.diagnosis));
      }),
    );
  }

  function report(): ReturnType<typeof summarize> & { settled: boolean } {
    const summary = summarize(targets, verdicts);
    const total = targets.length;
    options.onProgress?.({ done: total - summary.pending.length, total, detail: summary.reason ?? '' });
    return { ...summary, settled: hasEnded(summary) };
  }

  return withTimeout(options.timeoutMs, options.signal, async (signal) => {
    let diagnosedAt = performance.now();
    for (;;) {
      try {
        await readEach(reader, targets, record);
      } catch (error) {
        if (!(error instanceof TrueupError)) throw error;
        if (!isTransient(error) || signal.aborted) return { health: 'unknown', reason: error.message };
        await pause(signal);
        continue;
      }
      const isLast = signal.aborted || hasEnded(summarize(targets, verdicts));
      if (!options.signal?.aborted && (isLast || performance.now() - diagnosedAt > DIAGNOSIS_GAP_MS)) {
        await diagnoseUnhealthy();
        diagnosedAt = performance.now();
      }
      const { pending, settled, ...verdict } = report();
      if (settled || signal.aborted) return verdict;
      await watchTargets(reader, pending, signal, async (target, resource) => {
        await record(target, resource);
        return report().settled;
      });
    }
  });
}

/** Waits for the object with this uid to be deleted. False on timeout or abort. */
export async function awaitGone(reader: Reader, target: Target, uid: string, options: WaitOptions): Promise<boolean> {
  return withTimeout(options.timeoutMs, options.signal, async (signal) => {
    for (;;) {
      try {
        if ((await reader.get(target))?.metadata.uid !== uid) return true;
      } catch (error) {
        if (!isTransient(error)) throw error;
      }
      if (signal.aborted) return false;
      await watchTargets(reader, [target], signal, async (_, resource) => resource?.metadata.uid !== uid);
    }
  });
}
