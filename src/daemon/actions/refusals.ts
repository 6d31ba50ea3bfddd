// Whether an action may be asked for, and what its asker may be told when it fails.

import type { DaemonSettings } from '../../config/daemon.js';
import type { ActionName } from '../../config/daemon-sign-in.js';
import type { AppRef } from '../../model/app.js';
import { type Problem, problemOf, TrueupError } from '../../model/problem.js';
import { outcomeFor, problemFor, problemsFor } from '../disclosure.js';
import type { Person, Viewer } from '../http/viewer.js';
import type { AppStore } from '../store.js';
import { covers, createCalendar } from '../time/windows.js';
import type { ActionReport } from './wire.js';

/** Any other failure is the action's own, and gets 422. */
const STATUSES: Record<string, number> = {
  'bad-request': 400,
  'action-off': 403,
  'not-allowed': 403,
  'unknown-app': 404,
  'plan-moved': 409,
  'under-way': 409,
  'dry-run': 409,
  'too-large': 413,
  busy: 429,
  internal: 500,
  stopping: 503,
};

/** The same whether the app is missing or hidden. */
const NO_SUCH_APP = { code: 'unknown-app', message: 'there is no such app on that cluster' };

export const httpStatusOf = ({ code }: Problem): number => STATUSES[code] ?? 422;

export function checkTurnedOn(name: ActionName, { actions }: DaemonSettings, person: Person | undefined): Person {
  if (!actions.includes(name))
    throw new TrueupError('action-off', `daemon.actions in config.toml does not have "${name}"`);
  if (!person)
    throw new TrueupError('not-allowed', 'an action needs a person who is signed in; the API token is read-only');
  return person;
}

/** `only`: the clusters that the daemon was started for. */
export function checkRights(app: AppRef, reads: AppRef[], viewer: Viewer, person: Person, only: string[]): void {
  const isKnown = (each: AppRef): boolean => viewer.canSee(each) && (only.length === 0 || only.includes(each.cluster));
  if (![app, ...reads].every(isKnown)) throw new TrueupError(NO_SUCH_APP.code, NO_SUCH_APP.message);
  if (!person.operates.some((filter) => covers(filter, app)))
    throw new TrueupError('not-allowed', `you may see ${app.name} on ${app.cluster}, but not act on it`);
}

/** A rollback is for an incident, so it goes ahead. What is approved or resumed waits for the daemon. */
export function checkCalendar(name: ActionName, app: AppRef, settings: DaemonSettings): void {
  const why = name === 'sync' || name === 'promote' ? createCalendar(settings)(app, Date.now()) : undefined;
  if (why) throw new TrueupError('window-closed', `${app.name} on ${app.cluster} is ${why}`);
}

/** The suggestion for an unknown name may be another team's app. */
export function failureFor(viewer: Viewer, error: unknown): Problem {
  const problem = problemOf(error);
  const { code } = problem;
  if (code === 'unknown-app' || code === 'unknown-cluster') return NO_SUCH_APP;
  if (code === 'internal') return { code, message: "the action failed: see the daemon's log" };
  return problemFor(viewer, problem);
}

export function reportFor(viewer: Viewer, report: ActionReport, store: AppStore): ActionReport {
  return {
    ...report,
    outcome: report.outcome && outcomeFor(viewer, report.outcome, store),
    errors: problemsFor(viewer, report.errors),
    warnings: problemsFor(viewer, report.warnings),
  };
}
