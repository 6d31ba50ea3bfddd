import { hasStatus, type Reader } from '../../cluster/types.js';
import { INSTANCE_LABEL } from '../../model/marks.js';
import { groupBy, remember } from '../../model/memo.js';
import { keyOf } from '../../model/resource.js';
import { inParallel } from '../parallel.js';
import { type MetadataLister, namespacedName, type ObservedMetadata, observeMetadata } from './metadata.js';
import { type ObjectAddress, targetOf } from './target.js';

/** What the observer reads of an inventory's entry. */
type Entry = ObjectAddress & { sharedAs?: string; unmarked?: true; hook?: true };

/** Live metadata by `keyOf`. A missing entry could not be read, which does not prove that the object is gone. */
export type Observation = ReadonlyMap<string, ObservedMetadata>;

export type Observer = (entries: readonly Entry[]) => Promise<Observation>;

type Listed = ReadonlyMap<string, ObservedMetadata> | 'forbidden';

type Group = [Entry, ...Entry[]];

/** Entries with the same key share one list request. Shared objects lack our label, so they need a list without it. */
function listKey({ group, plural, sharedAs, unmarked }: Entry): string {
  return `${group}/${plural}/${!sharedAs && !unmarked}`;
}

/** Serves one pass: each kind is listed once, whatever the number of apps, or with `byNamespace` once in each. */
export function createObserver(
  reader: Reader,
  listMetadata: MetadataLister,
  instance: string,
  { byNamespace = false } = {},
): Observer {
  const lists = new Map<string, Promise<Listed>>();

  function list(sample: Entry, namespace: string): Promise<Listed> {
    return remember(lists, `${listKey(sample)}/${namespace}`, async () => {
      const labelSelector = sample.sharedAs || sample.unmarked ? undefined : `${INSTANCE_LABEL}=${instance}`;
      try {
        return await listMetadata(targetOf(sample).type, { namespace, labelSelector });
      } catch (error) {
        if (hasStatus(error, 403, 405)) return 'forbidden';
        // The kind was removed, or its API is down. The planner finds out which.
        if (hasStatus(error, 404, 500, 503)) return new Map();
        throw error;
      }
    });
  }

  async function byName(entries: Entry[]): Promise<ReadonlyMap<string, ObservedMetadata>> {
    const found = new Map<string, ObservedMetadata>();
    await inParallel(entries, async (entry) => {
      const target = targetOf(entry);
      const live = await reader.get(target).catch(() => undefined);
      if (live) found.set(namespacedName(entry), observeMetadata(target.type, live.metadata));
    });
    return found;
  }

  return async (entries) => {
    const seen = new Map<string, ObservedMetadata>();
    const take = (entry: Entry, listed: ReadonlyMap<string, ObservedMetadata>): void => {
      const metadata = listed.get(namespacedName(entry));
      if (metadata) seen.set(keyOf(entry), metadata);
    };
    const kinds = [
      ...groupBy(
        entries.filter((entry) => !entry.hook),
        listKey,
      ).values(),
    ] as Group[];
    // Thousands of apps may be waiting here at once, so each holds as little as it can.
    const clusterWide = await Promise.all(
      kinds.map(([first]) => (byNamespace && first.namespace ? undefined : list(first, ''))),
    );
    const remaining: Entry[] = [];
    for (const [index, listed] of clusterWide.entries()) {
      for (const entry of kinds[index] ?? []) {
        if (!listed || listed === 'forbidden') remaining.push(entry);
        else take(entry, listed);
      }
    }
    const groups = groupBy(remaining, (entry) => `${listKey(entry)}/${entry.namespace}`);
    await inParallel([...groups.values()] as Group[], async (group) => {
      const listed = await list(group[0], group[0].namespace);
      const found = listed === 'forbidden' ? await byName(group) : listed;
      for (const entry of group) take(entry, found);
    });
    return seen;
  };
}
