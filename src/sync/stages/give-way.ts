import { setTimeout as sleep } from 'node:timers/promises';
import type { Reader, Target } from '../../cluster/types.js';
import type { AppSource } from '../../model/app.js';
import { numberAt, stringAt } from '../../model/json.js';
import type { Problem } from '../../model/problem.js';
import { groupKind, type Resource } from '../../model/resource.js';
import { type InventoryEntry, type Lock, targetOf } from '../../reconcile/index.js';
import type { Session } from '../session.js';

export const PREEMPTED: Problem = { code: 'preempted', message: 'The sync gave way to a rollback' };

const POLL_MS = 250;
const HOOK_POLL_MS = 1000;

function isRunning(live: Resource | undefined): boolean {
  if (live?.kind === 'Pod') return stringAt(live, 'status', 'phase') === 'Running';
  // `active` also counts a pod that cannot be scheduled or pulled, so it serves only on old servers without `ready`.
  return (numberAt(live, 'status', 'ready') ?? numberAt(live, 'status', 'active') ?? 0) > 0;
}

/** Such a hook may be a migration, and the next sync would delete it. One that cannot be read counts as running. */
async function isAnyHookRunning(reader: Reader, hooks: Target[]): Promise<boolean> {
  const runs = hooks.filter(({ type }) => ['Job.batch', 'Pod'].includes(groupKind(type)));
  return Promise.all(runs.map((hook) => reader.get(hook))).then(
    (found) => found.some(isRunning),
    () => true,
  );
}

export async function hasRunningHook(session: Session, app: AppSource, members: InventoryEntry[]): Promise<boolean> {
  return isAnyHookRunning(await session.clientFor(app), members.filter(({ hook }) => hook).map(targetOf));
}

/** Calls `giveWay` if a rollback asks for the lock during a wait, once none of the awaited hooks is running. */
export async function givingWay<T>(
  wait: Promise<T>,
  { lock, reader, hooks }: { lock: Pick<Lock, 'isWanted'>; reader: Reader; hooks: Target[] },
  giveWay: () => void,
): Promise<T> {
  const over = new AbortController();
  const { signal } = over;
  const watch = async (): Promise<void> => {
    while (!lock.isWanted) await sleep(POLL_MS, undefined, { signal });
    while (await isAnyHookRunning(reader, hooks)) await sleep(HOOK_POLL_MS, undefined, { signal });
    if (!signal.aborted) giveWay();
  };
  // It rejects only when the wait is over.
  watch().catch(() => {});
  return wait.finally(() => over.abort());
}
