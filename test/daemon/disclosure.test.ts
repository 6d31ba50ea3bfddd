import { expect, it } from 'vitest';
import { appPageOf } from '../../src/daemon/dashboard/app-page.js';
import { overviewOf } from '../../src/daemon/dashboard/overview.js';
import { stagesOf } from '../../src/daemon/dashboard/stages.js';
import { actionFor, problemsFor, syncFor } from '../../src/daemon/disclosure.js';
import { READER } from '../../src/daemon/http/viewer.js';
import { fleetStatus } from '../../src/daemon/status.js';
import { ANY_APP, quotable } from '../../src/model/mentions.js';
import { app, change } from '../report/outcomes.js';
import { definitions, storeOf } from './dashboard/store.js';

const THEIRS = { name: 'theirs', cluster: 'their-cluster' };
const TEAM = { canSee: ({ name }) => name.startsWith('shop'), mayReadLogs: () => false, seesAll: false };
const about = (code, mentions = [THEIRS]) => ({ code, message: 'it is theirs', source: 'shop/a.yaml:1', mentions });
const failing = (error, state = 'failed') => ({ state, reason: error.message, errors: [error] });
const taken = change({ takenFrom: THEIRS, notes: ['Handed over by app "theirs".', 'Only its marks change.'] });

function viewsOf(store, viewer) {
  return [
    fleetStatus(store, viewer),
    overviewOf(store, viewer, new URLSearchParams('by=parent')),
    stagesOf(store, viewer, new URLSearchParams()),
    appPageOf(store.get(app()), store, viewer),
  ];
}

it.each([
  ['a blocker', failing(about('blocked'), 'blocked')],
  ['an error', failing(about('owned-elsewhere'))],
  ['an error of an older record, which lists no apps', failing({ code: 'contested', message: 'it is theirs' })],
  ['a warning', { warnings: [about('handed-over')] }],
  ['a failed change', { changes: [change({ error: about('contested') })] }],
  ['a pending handover', { changes: [taken] }],
  ['a handover, as drift that was repaired', { changes: [{ ...taken, applied: true, cause: 'drift' }] }],
  ['its parent', { parent: THEIRS }],
  ["an ancestor's suspension", { state: 'suspended', reason: 'by theirs', holds: [{ by: 'theirs', since: '' }] }],
  ['a wait', {}, { phase: 'waiting', detail: 'theirs is not ready', mentions: [THEIRS], unsettled: true }],
])("%s tells of another team's app only to those who may see it", (_, fields, activity = undefined) => {
  const store = storeOf([app(fields)], definitions([{ ...app(), parent: THEIRS }, THEIRS]));
  store.amend(app(), (record) => ({ ...record, activity }));
  expect(JSON.stringify(viewsOf(store, { ...TEAM, canSee: () => true }))).toContain('their');
  expect(JSON.stringify(viewsOf(store, TEAM))).not.toContain('their');
  expect(overviewOf(store, TEAM, new URLSearchParams('q=their')).groups).toEqual([]);
});

it("no list, stage or count has others' apps, clusters and errors", () => {
  const details = definitions([
    { name: 'shop', cluster: 'prod', parent: THEIRS, after: [{ ...THEIRS, needs: 'stage' }] },
    THEIRS,
  ]);
  const errors = ['cluster their-cluster', 'theirs.yaml'].map((subject) => ({
    code: 'bad',
    message: subject,
    subject,
  }));
  const info = { errors, only: ['prod', 'their-cluster'], clusters: [{ name: 'their-cluster', leading: false }] };
  const store = storeOf([app(), app({ ...THEIRS, state: 'failed' })], details, info);
  for (const view of viewsOf(store, READER)) expect(JSON.stringify(view)).toContain('their');
  const seen = viewsOf(store, TEAM);
  expect(JSON.stringify(seen)).not.toContain('their');
  expect(seen).toMatchObject([{ errors: [{ code: 'hidden' }] }, {}, { pipelines: [{ name: 'shop' }] }, {}]);
  expect(seen[1].counts).toEqual({ synced: 1 });
});

it('a hidden problem keeps its code and its own place, and is told once', () => {
  const own = about('contested', [{ name: 'shop-api', cluster: 'prod' }]);
  expect(problemsFor(TEAM, [own, about('contested'), about('contested'), about('yaml', [ANY_APP])])).toEqual([
    own,
    { code: 'contested', message: 'Another app wants one of its objects too', source: 'shop/a.yaml:1' },
    { code: 'yaml', message: expect.stringContaining('apps that you cannot see') },
  ]);
});

it('neither does the history, nor the reason of a hold', () => {
  const sync = { error: 'it is theirs', mentions: [THEIRS] };
  const action = { summary: 'Promote from theirs', from: { app: 'theirs', cluster: 'prod' } };
  expect([syncFor(READER, sync), actionFor(READER, action)]).toEqual([sync, action]);
  expect(JSON.stringify([syncFor(TEAM, sync), actionFor(TEAM, action), quotable(about('kept'))])).not.toContain(
    'their',
  );
});
