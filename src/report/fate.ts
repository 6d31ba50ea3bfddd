import type { Action, AppOutcome, Change, Verified } from '../model/outcome.js';
import { safeName } from './safe.js';
import { series } from './words.js';

/**
 * What became of a change, or would.
 * `held`: planned, in an app that would fail or must wait. `soured`: it reached the cluster and then failed.
 */
export type Fate = 'planned' | 'held' | 'doomed' | 'applied' | 'soured' | 'failed' | 'skipped';

export function fateOf(change: Change, app: AppOutcome, dryRun: boolean): Fate {
  if (dryRun) {
    if (change.error) return 'doomed';
    return app.ok && app.state !== 'blocked' && app.state !== 'suspended' ? 'planned' : 'held';
  }
  if (change.applied) return change.error ? 'soured' : 'applied';
  return change.error ? 'failed' : 'skipped';
}

export const VERBS: Record<Action, { sign: string; present: string; past: string }> = {
  create: { sign: '+', present: 'create', past: 'created' },
  update: { sign: '~', present: 'update', past: 'updated' },
  adopt: { sign: '>', present: 'adopt', past: 'adopted' },
  replace: { sign: '±', present: 'replace', past: 'replaced' },
  restart: { sign: '~', present: 'restart', past: 'restarted' },
  hook: { sign: '*', present: 'run hook', past: 'ran hook' },
  delete: { sign: '-', present: 'delete', past: 'deleted' },
};

export const ACTIONS = Object.keys(VERBS) as Action[];

/** The annotate commands adopt an object and change nothing else, which their own word says better. */
export function tensesOf(action: Action, annotating?: boolean): { present: string; past: string } {
  return annotating && action === 'adopt' ? { present: 'annotate', past: 'annotated' } : VERBS[action];
}

/** The words before the object's name. The past tense is kept for what happened. */
export function verbOf(action: Action, fate: Fate, annotating?: boolean): string {
  const { present, past } = tensesOf(action, annotating);
  const phrases: Record<Fate, string> = {
    planned: `would ${present}`,
    held: `needs to ${present}`,
    doomed: `would fail to ${present}`,
    applied: past,
    soured: `${past}, with an error,`,
    failed: `failed to ${present}`,
    skipped: `did not ${present}`,
  };
  return phrases[fate];
}

export const VERIFIED: Record<Exclude<Verified, 'server'>, string> = {
  'stand-in': 'verified by the server, through an equivalent request',
  schema: "verified only against the incoming CRD's schema",
  rehearsal: 'verified on a throwaway server',
  none: 'not verified: the server could not judge it yet',
};

export function driftOf({ cause, driftedBy = [] }: Change): string | undefined {
  const by = driftedBy.length ? ` by ${series(driftedBy.map(safeName))}` : '';
  if (cause === 'drift') return `drift: changed on the cluster${by}`;
  return by ? `changed in git, and on the cluster${by}` : undefined;
}
