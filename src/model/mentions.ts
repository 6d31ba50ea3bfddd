// Which other apps a message tells of. Someone who may not see one of them is told less.
import type { AppRef } from './app.js';
import type { Problem } from './problem.js';

/** Stands for apps that cannot be listed. Only a right to see every app fits it. */
export const ANY_APP: AppRef = { name: '*', cluster: '*' };

/** What is said in place of the message. A problem with one of these codes tells of other apps even if it lists none. */
const ABOUT_OTHERS: Record<string, string> = {
  blocked: 'Waiting for another app',
  contested: 'Another app wants one of its objects too',
  'handed-over': 'An object that it no longer wants stays, since another app takes it',
  cycle: 'It and other apps wait for or define each other in a circle',
  'name-collision': 'Another app has the same name',
  'defined-twice': 'Something that it needs is defined twice, and differently',
  'parent-broken': 'It is left as it is, because the app that defines it does not render',
  'bad-channel': 'A channel that it subscribes to has no publisher that it can follow',
  'shared-file': 'A file that it would change is also used by another app, or on another cluster',
};

/** The same, for codes that only sometimes tell of another app. */
const SOMETIMES: Record<string, string> = {
  'owned-elsewhere': 'One of its objects belongs to another app',
  kept: 'An object that it no longer wants stays, since another app needs it',
  'prune-delayed': 'An object that it no longer wants stays, since it may have moved to another app',
  'not-applied': "A CRD of its chart is left alone, since it is another app's",
  'other-app': 'Another app applies the edited values, and does so at its next sync',
  'unchecked-app': 'Another app does not render, so it was not checked for side effects',
};

export const UNTOLD = 'The details may be about apps that you cannot see';

export function mentionsOf({ code, mentions }: Problem): AppRef[] {
  return mentions ?? (code in ABOUT_OTHERS ? [ANY_APP] : []);
}

export function appsOn(cluster: string, names: string[]): AppRef[] {
  return names.map((name) => ({ name, cluster }));
}

/** The problem without a word of any other app. Its place stays where that is in the app's own files. */
export function anonymous({ code, source }: Problem): Problem {
  const message = ABOUT_OTHERS[code] ?? SOMETIMES[code];
  const isOwnPlace = message && !['parent-broken', 'name-collision'].includes(code);
  return { code, message: message ?? UNTOLD, ...(isOwnPlace && source && { source }) };
}

/** The message for a text that cannot keep `mentions`, such as the reason of a hold. */
export function quotable(problem: Problem): string {
  return (mentionsOf(problem).length > 0 ? anonymous(problem) : problem).message;
}
