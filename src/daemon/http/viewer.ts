import type { AppFilter } from '../../config/daemon-windows.js';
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

/** Someone with a name, under which they can act. */
export interface Person {
  /** The provider's id for them. */
  subject: string;
  name: string;
  email: string;
  /** The apps that they may act on. */
  operates: AppFilter[];
  /** Absent for the local user, who does not sign in. */
  expiresAt?: number;
}

export interface Caller {
  viewer: Viewer;
  person?: Person;
  /** Asked while a response stays open. False ends it. */
  lasts?(): Promise<boolean>;
}
