// The documents of the action routes. They are public, and openapi.ts describes them.
import type { FileDiff } from '../../actions/edit/types.js';
import type { ActionName } from '../../config/daemon-sign-in.js';
import type { AppFilter } from '../../config/daemon-windows.js';
import type { AppOutcome } from '../../model/outcome.js';
import type { Problem } from '../../model/problem.js';

export const RESULTS = ['planned', 'nothing-to-do', 'refused', 'done', 'incomplete'] as const;

export interface ActionReport {
  result: (typeof RESULTS)[number];
  summary: string;
  /** Send it back to do exactly this. Only with `planned`, and never from a daemon that runs with `--dry-run`. */
  plan?: string;
  notes: string[];
  files: FileDiff[];
  /** The commit that was pushed. */
  commit?: string;
  /** The sync, planned or done. */
  outcome?: AppOutcome;
  errors: Problem[];
  warnings: Problem[];
}

export interface ActionFailure {
  error: Problem;
  /** With `plan-moved`: the plan as it is now. */
  current?: ActionReport;
}

export interface SessionInfo {
  /** Absent for the API token. */
  user?: { name: string; email: string };
  /** Absent for someone who has not signed in. */
  expiresAt?: string;
  /** Those that config.toml turns on. */
  actions: ActionName[];
  operates: AppFilter[];
}
