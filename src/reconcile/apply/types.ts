import type { Client, Target } from '../../cluster/types.js';
import type { Health, Progress } from '../../model/outcome.js';
import type { PlanDependencies } from '../plan/types.js';

export interface HealthVerdict {
  health: Health;
  reason?: string;
}

/** All that executing a plan needs from outside. */
export interface ApplyDependencies {
  client: Client;
  /** To plan an object again, after a conflict or once its prerequisites are in place. */
  planner: PlanDependencies;
  /** Waits until the objects are healthy, or with `hooks` until they have run to their end. */
  awaitHealthy(targets: Target[], hooks?: boolean): Promise<HealthVerdict>;
  /** Throws when the app has come under a hold since it was planned. */
  checkHolds(): Promise<void>;
  signal?: AbortSignal;
  onProgress?(progress: Pick<Progress, 'phase' | 'done' | 'total' | 'detail'>): void;
}
