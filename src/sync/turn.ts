import type { AppSource } from '../model/app.js';
import type { AppOutcome, Progress } from '../model/outcome.js';
import type { Member } from '../reconcile/inventory/member.js';
import type { Observation } from '../reconcile/observe/observe.js';
import type { Plan, PlannedChange } from '../reconcile/plan/types.js';
import type { Catalog } from './catalog.js';
import type { Scene } from './scene.js';
import type { Session } from './session.js';
import type { PassOptions } from './types.js';

/** One app's part in a pass. */
export interface Turn {
  session: Session;
  catalog: Catalog;
  options: PassOptions;
  source: AppSource;
  scene: Scene;
  signal?: AbortSignal;
  progress(progress: Omit<Progress, 'app' | 'cluster'>): void;
}

export interface Result {
  outcome: AppOutcome;
  /** Absent when the cluster could not be read. */
  turn?: Turn;
  /** The inventory already tells of this outcome. */
  recorded?: boolean;
  members: Member[];
  /** Those sightings that still hold. */
  seen: Observation;
  /** What the apps that follow it must reckon with. */
  provides: PlannedChange[];
  restarts: Plan['restarts'];
}
