import type { AppDefinition } from '../model/app.js';
import { remember } from '../model/memo.js';
import type { Problem } from '../model/problem.js';
import { describe } from '../model/resource.js';
import { contestWith } from '../reconcile/plan/object.js';
import { keysHeldIn, type Look } from './look.js';
import type { Neighbourhood } from './neighbourhood.js';
import type { Turn } from './turn.js';

/** The objects that more than one of these apps wants, with those apps. */
export async function contestsAmong(
  entrants: { turn: Turn; look: Look }[],
  neighbourhood: Neighbourhood,
): Promise<Map<string, string[]>> {
  if (entrants.length < 2 || entrants.every(({ look }) => !look.app)) return new Map();
  const wanted = new Map<string, string[]>();
  for (const { turn, look } of entrants) {
    // An app that was not rendered wants what it has.
    const keys = look.app ? await neighbourhood.keysWantedBy(look.app) : keysHeldIn(look.inventory);
    for (const key of keys) remember(wanted, key, (): string[] => []).push(turn.source.name);
  }
  return new Map([...wanted].filter(([, apps]) => apps.length > 1));
}

/** Tells an app that was not planned of its objects that others want. */
export function contestWarnings(
  { name }: AppDefinition,
  { inventory }: Look,
  contests: Map<string, string[]>,
): Problem[] {
  return [...contests].flatMap(([key, apps]) => {
    const member = apps.includes(name) && inventory.members.get(key);
    return member
      ? {
          code: 'contested',
          message: `${describe(member)}: ${contestWith(apps.filter((app) => app !== name))}`,
          source: member.source,
        }
      : [];
  });
}
