// What a viewer is told of an app that they may see, where that would tell of one that they may not.
import type { AppRef } from '../model/app.js';
import { anonymous, mentionsOf, UNTOLD } from '../model/mentions.js';
import type { ActionEntry, AppOutcome, Change, HistoryEntry } from '../model/outcome.js';
import type { Problem } from '../model/problem.js';
import { describeHold } from '../reconcile/index.js';
import type { Viewer } from './http/viewer.js';
import type { AppStore } from './store.js';

export function seesEach(viewer: Viewer, apps: AppRef[] = []): boolean {
  return viewer.seesAll || apps.every((app) => viewer.canSee(app));
}

export function problemFor(viewer: Viewer, problem: Problem): Problem {
  return seesEach(viewer, mentionsOf(problem)) ? problem : anonymous(problem);
}

/** Those that come out the same are given once, since their number may be that of other apps. */
export function problemsFor(viewer: Viewer, problems: Problem[]): Problem[] {
  if (problems.every((problem) => seesEach(viewer, mentionsOf(problem)))) return problems;
  const told = problems.map((problem) => problemFor(viewer, problem));
  return [...new Map(told.map((problem) => [JSON.stringify(problem), problem])).values()];
}

export function changeFor<T extends Change>(viewer: Viewer, change: T): T {
  const error = change.error && problemFor(viewer, change.error);
  if (!change.takenFrom || viewer.canSee(change.takenFrom)) return { ...change, error };
  const notes = ['Taken over from another app.', ...(change.notes ?? []).slice(1)];
  return { ...change, error, notes, takenFrom: undefined };
}

function seesAncestors(viewer: Viewer, app: AppRef, store: Pick<AppStore, 'definition'>): boolean {
  const definition = store.definition(app);
  if (!definition?.parent) return !!definition;
  return viewer.canSee(definition.parent) && seesAncestors(viewer, definition.parent, store);
}

/** A suspension in git names the definition that has it, which may be that of an ancestor. */
function withoutSuspender<T extends AppOutcome>(outcome: T): T {
  const holds = outcome.holds?.map((hold) => (hold.since ? hold : { ...hold, by: 'a definition in git' }));
  const inGit = holds?.find(({ since }) => !since);
  return { ...outcome, holds, reason: inGit ? describeHold(inGit) : outcome.reason };
}

export function outcomeFor<T extends AppOutcome>(viewer: Viewer, outcome: T, store: Pick<AppStore, 'definition'>): T {
  if (viewer.seesAll) return outcome;
  const { parent, reason, holds } = outcome;
  const errors = problemsFor(viewer, outcome.errors);
  // Unless it is of the app's health or of a hold, the reason repeats the first error.
  const repeatsError = reason && reason !== outcome.healthReason && outcome.state !== 'suspended';
  const told = {
    ...outcome,
    parent: parent && viewer.canSee(parent) ? parent : undefined,
    reason: repeatsError && errors !== outcome.errors ? errors[0]?.message : reason,
    errors,
    warnings: problemsFor(viewer, outcome.warnings),
    changes: outcome.changes.map((change) => changeFor(viewer, change)),
  };
  const isSuspendedInGit = holds?.some(({ since }) => !since);
  return isSuspendedInGit && !seesAncestors(viewer, outcome, store) ? withoutSuspender(told) : told;
}

export function syncFor(viewer: Viewer, entry: HistoryEntry): HistoryEntry {
  return seesEach(viewer, entry.mentions) ? entry : { ...entry, error: UNTOLD, mentions: undefined };
}

export function actionFor(viewer: Viewer, entry: ActionEntry): ActionEntry {
  if (!entry.from || viewer.canSee({ name: entry.from.app, cluster: entry.from.cluster })) return entry;
  return { ...entry, summary: 'Promote the release of another app', from: undefined };
}
