import type { AppDefinition, AppRef } from '../../model/app.js';
import { FIELD_MANAGER, INSTANCE_LABEL, MARK } from '../../model/marks.js';
import { TrueupError } from '../../model/problem.js';
import { type Identity, keyOf, type Metadata } from '../../model/resource.js';
import { type Owner, owningTool } from './tools.js';
import type { Ownership, PlanInput } from './types.js';

/** The app that asks whether an object is its own. */
export type Claimant = Pick<PlanInput, 'location' | 'inventory'> & { app: AppDefinition };

export function namesOf(app: Pick<AppDefinition, 'name' | 'policy'>): string[] {
  return [app.name, ...app.policy.previousNames];
}

// Controllers copy marks to what they make; only a write of ours leaves our field manager.
function writtenByUs({ managedFields }: Metadata): boolean {
  return managedFields?.some(({ manager }) => manager === FIELD_MANAGER) ?? false;
}

/** The app of this instance that the marks name. */
export function markedApp(
  { location }: Pick<PlanInput, 'location'>,
  { labels, annotations }: Metadata,
): string | undefined {
  return labels?.[INSTANCE_LABEL] === location.instance ? annotations?.[MARK.app] : undefined;
}

/** Proof enough to delete: the inventory lists it, the marks agree, and it is the object that we wrote. */
export function provablyOurs(claimant: Claimant, id: Identity, live: Metadata): boolean {
  const entry = claimant.inventory.entries.get(keyOf(id));
  return (
    !!entry &&
    namesOf(claimant.app).includes(markedApp(claimant, live) ?? '') &&
    (entry.uid === live.uid || writtenByUs(live))
  );
}

/** Inventories decide, since anyone who can edit an object can forge its marks. */
async function owningApp(
  claimant: Claimant,
  ownership: Ownership,
  id: Identity,
  live: Metadata,
): Promise<(Owner & { ref: AppRef; handsOver?: boolean }) | undefined> {
  const { cluster } = claimant.app;
  const instance = live.labels?.[INSTANCE_LABEL];
  if (instance && instance !== claimant.location.instance && writtenByUs(live)) {
    const name = live.annotations?.[MARK.app] ?? '';
    return {
      ref: { name, cluster },
      title: `app "${name}" of the trueup instance "${instance}"`,
      grants: [`instance:${instance}`],
    };
  }
  if (provablyOurs(claimant, id, live)) return undefined;
  const marked = markedApp(claimant, live);
  const named = marked && !namesOf(claimant.app).includes(marked) ? marked : undefined;
  const holders = await ownership.holders(keyOf(id), named);
  const holder = holders.find(({ app }) => app === named) ?? holders.find(({ entry }) => entry.uid === live.uid);
  // Its inventory may be lost, or in another state namespace.
  const app = holder?.app ?? (named && writtenByUs(live) && !(await ownership.hasInventory(named)) ? named : undefined);
  if (!app) return undefined;
  const why = await ownership.withholds(app, keyOf(id));
  return {
    ref: { name: app, cluster },
    title: `app "${app}"${why ? `, ${why}` : ''}`,
    grants: [`app:${app}`],
    handsOver: !why,
  };
}

export interface Claim {
  /** It is this app's already. */
  ours: boolean;
  /** From whom it is taken. */
  note?: string;
  /** Set when that is an app. */
  takenFrom?: AppRef;
  /** Another tool's marks must go. */
  stripMarks: boolean;
}

/** Throws when the object belongs to someone else. `declared` is its metadata in git. */
export async function claim(
  claimant: Claimant,
  ownership: Ownership,
  id: Identity,
  live: Metadata,
  declared?: Metadata,
): Promise<Claim> {
  const tool = owningTool(live, id, declared);
  const app = await owningApp(claimant, ownership, id, live);
  for (const owner of [app?.handsOver ? undefined : app, tool]) {
    if (!owner || owner.grants.some((grant) => claimant.app.policy.takeOver.includes(grant))) continue;
    const [grant] = owner.grants;
    throw new TrueupError(
      'owned-elsewhere',
      `it belongs to ${owner.title}. To take it, add "${grant}" to take_over or pass --take-over ${grant}`,
      undefined,
      owner === app ? [app.ref] : undefined,
    );
  }
  const from = tool ?? app;
  const listed = claimant.inventory.entries.get(keyOf(id))?.uid === live.uid;
  return {
    ours: !from && (listed || provablyOurs(claimant, id, live)),
    note: from && `${app?.handsOver && !tool ? 'Handed over by' : 'Taken over from'} ${from.title}.`,
    takenFrom: tool ? undefined : app?.ref,
    stripMarks: tool !== undefined,
  };
}
