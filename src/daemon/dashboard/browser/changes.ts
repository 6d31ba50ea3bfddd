import type { Action, AppOutcome, Change } from '../../../model/outcome.js';
import { describe } from '../../../model/resource.js';
import { type Fate, fateOf, VERIFIED, verbOf } from '../../../report/fate.js';
import { capitalized, count, series } from '../../../report/words.js';
import type { AppRecord } from '../../store.js';
import { type Child, h } from './dom.js';
import { age, badge, commit, empty, type Tone } from './parts.js';

const ACTION_TONE: Record<Action, Tone> = {
  create: 'good',
  update: 'warn',
  adopt: 'busy',
  replace: 'bad',
  restart: 'warn',
  hook: 'busy',
  delete: 'bad',
};

const LINE_CLASS: Record<string, string> = { '+': 'added', '-': 'removed', '@': 'hunk' };

const OPEN_UP_TO = 8;

/** Which folds the reader has opened or closed, so that an update leaves them so. */
export type Folds = Map<string, boolean>;

function diffElement(diff: string): HTMLElement {
  const lines = diff.replace(/\n$/, '').split('\n');
  return h(
    'pre',
    { class: 'diff', tabindex: '0' },
    h(
      'code',
      {},
      lines.map((line) => h('span', { class: LINE_CLASS[line.charAt(0)] }, `${line}\n`)),
    ),
  );
}

function changeElement(change: Change & { time?: string }, fate: Fate, folds: Folds, open: boolean): HTMLElement {
  const { action, cause, driftedBy = [], verified, notes = [], error, diff, time } = change;
  const key = [fate, action, describe(change), time].join(' ');
  const drift = driftedBy.length ? `drift by ${series(driftedBy)}` : cause === 'drift' && 'drift';
  const remarks = [
    ...(!change.applied && !error && verified !== 'server' ? [`${capitalized(VERIFIED[verified])}.`] : []),
    ...notes,
  ];
  const element = h(
    'details',
    { open: folds.get(key) ?? open },
    h(
      'summary',
      { 'data-key': key, 'data-step': true },
      badge(
        error ? 'bad' : fate === 'skipped' ? 'plain' : ACTION_TONE[action],
        capitalized(verbOf(action, fate).replace(/,$/, '')),
      ),
      h('b', {}, describe(change)),
      drift && h('span', { class: 'mark held' }, drift),
      h('span', { class: 'aside' }, time ? age(time) : change.source && h('code', {}, change.source)),
    ),
    error && h('p', { class: 'error' }, error.message),
    remarks.map((remark) => h('p', {}, remark)),
    diff ? diffElement(diff) : !error && !remarks.length && h('p', {}, 'No field differs.'),
  );
  element.ontoggle = () => folds.set(key, element.open);
  return element;
}

function card(heading: Child, changes: Change[], app: AppOutcome, folds: Folds): HTMLElement {
  // Only a real run says whether a change was applied.
  const fate = (change: Change): Fate => fateOf(change, app, change.applied === undefined);
  const elements = changes.map((change) =>
    changeElement(change, fate(change), folds, changes.length <= OPEN_UP_TO || !!change.error),
  );
  return h('section', { class: 'card' }, h('h2', {}, heading), elements);
}

export function changesPanel({ outcome, lastApplied: last, led }: AppRecord, folds: Folds): Child {
  const pending = outcome.changes.filter((change) => !change.applied);
  if (!pending.length && !last) {
    if (!led) return empty('This replica is on standby. The leader has the diffs.');
    return empty(
      outcome.state === 'synced'
        ? 'Nothing is pending, and nothing has changed since the daemon started.'
        : 'No changes are planned.',
    );
  }
  return [
    pending.length > 0 && card(['Pending', h('small', {}, count(pending.length, 'change'))], pending, outcome, folds),
    last &&
      card(
        ['Last applied', h('small', {}, age(last.time), ' at ', commit(last.revision))],
        last.changes,
        outcome,
        folds,
      ),
  ];
}

export function driftPanel({ outcome, drift, led }: AppRecord, folds: Folds): Child {
  if (!drift.length)
    return empty(led ? 'No drift since the daemon started.' : 'This replica is on standby. The leader records drift.');
  return card(['Changed on the cluster', h('small', {}, 'each diff is the repair')], drift, outcome, folds);
}
