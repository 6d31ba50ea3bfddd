import { setTimeout as sleep } from 'node:timers/promises';
import type { ApiType } from '../../cluster/types.js';
import type { Change } from '../../model/outcome.js';
import { TrueupError } from '../../model/problem.js';
import { entryFor, targetFor } from '../plan/change.js';
import type { PlannedChange } from '../plan/types.js';
import type { ApplyDependencies } from './types.js';

const POLL_MS = 500;

/** Waits until something has made the CRD for a kind. */
export async function awaitKind(
  { apiVersion, kind }: Pick<Change, 'apiVersion' | 'kind'>,
  { client, signal }: Pick<ApplyDependencies, 'client' | 'signal'>,
  timeoutMs: number,
): Promise<ApiType> {
  const deadline = performance.now() + timeoutMs;
  for (;;) {
    const type = (await client.discover({ fresh: true })).find(apiVersion, kind);
    if (type) return type;
    if (signal?.aborted || performance.now() >= deadline) {
      const message = `the cluster still has no kind ${kind} in ${apiVersion}: nothing made its CRD in time`;
      throw new TrueupError('unknown-kind', message);
    }
    await sleep(POLL_MS);
  }
}

/** The change with its true type and scope in place of the planner's guess. */
export function withType(planned: PlannedChange, type: ApiType): PlannedChange {
  const scoped = planned.item?.unserved?.[type.namespaced ? 'namespaced' : 'clusterScoped'];
  if (!scoped) return planned;
  if ('code' in scoped) throw new TrueupError(scoped.code, scoped.message);
  const item = { ...scoped, type };
  const change = { ...planned.change, namespace: item.id.namespace || undefined };
  return { ...planned, item, entry: entryFor(item), key: item.key, target: targetFor(item), change };
}
