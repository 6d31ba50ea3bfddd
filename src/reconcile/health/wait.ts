import type { Reader, Target } from '../../cluster/types.js';
import { TrueupError } from '../../model/problem.js';
import type { Resource } from '../../model/resource.js';
import { assess, hasHealth } from './assess.js';
import { awaitingFirstReport } from './first-report.js';
import { follow, isPassing, pause, within } from './follow.js';
import { readEach, targetKey } from './read.js';
import { summarize } from './summary.js';
import { failed, type Verdict } from './verdict.js';

interface Patience {
  timeoutMs: number;
  signal?: AbortSignal;
}

interface WaitOptions extends Patience {
  judge?: typeof assess;
  onProgress?(progress: { done: number; total: number; detail: string }): void;
}

/**
 * Waits until one look finds every target healthy, or any has failed. On timeout or abort it says which object is
 * pending and why; `unknown` means that the cluster could not be read.
 */
export async function awaitHealthy(reader: Reader, all: Target[], options: WaitOptions): Promise<Verdict> {
  const targets = all.filter(({ type }) => hasHealth(type));
  const judge = awaitingFirstReport(reader, options.judge ?? assess);
  const verdicts = new Map<string, Verdict>();

  async function record(target: Target, resource: Resource | undefined): Promise<void> {
    const key = targetKey(target);
    // A TTL may delete a Job the moment that it ends.
    const ranToItsEnd = target.type.kind === 'Job' && verdicts.get(key)?.health === 'healthy';
    if (ranToItsEnd || verdicts.get(key)?.health === 'failed') return;
    verdicts.set(key, resource ? await judge(target.type, resource) : failed('it was deleted'));
  }

  function report(): ReturnType<typeof summarize> & { settled: boolean } {
    const summary = summarize(targets, verdicts);
    const total = targets.length;
    options.onProgress?.({ done: total - summary.pending.length, total, detail: summary.reason ?? '' });
    return { ...summary, settled: summary.health === 'healthy' || summary.health === 'failed' };
  }

  return within(options.timeoutMs, options.signal, async (signal) => {
    for (;;) {
      try {
        await readEach(reader, targets, record);
      } catch (error) {
        if (!(error instanceof TrueupError)) throw error;
        if (!isPassing(error) || signal.aborted) return { health: 'unknown', reason: error.message };
        await pause(signal);
        continue;
      }
      const { pending, settled, ...verdict } = report();
      if (settled || signal.aborted) return verdict;
      await follow(reader, pending, signal, async (target, resource) => {
        await record(target, resource);
        return report().settled;
      });
    }
  });
}

/** Whether the object with this uid went in time. */
export async function awaitGone(reader: Reader, target: Target, uid: string, options: Patience): Promise<boolean> {
  return within(options.timeoutMs, options.signal, async (signal) => {
    for (;;) {
      try {
        if ((await reader.get(target))?.metadata.uid !== uid) return true;
      } catch (error) {
        if (!isPassing(error)) throw error;
      }
      if (signal.aborted) return false;
      await follow(reader, [target], signal, async (_, resource) => resource?.metadata.uid !== uid);
    }
  });
}
