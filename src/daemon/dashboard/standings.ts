import type { AppStatus } from '../status.js';

type Stand = Pick<AppStatus, 'state' | 'health' | 'staleSince'>;

/** Worst first. An app counts under the first that fits, so the counts add up. */
const TESTS = {
  unknown: ({ staleSince }) => staleSince !== undefined,
  failed: ({ state }) => state === 'failed',
  unhealthy: ({ health }) => health === 'failed',
  'awaiting-approval': ({ state }) => state === 'awaiting-approval',
  blocked: ({ state }) => state === 'blocked',
  'out-of-sync': ({ state, health }) => state === 'out-of-sync' && health !== 'progressing',
  suspended: ({ state }) => state === 'suspended',
  orphaned: ({ state }) => state === 'orphaned',
  paused: ({ health }) => health === 'paused',
  progressing: ({ health }) => health === 'progressing',
  synced: () => true,
} satisfies Record<string, (app: Stand) => boolean>;

/** One word for an app's state and health together. */
export type Standing = keyof typeof TESTS;

export const STANDINGS = Object.keys(TESTS) as Standing[];

export function standingOf(app: Stand): Standing {
  return STANDINGS.find((standing) => TESTS[standing](app)) ?? 'synced';
}
