// For the actions that push no commit: a token that ties the real run to the dry run that someone has read.
import { digest } from '../manifest/json.js';
import type { AppRef } from '../model/app.js';
import type { Hold } from '../model/outcome.js';
import { TrueupError } from '../model/problem.js';
import { holdsOn } from '../reconcile/index.js';
import { readHolds } from '../sync/holds.js';
import type { Session } from '../sync/session.js';
import type { HoldChange } from './holds.js';

/** What people have done to an app so far. Every action changes it, so a token that covers it can be used only once. */
export interface Standing {
  holds: Hold[];
  lastAction?: string;
}

export async function readStanding(session: Session, { name, cluster }: AppRef): Promise<Standing> {
  const { store } = await session.connection(cluster);
  const [holds, inventory] = await Promise.all([readHolds(session, cluster), store.fetch(name)]);
  return { holds: holdsOn(holds, [name]), lastAction: inventory?.actions[0]?.id };
}

export function planToken(...covered: unknown[]): string {
  return digest(JSON.stringify(covered)).slice(0, 12);
}

export function planMoved(): TrueupError {
  return new TrueupError('plan-moved', 'the plan no longer holds, so nothing was done: git or the cluster has changed');
}

/** The holds are written conditionally, so of two requests with the same token only one gets through. */
export function unlessMoved(app: string, seen: Standing | undefined, change: HoldChange): HoldChange {
  const same = (a: Hold[], b: Hold[]): boolean =>
    JSON.stringify(holdsOn(a, [app])) === JSON.stringify(holdsOn(b, [app]));
  return (holds) => {
    const changed = change(holds);
    // With nothing left to change, our own write may have landed and only its answer been lost.
    if (seen && !same(holds, seen.holds) && !same(holds, changed)) throw planMoved();
    return changed;
  };
}
