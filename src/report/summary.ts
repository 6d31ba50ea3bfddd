import type { Action, AppOutcome, Hold, Outcome } from '../model/outcome.js';
import { describe } from '../model/resource.js';
import { ACTIONS, type Fate, fateOf, tensesOf } from './fate.js';
import { safeLine, safeName } from './safe.js';
import { capitalized, count, figure, relativeTime, series, shortCommit } from './words.js';

export interface ReportOptions {
  /** No cluster was asked: the changes are between two commits, so nothing is said of state or of who verified them. */
  offline?: boolean;
  /** A signal cut the run short. */
  interrupted?: boolean;
  /** Say "annotate" for an adoption. */
  annotating?: boolean;
}

/** `out of sync`, `synced, healthy`, `would fail`. */
export function stateOf({ state, health }: AppOutcome, dryRun: boolean): string {
  const words = state === 'failed' && dryRun ? 'would fail' : state.replaceAll('-', ' ');
  return health === 'unknown' ? words : `${words}, ${health === 'failed' ? 'unhealthy' : health}`;
}

/** The app's reason, unless its errors or holds say it already. */
export function reasonOf({ reason, errors, holds = [] }: AppOutcome): string | undefined {
  const repeated =
    errors.some(({ message }) => message === reason) ||
    holds.some(({ by, since }) => reason?.includes(`by ${by}${since && ` since ${since}`}`));
  return repeated ? undefined : reason;
}

/** Why the app stands as it does, a line each. */
export function remarksOf(app: AppOutcome): string[] {
  return [safeLine(reasonOf(app) ?? ''), ...(app.holds ?? []).map(holdOf)].filter(Boolean);
}

export function holdOf(hold: Hold): string {
  const what = hold.object ? safeName(describe(hold.object)) : hold.app ? 'the app' : 'every app';
  return `${what} is ${holdTerms(hold)}`;
}

/** Such as "suspended by NAME, ending in 2 hours: REASON". */
export function holdTerms({ revision, by, reason, until }: Hold): string {
  const how = revision ? `pinned to ${safeName(shortCommit(revision))}` : 'suspended';
  const ends = until ? `, ending ${safeName(relativeTime(until))}` : '';
  return `${how} by ${safeName(by)}${ends}${reason ? `: ${safeLine(reason)}` : ''}`;
}

function tally(actions: Action[], tense: 'present' | 'past', annotating?: boolean): string {
  return series(
    ACTIONS.flatMap((action) => {
      const amount = actions.filter((each) => each === action).length;
      const verb = tensesOf(action, annotating)[tense];
      if (!amount) return [];
      return action === 'hook' ? verb.replace('hook', count(amount, 'hook')) : `${verb} ${figure(amount)}`;
    }),
  );
}

/** The closing lines: what happened or would, and then all that did not. */
export function summaryOf(
  { apps, dryRun, ok }: Outcome,
  { offline, interrupted, annotating }: ReportOptions,
): string[] {
  const changes = apps.flatMap((app) => app.changes.map((change) => ({ change, fate: fateOf(change, app, dryRun) })));
  const having = (...fates: Fate[]): typeof changes => changes.filter(({ fate }) => fates.includes(fate));
  const going = having('planned', 'applied', 'soured').map(({ change }) => change.action);
  const unchanged = apps.reduce((sum, app) => sum + app.unchanged, 0);
  const appsThat = (are: (app: AppOutcome) => boolean): number =>
    new Set(apps.filter(are).map(({ name }) => name)).size;

  const done = dryRun ? `would ${tally(going, 'present', annotating)}` : tally(going, 'past', annotating);
  const nothing = ok && !changes.length ? 'no changes' : dryRun ? 'nothing is ready to apply' : 'nothing was applied';
  const headline = `${going.length ? done : nothing}${unchanged ? `; ${figure(unchanged)} unchanged` : ''}`;
  const unverified = offline ? 0 : having('planned').filter(({ change }) => change.verified === 'none').length;
  const remarks: [number, string, string][] = [
    [unverified, 'change', 'could not be verified'],
    [having('doomed').length, 'change', 'would fail'],
    [having('held').length, 'change', 'planned in apps that would fail or must wait'],
    [having('failed', 'soured').length, 'change', 'failed'],
    [having('skipped').length, 'change', 'not applied'],
    [appsThat(({ ok, state }) => !ok && state !== 'blocked'), 'app', dryRun ? 'would fail' : 'failed'],
    [dryRun ? 0 : appsThat(({ state }) => state === 'out-of-sync'), 'app', 'still out of sync'],
    [appsThat(({ state }) => state === 'blocked'), 'app', 'blocked'],
    [appsThat(({ state }) => state === 'suspended'), 'app', 'suspended'],
    [appsThat(({ state }) => state === 'orphaned'), 'app', 'orphaned'],
  ];
  return [
    `${interrupted ? 'Interrupted. ' : ''}${dryRun && !offline ? `Dry run: ${headline}` : capitalized(headline)}.`,
    remarks.flatMap(([amount, noun, what]) => (amount ? `${count(amount, noun)} ${what}.` : [])).join(' '),
  ].filter(Boolean);
}
