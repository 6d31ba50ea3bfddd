import type { Hold } from '../model/outcome.js';
import { TrueupError, UsageError } from '../model/problem.js';
import { describe, type Identity, keyOf } from '../model/resource.js';
import { describeHold, holdsOn } from '../reconcile/index.js';
import { readHolds } from '../sync/holds.js';
import type { Session } from '../sync/session.js';
import { type Actor, nameOf } from './context.js';
import type { Expectation } from './edit/types.js';

const LONGEST_REASON = 500;

export type HoldChange = (holds: Hold[]) => Hold[];

export interface HoldTerms {
  reason?: string;
  /** How long the hold lasts. Absent: until it is resumed. */
  forMs?: number;
}

export function checkHoldTerms({ reason }: HoldTerms): void {
  if (reason && reason.length > LONGEST_REASON) {
    throw new UsageError('usage', `--reason may be ${LONGEST_REASON} characters at most`);
  }
}

/** A hold that starts now. The caller adds the app, object or revision that it applies to. */
export function newHold(actor: Actor, { reason, forMs }: HoldTerms): Hold {
  const now = Date.now();
  const until = forMs === undefined ? undefined : new Date(now + forMs).toISOString();
  return { by: nameOf(actor), reason, since: new Date(now).toISOString(), until };
}

/** Whether two holds are about the same thing: everything, one app, or one object. */
export function sameSubject(a: Pick<Hold, 'app' | 'object'>, b: Pick<Hold, 'app' | 'object'>): boolean {
  return a.app === b.app && (a.object && keyOf(a.object)) === (b.object && keyOf(b.object));
}

/** Refuses an edit that a hold would block. It would otherwise be applied later, to the surprise of whoever resumes. */
export async function checkNotHeld(
  session: Session,
  expectations: Expectation[],
  hint: string,
  replaced: (hold: Hold) => boolean = () => false,
): Promise<void> {
  for (const { source, touches } of expectations) {
    // Compare namespaces only if both sides have one: a rendering knows neither a kind's scope nor the default namespace.
    const isTouched = (held: Identity): boolean =>
      touches.some(
        (each) => keyOf(held) === keyOf({ ...each, namespace: (held.namespace && each.namespace) || held.namespace }),
      );
    const holds = holdsOn(await readHolds(session, source.cluster), [source.name, ...source.policy.previousNames]);
    // The daemon's own pin lapses with the edit.
    const hold = holds.find(
      (each) => !replaced(each) && !each.failedInputs && (!each.object || isTouched(each.object)),
    );
    if (!hold) continue;
    const what = hold.object ? describe(hold.object) : hold.app ? `app ${source.name}` : 'every app';
    throw new TrueupError('held', `${what} on ${source.cluster} is ${describeHold(hold)}; ${hint}`);
  }
}
