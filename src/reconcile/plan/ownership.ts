import type { AppDefinition } from '../../model/app.js';
import { FIELD_MANAGER, INSTANCE_LABEL, MARK } from '../../model/marks.js';
import { TrueupError } from '../../model/problem.js';
import { type Identity, keyOf, type Metadata } from '../../model/resource.js';
import { type Owner, owningTool } from './tools.js';
import type { Context } from './types.js';

type Owning = Pick<Context, 'place' | 'inventory' | 'neighbours'> & { app: AppDefinition };

export function namesOf(app: Pick<AppDefinition, 'name' | 'policy'>): string[] {
  return [app.name, ...app.policy.previousNames];
}

// Controllers copy marks to what they make; only a write of ours leaves our field manager.
function writtenByUs({ managedFields }: Metadata): boolean {
  return managedFields?.some(({ manager }) => manager === FIELD_MANAGER) ?? false;
}

/** The app of this instance that the marks name. */
export function markedApp({ place }: Pick<Context, 'place'>, { labels, annotations }: Metadata): string | undefined {
  return labels?.[INSTANCE_LABEL] === place.instance ? annotations?.[MARK.app] : undefined;
}

/** Proof enough to delete: the inventory lists it, the marks agree, and it is the object that we wrote. */
export function provablyOurs(context: Owning, id: Identity, live: Metadata): boolean {
  const member = context.inventory.members.get(keyOf(id));
  return (
    !!member &&
    namesOf(context.app).includes(markedApp(context, live) ?? '') &&
    (member.uid === live.uid || writtenByUs(live))
  );
}

/** Inventories decide, since anyone who can edit an object can forge its marks. */
async function owningApp(
  context: Owning,
  id: Identity,
  live: Metadata,
): Promise<(Owner & { handsOver?: boolean }) | undefined> {
  const instance = live.labels?.[INSTANCE_LABEL];
  if (instance && instance !== context.place.instance && writtenByUs(live)) {
    return {
      title: `app "${live.annotations?.[MARK.app]}" of the trueup instance "${instance}"`,
      grants: [`instance:${instance}`],
    };
  }
  if (provablyOurs(context, id, live)) return undefined;
  const { neighbours } = context;
  const marked = markedApp(context, live);
  const named = marked && !namesOf(context.app).includes(marked) ? marked : undefined;
  const holders = await neighbours.holders(keyOf(id), named);
  const holder = holders.find(({ app }) => app === named) ?? holders.find(({ member }) => member.uid === live.uid);
  // Its inventory may be lost, or in another state namespace.
  const app =
    holder?.app ?? (named && writtenByUs(live) && !(await neighbours.hasInventory(named)) ? named : undefined);
  if (!app) return undefined;
  const why = await neighbours.withholds(app, keyOf(id));
  return { title: `app "${app}"${why ? `, ${why}` : ''}`, grants: [`app:${app}`], handsOver: !why };
}

export interface Claim {
  /** It is this app's already. */
  ours: boolean;
  /** From whom it is taken. */
  note?: string;
  /** Another tool's marks must go. */
  stripMarks: boolean;
}

/** Throws when the object belongs to someone else. `declared` is its metadata in git. */
export async function claim(context: Owning, id: Identity, live: Metadata, declared?: Metadata): Promise<Claim> {
  const tool = owningTool(live, id, declared);
  const app = await owningApp(context, id, live);
  for (const owner of [app?.handsOver ? undefined : app, tool]) {
    if (!owner || owner.grants.some((grant) => context.app.policy.takeOver.includes(grant))) continue;
    const [grant] = owner.grants;
    throw new TrueupError(
      'owned-elsewhere',
      `it belongs to ${owner.title}. To take it, add "${grant}" to take_over or pass --take-over ${grant}`,
    );
  }
  const from = tool ?? app;
  const listed = context.inventory.members.get(keyOf(id))?.uid === live.uid;
  return {
    ours: !from && (listed || provablyOurs(context, id, live)),
    note: from && `${app?.handsOver && !tool ? 'Handed over by' : 'Taken over from'} ${from.title}.`,
    stripMarks: tool !== undefined,
  };
}
