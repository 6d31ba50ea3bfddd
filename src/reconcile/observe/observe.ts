import { type ApiType, hasStatus, type Reader } from '../../cluster/types.js';
import { INSTANCE_LABEL } from '../../model/marks.js';
import { groupBy, remember } from '../../model/memo.js';
import { keyOf } from '../../model/resource.js';
import { type Member, targetOf } from '../inventory/member.js';
import { inParallel } from '../parallel.js';
import { type Sighting, type Spotter, sight, spotKey } from './sighting.js';

/** Sightings by identity key. A member that is missing here could not be seen, which does not prove it gone. */
export type Observation = ReadonlyMap<string, Sighting>;

export type Observer = (members: readonly Member[]) => Promise<Observation>;

type Listed = ReadonlyMap<string, Sighting> | 'forbidden';

/** Serves one pass: each kind is listed once, whatever the number of apps. */
export function createObserver(reader: Reader, spot: Spotter, instance: string): Observer {
  const lists = new Map<string, Promise<Listed>>();

  function list(type: ApiType, namespace: string, labelled: boolean): Promise<Listed> {
    return remember(lists, `${type.group}/${type.plural}/${namespace}/${labelled}`, async () => {
      try {
        return await spot(type, { namespace, labelSelector: labelled ? `${INSTANCE_LABEL}=${instance}` : undefined });
      } catch (error) {
        if (hasStatus(error, 403, 405)) return 'forbidden';
        // A kind that went, or whose API is down. The planner finds out which.
        if (hasStatus(error, 404, 500, 503)) return new Map();
        throw error;
      }
    });
  }

  async function byName(members: Member[]): Promise<ReadonlyMap<string, Sighting>> {
    const found = new Map<string, Sighting>();
    await inParallel(members, async (member) => {
      const target = targetOf(member);
      const live = await reader.get(target).catch(() => undefined);
      if (live) found.set(spotKey(member), sight(target.type, live.metadata));
    });
    return found;
  }

  return async (members) => {
    const seen = new Map<string, Sighting>();
    const groups = groupBy(
      members.filter((member) => !member.hook),
      (member) => `${member.group}/${member.kind}/${member.namespace}/${!member.sharedAs}`,
    );
    await inParallel([...groups.values()], async (group) => {
      const first = group[0] as Member;
      const { type, namespace } = targetOf(first);
      let listed = await list(type, '', !first.sharedAs);
      if (listed === 'forbidden' && namespace) listed = await list(type, namespace, !first.sharedAs);
      if (listed === 'forbidden') listed = await byName(group);
      for (const member of group) {
        const sighting = listed.get(spotKey(member));
        if (sighting) seen.set(keyOf(member), sighting);
      }
    });
    return seen;
  };
}
