import type { Hold } from '../model/outcome.js';
import { TrueupError } from '../model/problem.js';
import { describe, type Identity, keyOf } from '../model/resource.js';
import { describeHold, holdsOn } from '../reconcile/index.js';
import { whoAmI } from '../sources/git/identity.js';
import { readHolds } from '../sync/holds.js';
import type { Session } from '../sync/session.js';
import type { Aim } from './proposal.js';

export type HoldChange = (holds: Hold[]) => Hold[];

export interface Terms {
  reason?: string;
  forMs?: number;
}

/** Who, why, and from when until when. */
export async function termsOf({ reason, forMs }: Terms): Promise<Hold> {
  const { name, email } = await whoAmI();
  const now = Date.now();
  const until = forMs === undefined ? undefined : new Date(now + forMs).toISOString();
  return { by: `${name} <${email}>`, reason, since: new Date(now).toISOString(), until };
}

/** Whether two holds are about the same thing: everything, one app, or one object. */
export function sameSubject(a: Pick<Hold, 'app' | 'object'>, b: Pick<Hold, 'app' | 'object'>): boolean {
  return a.app === b.app && (a.object && keyOf(a.object)) === (b.object && keyOf(b.object));
}

/** A change that a hold would keep from the cluster is a surprise left for whoever resumes. */
export async function checkNotHeld(
  session: Session,
  aims: Aim[],
  advice: string,
  replaced: (hold: Hold) => boolean = () => false,
): Promise<void> {
  for (const { source, touches } of aims) {
    // A rendering gives the app's namespace to an object at cluster scope, and may not know the default one.
    const isTouched = (held: Identity): boolean =>
      touches.some(
        (each) => keyOf(held) === keyOf({ ...each, namespace: (held.namespace && each.namespace) || held.namespace }),
      );
    const holds = holdsOn(await readHolds(session, source.cluster), [source.name, ...source.policy.previousNames]);
    const hold = holds.find((each) => !replaced(each) && (!each.object || isTouched(each.object)));
    if (!hold) continue;
    const what = hold.object ? describe(hold.object) : hold.app ? `app ${source.name}` : 'every app';
    throw new TrueupError('held', `${what} on ${source.cluster} is ${describeHold(hold)}; ${advice}`);
  }
}
