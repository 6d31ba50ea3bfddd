import type { AppRef } from '../../model/app.js';

/** What the caller of a guarded route may know. Every route, stream and count asks it. */
export interface Viewer {
  /** Called for each app of the fleet, so it must be quick. */
  canSee(app: AppRef): boolean;
  mayReadLogs(app: AppRef): boolean;
  /** Only such a caller is told the errors that belong to no app or cluster, since they may name anything. */
  seesAll: boolean;
}

/** Whoever has the API token or, when there is none, is on loopback. */
export const READER: Viewer = { canSee: () => true, mayReadLogs: () => false, seesAll: true };

/** The caller of an open route. */
export const NOBODY: Viewer = { canSee: () => false, mayReadLogs: () => false, seesAll: false };
