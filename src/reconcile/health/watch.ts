import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { hasStatus, type Query, type Reader, type Target } from '../../cluster/types.js';
import { TrueupError } from '../../model/problem.js';
import type { Resource } from '../../model/resource.js';
import { byKind, byNamespace, type Group, keyAs, targetKey } from './read.js';

/** Past this many namespaces, a kind gets one cluster-wide watch. */
const MAX_WATCHES = 8;
const POLL_MS = 1000;
/** Every target is read again this often, since a watch can stall and healthy targets are not watched. */
const REREAD_MS = 30_000;

export async function pause(signal: AbortSignal): Promise<void> {
  await sleep(POLL_MS, undefined, { signal }).catch(() => {});
}

/** Runs `work` with a signal that fires after `ms`, on `outer`, or when `work` calls `stop`. */
export async function withTimeout<T>(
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

function scopesOf(targets: Group): [Query, Group][] {
  const namespaces = byNamespace(targets);
  if (namespaces.length > MAX_WATCHES) return [[{}, targets]];
  return namespaces.map((group) => {
    const [{ type, namespace, name }] = group;
    const fieldSelector = group.length === 1 ? `metadata.name=${name.replace(/[\\,=]/g, '\\$&')}` : undefined;
    return [{ namespace: type.namespaced ? namespace : undefined, fieldSelector }, group];
  });
}

/** Each target's present state and every later one, until the watch ends. Undefined: it does not exist. */
async function* statesOf(
  reader: Reader,
  scope: Query,
  targets: Group,
  signal: AbortSignal,
): AsyncIterable<[Target, Resource | undefined]> {
  const [{ type }] = targets;
  const wanted = new Map(targets.map((target) => [targetKey(target), target]));
  const missing = new Set(targets);
  // A watch could send the present state itself, but not on a server with an old etcd.
  let resourceVersion: string | undefined;
  for await (const page of reader.list(type, scope)) {
    resourceVersion = page.resourceVersion;
    for (const item of page.items) {
      const target = wanted.get(keyAs(type, item));
      if (target && missing.delete(target)) yield [target, item];
    }
  }
  for (const target of missing) yield [target, undefined];
  for await (const event of reader.watch(type, { ...scope, resourceVersion, signal })) {
    const target = event.type === 'BOOKMARK' ? undefined : wanted.get(keyAs(type, event.object));
    if (target) yield [target, event.object];
    if (target && event.type === 'DELETED') yield [target, undefined];
  }
}

/** Whether trying again later could help. */
export function isTransient(error: unknown): error is TrueupError {
  return error instanceof TrueupError && !hasStatus(error, 401, 403);
}

/**
 * Watches the targets until `onState` returns true or a watch breaks. The caller then reads them again,
 * so where watching is forbidden this comes down to polling.
 */
export async function watchTargets(
  reader: Reader,
  targets: Target[],
  outer: AbortSignal,
  onState: (target: Target, resource: Resource | undefined) => Promise<boolean>,
): Promise<void> {
  await withTimeout(REREAD_MS, outer, async (signal, stop) => {
    const watches = byKind(targets)
      .flatMap(scopesOf)
      .map(async ([scope, group]) => {
        try {
          for await (const [target, resource] of statesOf(reader, scope, group, signal)) {
            if (await onState(target, resource)) stop();
          }
        } catch (error) {
          if (!(error instanceof TrueupError) && !signal.aborted) throw error;
        }
        await pause(signal);
        stop();
      });
    await Promise.all(watches);
  });
}
