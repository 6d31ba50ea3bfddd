import { type ApiType, hasStatus, type Reader, type Target } from '../../cluster/types.js';
import { INSTANCE_LABEL } from '../../model/marks.js';
import { groupBy } from '../../model/memo.js';
import { groupKind, keyOf, type Resource } from '../../model/resource.js';
import { inParallel } from '../parallel.js';

/** Up to this many objects of a kind are cheaper to ask for by name. */
const FEW = 3;
/** A request for one object costs about as much as this many more in a list. */
const LISTED_FOR_ONE_GET = 10;
/** Whole workloads are large, and each is dropped once it has been judged. */
const PAGE_SIZE = 100;

export function targetKey({ type, namespace, name }: Target): string {
  return keyOf({ group: type.group, kind: type.kind, namespace: type.namespaced ? namespace : '', name });
}

export function keyAs(type: ApiType, { metadata }: Resource): string {
  return targetKey({ type, namespace: metadata.namespace ?? '', name: metadata.name });
}

export type Group = [Target, ...Target[]];

const groupsOf = (targets: Target[], key: (target: Target) => string): Group[] =>
  [...groupBy(targets, key).values()] as Group[];

export const byKind = (targets: Target[]): Group[] => groupsOf(targets, ({ type }) => groupKind(type));

export const byNamespace = (targets: Target[]): Group[] =>
  groupsOf(targets, ({ type, namespace }) => (type.namespaced ? namespace : ''));

type Visit = (target: Target, resource: Resource | undefined) => Promise<void>;

async function readKind(reader: Reader, targets: Group, visit: Visit, listed = 0): Promise<void> {
  const [{ type }] = targets;
  const left = new Map(targets.map((target) => [targetKey(target), target]));
  if (targets.length > Math.max(FEW, listed / LISTED_FOR_ONE_GET)) {
    const namespaces = byNamespace(targets);
    const namespace = type.namespaced && namespaces.length === 1 ? targets[0].namespace : undefined;
    try {
      for await (const { items } of reader.list(type, {
        namespace,
        labelSelector: INSTANCE_LABEL,
        pageSize: PAGE_SIZE,
      })) {
        for (const item of items) {
          const target = left.get(keyAs(type, item));
          if (target && left.delete(targetKey(target))) await visit(target, item);
        }
      }
    } catch (error) {
      if (!hasStatus(error, 403, 404)) throw error;
      if (namespaces.length > 1) {
        await Promise.all(namespaces.map((group) => readKind(reader, group, visit)));
        return;
      }
    }
  }
  await inParallel([...left.values()], async (target) => visit(target, await reader.get(target)));
}

/**
 * Visits each target's live object, or undefined, with one list a kind where that is allowed and cheaper.
 * `listed` is how many objects such a list is known to hold.
 */
export async function readEach(reader: Reader, targets: Target[], visit: Visit, listed?: number): Promise<void> {
  await Promise.all(byKind(targets).map((group) => readKind(reader, group, visit, listed)));
}
