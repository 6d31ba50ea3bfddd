import type { AppSource } from '../model/app.js';
import type { AppOutcome, Progress } from '../model/outcome.js';
import type { InventoryEntry, Observation, Plan, PlannedChange } from '../reconcile/index.js';
import type { Catalog } from './catalog.js';
import type { Session } from './session.js';
import type { ClusterSnapshot } from './snapshot.js';
import type { PassOptions } from './types.js';

/** One app's part in a pass. */
export interface Turn {
  session: Session;
  catalog: Catalog;
  options: PassOptions;
  source: AppSource;
  scene: ClusterSnapshot;
  signal?: AbortSignal;
  progress(progress: Omit<Progress, 'app' | 'cluster'>): void;
}

export interface Result {
  outcome: AppOutcome;
  /** Absent when the cluster could not be read. */
  turn?: Turn;
  /** The inventory already tells of this outcome. */
  recorded?: boolean;
  members: InventoryEntry[];
  /** Those sightings that still hold. */
  seen: Observation;
  /** What the apps that follow it must reckon with. */
  provides: PlannedChange[];
  restarts: Plan['restarts'];
}
