import type { AppRef, AppSource, Desired, Rendering } from '../../model/app.js';
import type { AppOutcome } from '../../model/outcome.js';
import type { Problem } from '../../model/problem.js';
import type { Rehearsal } from '../../model/rehearsal.js';

export type Side = 'base' | 'head';

/** One app at the two commits, compared with no cluster. */
export interface AppStep extends AppRef {
  /** Absent at a commit that does not have the app. */
  base?: AppSource;
  head?: AppSource;
  outcome: AppOutcome;
  /** The errors of its rendering that the base has too. `outcome` leaves them out. */
  inherited: Problem[];
  /** Present when the change touches the app. */
  touched?: Record<Side, Rendering> & {
    /** What it renders depends on the cluster's APIs, as with a chart. */
    asksCluster: boolean;
    /** The files and folders that it reads at the head. */
    inputs: string[];
  };
}

export type TouchedStep = AppStep & Required<Pick<AppStep, 'touched'>>;

/** An object with its place on the cluster. */
export interface Located {
  desired: Desired;
  key: string;
  /** `Kind.group`. */
  kind: string;
  namespace: string;
  name: string;
}

/** Why something was not judged. `message` follows a colon, and ends with no full stop. */
export type Reason = Pick<Problem, 'code' | 'message'>;

/** What one cluster's rehearsal found. */
export interface ClusterResult extends Pick<Rehearsal, 'baseFaults' | 'unjudged'> {
  apps: AppOutcome[];
  kubernetesVersion: string;
}
