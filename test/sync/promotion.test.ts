import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { withPublished } from '../../src/sync/published.js';
import { checkPromotion } from '../../src/sync/stages/promotion.js';

const HOUR = 3_600_000;
const hoursAgo = (hours: number) => new Date(Date.now() - hours * HOUR).toISOString();
const pinsOf = (commit: string) => [{ kind: 'git', name: 'code', ref: 'main', version: commit }];

/** A publisher's record, whose commit has been healthy for so many hours. */
function running(commit: string, hours: number | undefined, more = {}) {
  const delivered = { revision: 'r', pins: pinsOf(commit), time: hoursAgo(hours ?? 0) };
  return { publishes: true, revisions: { delivered, healthy: hours === undefined ? undefined : delivered }, ...more };
}

function gate(records, soakHours: number, { exempt = [], ...plan } = {}) {
  const after = records.map((_, i) => ({ name: String(i), cluster: 'lab', needs: 'promotion' }));
  const app = { after, pins: pinsOf('new'), errors: [], subscription: { soakMs: soakHours * HOUR, exempt } };
  const publishers = { recordOf: async ({ name }) => records[name], look: async () => undefined };
  return checkPromotion({ app, inventory: {}, changes: [], holds: [], ...plan }, publishers);
}

beforeEach(() => void vi.useFakeTimers({ toFake: ['Date'] }));
afterEach(() => void vi.useRealTimers());

test('every publisher must have been healthy at the commit, and their times add up', async () => {
  expect((await gate([running('new', 30), running('new', undefined)], 0)).blocker.message).toContain('"1" on lab');
  expect((await gate([running('new', 30), undefined], 0)).blocker).toBeDefined();
  expect((await gate([running('new', 10), running('new', 8)], 24)).soakUntil).toBe(hoursAgo(-3));
  expect((await gate([running('new', 16), running('new', 8)], 24)).blocker).toBeUndefined();
});

test('time counts only while the publisher ran the commit, through any number of deliveries', async () => {
  const again = withPublished(running('new', 20), running('new', 3));
  const movedOn = withPublished(again, running('newer', undefined));
  vi.advanceTimersByTime(100 * HOUR);
  expect((await gate([movedOn], 23)).blocker).toBeUndefined();
  expect(await gate([movedOn], 24)).toEqual({ blocker: expect.objectContaining({ code: 'blocked' }) });
});

test('a break starts the count again, and a commit that was left while broken does not count at all', async () => {
  const published = [{ commit: 'new', healthyMs: 50 * HOUR }];
  const mended = running('new', 30, { published, lastBreak: { from: hoursAgo(5), until: hoursAgo(4) } });
  expect((await gate([mended], 24)).soakUntil).toBe(hoursAgo(-20));
  const broken = running('new', 30, { published, lastBreak: { from: hoursAgo(5) } });
  for (const record of [broken, withPublished(broken, running('old', 0))])
    expect((await gate([record], 0)).blocker.message).toContain('has not been healthy at new');
});

test.each([
  ['a hotfix', { exempt: ['new'] }, false],
  ['the commit that it already runs', { inventory: { record: running('new', 1) } }, false],
  ['a take-over', { changes: [{ change: { action: 'adopt' }, changedPaths: [['metadata', 'annotations']] }] }, false],
  [
    'a take-over that changes an object',
    { changes: [{ change: { action: 'adopt' }, changedPaths: [['spec']] }] },
    true,
  ],
])('with no healthy publisher, %s', async (_, plan, isBlocked) => {
  expect(!!(await gate([undefined], 0, plan)).blocker).toBe(isBlocked);
});
