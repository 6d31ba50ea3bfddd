import { whoAmI } from '../git/identity.js';
import type { Hold } from '../model/outcome.js';
import { keyOf } from '../model/resource.js';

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
