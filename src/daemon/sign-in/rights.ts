import type { RightSettings, SignInSettings } from '../../config/daemon-sign-in.js';
import type { AppFilter } from '../../config/daemon-windows.js';
import type { AppRef } from '../../model/app.js';
import { fitsPattern } from '../../model/wildcard.js';
import type { Caller } from '../http/viewer.js';
import type { Claims } from './provider.js';

/** Who the provider says that someone is. */
export interface Account {
  /** The provider's `sub`. */
  subject: string;
  name: string;
  email: string;
  /** Only those that have a right, which keeps the cookie small. */
  groups: string[];
}

const LONGEST_NAME = 100;

/** It becomes a commit's author and part of `Name <email>`, so it must not be able to pass for more than one field. */
function plain(claim: unknown): string {
  if (typeof claim !== 'string') return '';
  const words = claim.replace(/[<>\p{Cc}\p{Bidi_Control}\s]+/gu, ' ').trim();
  return [...words].slice(0, LONGEST_NAME).join('');
}

export function accountOf(claims: Claims, { groupsClaim, rights }: SignInSettings): Account {
  const claimed: unknown[] = [claims[groupsClaim]].flat();
  const email = String(claims.email_verified) === 'false' ? '' : plain(claims.email);
  return {
    subject: claims.sub,
    name: plain(claims.name) || plain(claims.preferred_username) || email || plain(claims.sub),
    email,
    groups: [...new Set(rights.flatMap(({ groups }) => groups))].filter((group) => claimed.includes(group)),
  };
}

function anyOf(filters: AppFilter[]): (app: AppRef) => boolean {
  const tests = filters.map(({ apps, clusters }) => ({
    apps: apps.map(fitsPattern),
    clusters: clusters.map(fitsPattern),
  }));
  return ({ name, cluster }) =>
    tests.some(({ apps, clusters }) => apps.some((fits) => fits(name)) && clusters.some((fits) => fits(cluster)));
}

/** Rights add up. Undefined for someone who has none. */
export function callerOf({ groups, ...who }: Account, all: RightSettings[], expiresAt?: number): Caller | undefined {
  const rights = all.filter((right) => right.groups.some((group) => groups.includes(group)));
  if (rights.length === 0) return undefined;
  const operates = rights.filter(({ role }) => role === 'operator').map(({ apps, clusters }) => ({ apps, clusters }));
  const seesAll = rights.some(({ apps, clusters }) => apps.includes('*') && clusters.includes('*'));
  return {
    viewer: {
      seesAll,
      canSee: seesAll ? () => true : anyOf(rights),
      mayReadLogs: anyOf(rights.filter(({ logs }) => logs)),
    },
    person: { ...who, operates, expiresAt },
  };
}
