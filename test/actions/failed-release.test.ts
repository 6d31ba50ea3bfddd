import { expect, test } from 'vitest';
import { failedRelease } from '../../src/actions/rollback/automatic.js';

const at = (revision, minutesAgo) => ({
  revision,
  pins: [],
  time: new Date(Date.now() - minutesAgo * 60_000).toISOString(),
});
const neverOut = { wanted: at('new', 1), delivered: at('old', 60), healthy: at('old', 59) };
const out = (minutesAgo) => ({ wanted: at('next', 0), delivered: at('new', minutesAgo), healthy: at('old', 59) });
const outage = { wanted: at('new', 30), delivered: at('new', 30), healthy: at('new', 29) };

test.each([
  ['it has failed', 'unhealthy', 'failed', out(1), [], 'new'],
  ['its wait ran out', 'not-ready', 'progressing', out(1), [], 'new'],
  ['it stopped half way', 'rejected', 'healthy', neverOut, [{}], 'new'],
  ['its hook has no retries left', 'retries-exhausted', 'healthy', neverOut, [], 'new'],
  ['it is late, behind a commit that does not parse', 'parse', 'progressing', out(6), [], 'new'],
  ['it still has time, behind such a commit', 'parse', 'progressing', out(4), [], undefined],
  ['its hook has retries left', 'hook-failed', 'healthy', neverOut, [{}], undefined],
  ['it never got out', 'rejected', 'failed', neverOut, [], undefined],
  ['it waits for a person', 'not-ready', 'paused', out(6), [], undefined],
  ['its health cannot be read', 'not-ready', 'unknown', out(6), [], undefined],
  ['it was healthy once', 'unhealthy', 'failed', outage, [], undefined],
])('which release has failed when %s', (_, code, health, revisions, ahead, failed) => {
  const outcome = { state: 'failed', health, errors: [{ code, message: 'why' }] };
  expect(failedRelease(outcome, { record: { revisions, history: [] }, ahead }, 5 * 60_000)?.revision).toBe(failed);
});
