import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { hasStatus, type Query, type Reader, type Target, type WatchEvent } from '../../cluster/types.js';
import { TrueupError } from '../../model/problem.js';
import { byKind, byNamespace, type Group, keyAs, targetKey } from './read.js';

/** Past this many namespaces, a kind gets one cluster-wide watch. */
const MOST_WATCHES = 8;
const POLL_MS = 1000;

export async function pause(signal: AbortSignal): Promise<void> {
  await sleep(POLL_MS, undefined, { signal }).catch(() => {});
}

/** Runs `work` with a signal that fires after `ms`, on `outer`, or when `work` calls `stop`. */
export async function within<T>(
  ms: number,
  outer: AbortSignal | undefined,
  work: (signal: AbortSignal, stop: () => void) => Promise<T>,
): Promise<T> {
  const controller = new AbortController();
  const stop = (): void => controller.abort();
  const timer = setTimeout(stop, Math.min(ms, 2 ** 31 - 1));
  if (outer?.aborted) stop();
  outer?.addEventListener('abort', stop);
  setMaxListeners(0, controller.signal);
  try {
    return await work(controller.signal, stop);
  } finally {
    clearTimeout(timer);
    outer?.removeEventListener('abort', stop);
    stop();
  }
}

function scopesOf(targets: Group): Query[] {
  const namespaces = byNamespace(targets);
  if (namespaces.length > MOST_WATCHES) return [{}];
  return namespaces.map(([{ type, namespace, name }, ...others]) => ({
    namespace: type.namespaced ? namespace : undefined,
    fieldSelector: others.length === 0 ? `metadata.name=${name.replace(/[\\,=]/g, '\\$&')}` : undefined,
  }));
}

/** Whether trying again later could help. */
export function isPassing(error: unknown): error is TrueupError {
  return error instanceof TrueupError && !hasStatus(error, 401, 403);
}

/**
 * Watches the targets until `onEvent` says enough, `ms` pass or a watch breaks. The caller then reads them again,
 * so where watching is forbidden this comes down to polling.
 */
export async function follow(
  reader: Reader,
  targets: Target[],
  { ms, signal: outer }: { ms: number; signal: AbortSignal },
  onEvent: (target: Target, event: WatchEvent) => Promise<boolean>,
): Promise<void> {
  const wanted = new Map(targets.map((target) => [targetKey(target), target]));
  await within(ms, outer, async (signal, stop) => {
    const watches = byKind(targets).flatMap((group) =>
      scopesOf(group).map(async (scope) => {
        const [{ type }] = group;
        try {
          // "0" starts with the state in the server's cache, so it is never too old. Asking for the very latest
          // times out on a quiet kind where etcd cannot report its progress.
          for await (const event of reader.watch(type, { ...scope, resourceVersion: '0', signal })) {
            const target = event.type === 'BOOKMARK' ? undefined : wanted.get(keyAs(type, event.object));
            if (target && (await onEvent(target, event))) stop();
          }
        } catch (error) {
          if (!(error instanceof TrueupError) && !signal.aborted) throw error;
        }
        await pause(signal);
        stop();
      }),
    );
    await Promise.all(watches);
  });
}
