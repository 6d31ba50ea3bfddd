import { type AppRef, appKey, type Dependency } from '../../model/app.js';
import { remember } from '../../model/memo.js';
import { type Graph, idOf, type Member } from './graph.js';
import type { UnitGraph } from './types.js';

function declaredBy(member: Member, graph: Graph): Dependency[] {
  const units: UnitGraph = {
    find: (name) => graph.members.get(idOf(member.definition?.cluster ?? member.cluster, name)),
    childrenOf: (unit) => (unit as Member).children,
  };
  return member.unit?.after?.(units, member) ?? [];
}

/**
 * What each unit goes after, by id. A preview plans a unit on top of those, and so knows the namespaces and CRDs that
 * they make. A mere order is dropped where it would close a circle, the weakest reason first.
 */
export function dependenciesIn(
  graph: Graph,
  shared?: ReadonlyMap<string, ReadonlyMap<string, Member>>,
): Map<string, Dependency[]> {
  const members = [...graph.members.values()];
  const after = new Map(members.map((member) => [appKey(member), [] as Dependency[]]));
  const leadsTo = (from: AppRef, goal: AppRef): boolean => {
    const seen = new Set([appKey(from)]);
    for (const key of seen) for (const next of after.get(key) ?? []) seen.add(appKey(next));
    return seen.has(appKey(goal));
  };
  const order = (earlierThan: (member: Member) => AppRef[]): void => {
    for (const member of members) {
      const own = after.get(appKey(member)) ?? [];
      for (const { name, cluster } of earlierThan(member)) {
        const isKnown = own.some((each) => each.name === name && each.cluster === cluster);
        if (!isKnown && !leadsTo({ name, cluster }, member)) own.push({ name, cluster, needs: 'order' });
      }
    }
  };
  const makers = new Map<string, Member[]>();
  for (const member of members.filter(({ isReplaced }) => !isReplaced))
    for (const made of member.reading?.contents?.makes ?? [])
      remember(makers, `${member.cluster} ${made}`, () => []).push(member);

  const declared = new Map(members.map((member) => [member, declaredBy(member, graph)]));
  for (const [member, all] of declared)
    after.get(appKey(member))?.push(...all.filter(({ needs }) => needs !== 'order'));
  order(({ reading, unit, cluster }) => {
    const { uses = [], makes = [] } = reading?.contents ?? {};
    const lacks = [...uses, unit?.namespace ?? ''].filter((used) => !makes.includes(used));
    return lacks.flatMap((used) => makers.get(`${cluster} ${used}`) ?? []);
  });
  order(({ reading }) => [...(reading?.makers ?? [])].flatMap((id) => graph.members.get(id) ?? []));
  order((member) => declared.get(member) ?? []);
  // A parent that waits for its objects' health may need its children for that. It may also make a child's account.
  order(({ parent, unit }) => (parent && (!parent.unit?.policy.wait || unit?.policy.serviceAccount) ? [parent] : []));
  order(({ id }) => [...new Set(shared?.get(id)?.values())]);
  return new Map(members.map((member) => [member.id, after.get(appKey(member)) ?? []]));
}

/** The units, each after all that it goes after. */
export function syncOrder(graph: Graph): Member[] {
  const after = dependenciesIn(graph);
  const unvisited = new Map([...graph.members.values()].map((member) => [appKey(member), member]));
  const ordered: Member[] = [];
  const visit = (app: AppRef): void => {
    const member = unvisited.get(appKey(app));
    if (!member) return;
    unvisited.delete(appKey(app));
    for (const earlier of after.get(member.id) ?? []) visit(earlier);
    ordered.push(member);
  };
  for (const member of graph.members.values()) visit(member);
  return ordered;
}
