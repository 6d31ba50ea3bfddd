import { setTimeout as sleep } from 'node:timers/promises';
import type { AppDefinition } from '../model/app.js';
import { remember } from '../model/memo.js';
import type { Problem } from '../model/problem.js';
import { describe, identityFrom } from '../model/resource.js';
import { contestWith } from '../reconcile/index.js';
import { keysHeldIn, type Look } from './look.js';
import type { OwnershipIndex } from './neighbourhood.js';
import type { Turn } from './turn.js';

export interface Entrant {
  turn: Turn;
  look: Look;
}

/** The keys of the objects that more than one app wants, with those apps. */
export type Contests = ReadonlyMap<string, string[]>;

async function arrivals(looks: Promise<Entrant>[], patienceMs: number | undefined): Promise<Entrant[]> {
  const arrived: Entrant[] = [];
  const all = Promise.allSettled(looks.map(async (look) => arrived.push(await look)));
  await (patienceMs === undefined ? all : Promise.race([all, sleep(patienceMs, undefined, { ref: false })]));
  return arrived.toSorted((a, b) => (a.turn.source.name < b.turn.source.name ? -1 : 1));
}

/** A cluster's apps are all rendered before any is planned, so that two that want one object are both told. */
export async function contestsAmong(
  looks: Promise<Entrant>[],
  neighbourhood: OwnershipIndex,
  patienceMs?: number,
): Promise<Contests> {
  const entrants = await arrivals(looks, patienceMs);
  const contests = new Map<string, string[]>();
  if (entrants.length < 2 || entrants.every(({ look }) => !look.app)) return contests;
  const wanted = new Map<string, AppDefinition[]>();
  for (const { turn, look } of entrants) {
    const keys = look.app ? await neighbourhood.keysWantedBy(look.app) : keysHeldIn(look.inventory);
    for (const key of keys) remember(wanted, key, (): AppDefinition[] => []).push(turn.source);
  }
  for (const [key, apps] of wanted) {
    const able = apps.length > 1 ? await neighbourhood.ableToHave(apps, identityFrom(key)) : [];
    if (able.length > 1)
      contests.set(
        key,
        able.map(({ name }) => name),
      );
  }
  return contests;
}

/** Tells an app that was not planned of its objects that others want. */
export function contestWarnings({ name }: AppDefinition, { inventory }: Look, contests: Contests): Problem[] {
  return [...contests].flatMap(([key, apps]) => {
    const member = apps.includes(name) && inventory.members.get(key);
    if (!member) return [];
    const message = `${describe(member)}: ${contestWith(apps.filter((app) => app !== name))}`;
    return { code: 'contested', message, source: member.source };
  });
}
