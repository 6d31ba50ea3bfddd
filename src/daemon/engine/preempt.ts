import { setTimeout as sleep } from 'node:timers/promises';
import type { AppSource } from '../../model/app.js';
import { numberAt, stringAt } from '../../model/json.js';
import { groupKind, type Resource } from '../../model/resource.js';
import { targetOf } from '../../reconcile/index.js';
import type { Session } from '../../sync/session.js';
import { knownMembers } from '../live-objects.js';
import type { RunningSync } from '../queue/work-queue.js';
import type { Services } from './services.js';

const POLL_MS = 1000;

/** Differs between two commits when the later one changes the app. */
async function inputOf(app: AppSource): Promise<string | undefined> {
  const resolved = await app.resolve({}).catch(() => undefined);
  return resolved?.inputKey ?? resolved?.revision;
}

function isRunning(live: Resource | undefined): boolean {
  if (live?.kind === 'Pod') return stringAt(live, 'status', 'phase') === 'Running';
  // `active` also counts a pod that cannot be scheduled or pulled, so it serves only on old servers without `ready`.
  return (numberAt(live, 'status', 'ready') ?? numberAt(live, 'status', 'active') ?? 0) > 0;
}

async function hasRunningHook(session: Session, app: AppSource): Promise<boolean> {
  const members = [...(await knownMembers(session, app)).values()];
  const hooks = members.filter((member) => member.hook && ['Job.batch', 'Pod'].includes(groupKind(member)));
  const client = await session.clientFor(app);
  return (await Promise.all(hooks.map((hook) => client.get(targetOf(hook))))).some(isRunning);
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
    while (!sync.isFinished()) {
      const noHookRuns = isWaiting() && !(await hasRunningHook(session, current).catch(() => true));
      if (noHookRuns && isWaiting()) return queue.supersede(current);
      await sleep(POLL_MS, undefined, { signal: stopping });
    }
  }
}
