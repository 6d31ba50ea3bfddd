import type { AppSource } from '../model/app.js';
import type { Outcome, Progress } from '../model/outcome.js';
import { type Problem, problemOf } from '../model/problem.js';
import { type Catalog, openCatalog } from '../sync/catalog.js';
import { outcomeOf } from '../sync/outcome.js';
import type { Session } from '../sync/session.js';
import type { PassOptions } from '../sync/types.js';
import type { FileDiff } from './file-diff.js';
import { passOver } from './pass.js';
import type { Aim, Destination } from './proposal.js';
import { checkScope, type Scope } from './scope.js';

export interface EditRequest extends Scope {
  dryRun: boolean;
  /** Push there, and leave the cluster alone. */
  pushBranch?: string;
  wait?: boolean;
  allowMassDelete?: boolean;
  signal?: AbortSignal;
  onProgress?(progress: Progress): void;
}

/**
 * `refused`: the plan has errors, so nothing was changed. `incomplete`: the commit or the hold is made, but the
 * sync, the wait or the reading back failed. `done` and `already-there` are said only after reading the cluster back.
 */
export type EditResult = 'planned' | 'refused' | 'pushed' | 'already-in-git' | 'incomplete' | 'done' | 'already-there';

export interface EditReport {
  result: EditResult;
  subject: string;
  /** Absent for a hold. */
  branch?: string;
  /** Once it is pushed. */
  commit?: string;
  to?: Destination;
  files: FileDiff[];
  restarts: string[];
  warnings: Problem[];
  /** The plan, or the sync. Absent with `pushBranch`. */
  outcome?: Outcome;
}

export function pickSources(catalog: Catalog, scope: Scope): AppSource[] {
  const sources = catalog.pick({ apps: [scope.app], clusters: scope.clusters });
  checkScope(
    scope,
    sources.map(({ cluster }) => cluster),
  );
  return sources;
}

export function passOptions({
  app,
  clusters,
  allowMassDelete,
  signal,
  onProgress,
}: EditRequest): Omit<PassOptions, 'dryRun'> {
  return { apps: [app], clusters, allowMassDelete, signal, onProgress };
}

/** Never rejects: by now something has been pushed or held, and the user must hear of it. */
export async function syncAndReadBack(
  session: Session,
  request: EditRequest,
  aims: Aim[],
  report: EditReport,
): Promise<EditReport> {
  const { signal, wait } = request;
  let outcome = outcomeOf(false, []);
  const problems: Problem[] = [];
  try {
    const context = { session, signal, catalog: await openCatalog(session, { signal }) };
    outcome = await passOver(context, { ...passOptions(request), dryRun: false, wait });
    for (const aim of outcome.ok ? aims : []) problems.push(...(await aim.readBack(context)));
  } catch (error) {
    problems.push(problemOf(error));
  }
  if (!outcome.ok || problems.length > 0) {
    return {
      ...report,
      result: 'incomplete',
      outcome: { ...outcome, ok: false, errors: [...outcome.errors, ...problems] },
    };
  }
  // The plan counts too: a daemon may apply a new hold before this sync does.
  const apps = [...(report.outcome?.apps ?? []), ...outcome.apps];
  const still = !report.commit && apps.every(({ changes }) => changes.length === 0);
  return { ...report, result: still ? 'already-there' : 'done', outcome };
}
