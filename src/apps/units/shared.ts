// Flux lets several units apply one object, and trueup gives each object one owner. Where they all ask for the same, the first applies it.
import type { LeftObject } from '../../model/app.js';
import { CLUSTER_SCOPED } from '../../model/cluster-scoped.js';
import { groupBy, remember } from '../../model/memo.js';
import { groupKind, type Identity, identityFrom, keyOf } from '../../model/resource.js';
import { errorsOf, type Graph, type Member } from './graph.js';
import { syncOrder } from './order.js';

/** By a unit's id: the objects that it leaves to another unit, by their keys as it wrote them, each with that unit. */
export type SharedObjects = ReadonlyMap<string, ReadonlyMap<string, Member>>;

interface Claim {
  member: Member;
  /** As the unit wrote it, which may be without a namespace. */
  key: string;
}

function identityIn({ member: { unit }, key }: Claim): Identity {
  const id = identityFrom(key);
  return { ...id, namespace: CLUSTER_SCOPED.includes(groupKind(id)) ? '' : id.namespace || (unit?.namespace ?? '') };
}

function targetOf(claim: Claim): string {
  return `${claim.member.cluster} ${keyOf(identityIn(claim))}`;
}

export function objectsLeftBy(member: Member, shared: SharedObjects): LeftObject[] | undefined {
  const owners = shared.get(member.id);
  if (!owners) return undefined;
  return [...owners].map(([key, { name, cluster }]) => ({ id: identityIn({ member, key }), owner: { name, cluster } }));
}

async function versionOf({ member, key }: Claim): Promise<string | undefined> {
  const { digests, wholeDigests } = member.reading?.contents ?? {};
  const digest = digests?.[key] ?? (await wholeDigests?.())?.[key];
  // Another account may lack the right to apply it, or be a tenant's.
  return digest ? `${digest} ${member.unit?.policy.serviceAccount ?? ''}` : undefined;
}

async function areAlike(claims: Claim[]): Promise<boolean> {
  const versions = await Promise.all(claims.map((claim) => versionOf(claim).catch(() => undefined)));
  return versions.every((version) => version !== undefined && version === versions[0]);
}

/** Copies that differ stay with their units, which then report the conflict. */
export async function sharedObjectsIn(graph: Graph): Promise<SharedObjects> {
  const claims = [...graph.members.values()]
    .filter((member) => !member.isReplaced && errorsOf(member).length === 0)
    .flatMap((member) => Object.keys(member.reading?.contents?.digests ?? {}).map((key) => ({ member, key })));
  const groups = [...groupBy(claims, targetOf).values()].filter((group) => group.length > 1);
  const isSuspended = ({ unit }: Member): number => Number(!!unit?.policy.suspendedBy);
  const order = groups.length > 0 ? syncOrder(graph).sort((a, b) => isSuspended(a) - isSuspended(b)) : [];
  const shared = new Map<string, Map<string, Member>>();
  for (const group of groups) {
    const [first, ...others] = group.toSorted((a, b) => order.indexOf(a.member) - order.indexOf(b.member));
    if (!first || !(await areAlike(group))) continue;
    for (const { member, key } of others) remember(shared, member.id, () => new Map()).set(key, first.member);
  }
  return shared;
}
