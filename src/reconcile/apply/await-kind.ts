import { setTimeout as sleep } from 'node:timers/promises';
import { TrueupError } from '../../model/problem.js';
import { changeOn, entryFor, targetFor } from '../plan/change.js';
import type { PlannedChange } from '../plan/types.js';
import type { ApplyDependencies } from './types.js';

const POLL_MS = 500;

/** Waits until something has made the CRD of a change, and gives the change with its true type and scope. */
export async function awaitKind(
  planned: PlannedChange,
  { client, signal }: Pick<ApplyDependencies, 'client' | 'signal'>,
  timeoutMs: number,
): Promise<PlannedChange> {
  const { item: guess, change } = planned;
  if (!guess?.unserved) return planned;
  const { apiVersion, kind } = guess.resource;
  const deadline = performance.now() + timeoutMs;
  for (;;) {
    const type = (await client.discover({ fresh: true })).find(apiVersion, kind);
    if (type) {
      const scoped = type.namespaced ? guess.unserved.namespaced : guess.unserved.clusterScoped;
      if ('code' in scoped) throw new TrueupError(scoped.code, scoped.message);
      const item = { ...scoped, type };
      const entry = entryFor(item);
      const { namespace } = changeOn(entry, change.action);
      return { ...planned, item, entry, key: item.key, target: targetFor(item), change: { ...change, namespace } };
    }
    if (signal?.aborted || performance.now() >= deadline)
      throw new TrueupError(
        'unknown-kind',
        `the cluster still has no kind ${kind} in ${apiVersion}: nothing made its CRD in time`,
      );
    await sleep(POLL_MS);
  }
}
