import { describe, expect, test } from 'vitest';
import { migrateRecord } from '../../src/reconcile/inventory/record.js';
import { awaitsHealth, revisionsFor, withHealthy, withSync } from '../../src/sync/record.js';

const entry = (revision, ok, by = 'sync') => ({
  time: `time of ${revision}`,
  revision,
  by,
  ok,
  counts: {},
  changes: [],
});

/** `record.json` as format 1 has it. */
const FORMAT_1 = {
  version: 1,
  app: 'shop',
  integration: 'manifests',
  origin: { url: 'https://git.example.com/deploy', path: 'app' },
  serial: 4,
  revision: 'c',
  state: 'synced',
  errors: [],
  history: [],
};

describe('a record of format 1', () => {
  test.each([
    ['synced', [entry('c', true)], 'c'],
    ['failed', [entry('c', false), entry('b', true), entry('a', true)], 'b'],
    ['blocked', [entry('b', true, 'annotate'), entry('a', true)], 'a'],
    ['out-of-sync', [], undefined],
  ])('that is %s gets its delivered revision from its history, and keeps all else', (state, history, delivered) => {
    const { revisions, ...rest } = migrateRecord({ ...FORMAT_1, state, history });
    expect(rest).toEqual({ ...FORMAT_1, state, history });
    expect(revisions.wanted.revision).toBe('c');
    expect(revisions.delivered).toEqual(delivered && { revision: delivered, pins: [], time: `time of ${delivered}` });
    expect(revisions.healthy).toBeUndefined();
  });
});

describe('pins in a record', () => {
  const record = migrateRecord(FORMAT_1);
  const failure = (pins) => ({
    revision: 'd',
    pins,
    state: 'failed',
    errors: [{ code: 'x', message: 'x' }],
    changes: [],
  });
  const secrets = (version) => Array.from({ length: 500 }, (_, i) => ({ kind: 'secret', name: `s/${i}`, version }));

  test('go into the history and the wanted revision, which keeps its time until one moves', () => {
    const pins = [{ kind: 'renderer', name: 'helm', version: '3' }];
    const after = withSync(record, failure(pins), 'sync');
    expect(after.history[0].pins).toEqual(pins);
    expect(revisionsFor({ revision: 'd', pins }, after).wanted).toEqual({
      revision: 'd',
      pins,
      time: expect.any(String),
    });
    expect(revisionsFor({ revision: 'd', pins: [{ ...pins[0], version: '4' }] }, after).wanted.time).toBeUndefined();
  });

  test('stay small when there are hundreds, and still tell versions apart', () => {
    const [one, two] = ['1', '2'].map((version) => withSync(record, failure(secrets(version)), 'sync').history[0].pins);
    expect(one).toEqual([{ kind: 'secret', name: '(500 inputs)', version: expect.any(String) }]);
    expect(two).not.toEqual(one);
  });
});

test.each([
  ['a rollback', '2020-01-02T00:00:00.000Z'],
  ['a delivery by a machine whose clock is ahead', '2999-01-01T00:00:00.000Z'],
])('after %s, a revision that was healthy before is recorded healthy once more, and only once', (_, time) => {
  const healthy = { revision: 'a', pins: [], time: '2020-01-01T00:00:00.000Z' };
  const record = { ...FORMAT_1, revisions: { delivered: { ...healthy, time }, healthy } };
  expect(awaitsHealth(record)).toBe(true);
  const seen = withHealthy(record);
  expect(seen.revisions.healthy.time >= time).toBe(true);
  expect(awaitsHealth(seen)).toBe(false);
});
