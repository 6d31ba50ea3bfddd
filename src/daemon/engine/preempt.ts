import { setTimeout as sleep } from 'node:timers/promises';
import type { AppSource } from '../../model/app.js';
import { hasRunningHook } from '../../sync/stages/give-way.js';
import { knownMembers } from '../live-objects.js';
import type { RunningSync } from '../queue/work-queue.js';
import type { Services } from './services.js';

const POLL_MS = 1000;

/** Differs between two commits when the later one changes the app. */
async function inputOf(app: AppSource): Promise<string | undefined> {
  const resolved = await app.resolve({}).catch(() => undefined);
  return resolved?.inputKey ?? resolved?.revision;
}

/**
 * Ends the wait of a running sync when a new commit changes its app. It holds off while a hook is running: the hook
 * may be a migration, and the next sync would delete it.
 */
export class Preemptor {
  private readonly outdated = new WeakSet<RunningSync>();

  constructor(private readonly services: Pick<Services, 'session' | 'queue' | 'stopping'>) {}

  async preemptIfChanged(current: AppSource, next: AppSource): Promise<void> {
    const { session, queue, stopping } = this.services;
    const sync = queue.runningSync(current);
    const [before, after] = await Promise.all([inputOf(current), inputOf(next)]);
    if (!sync || this.outdated.has(sync) || !after || before === after) return;
    this.outdated.add(sync);
    const isWaiting = (): boolean => !sync.isFinished() && queue.get(current).running?.phase === 'waiting';
    const isHookRunning = async (): Promise<boolean> =>
      hasRunningHook(session, current, [...(await knownMembers(session, current)).values()]);
    while (!sync.isFinished()) {
      const noHookRuns = isWaiting() && !(await isHookRunning().catch(() => true));
      if (noHookRuns && isWaiting()) return queue.supersede(current);
      await sleep(POLL_MS, undefined, { signal: stopping });
    }
  }
}
