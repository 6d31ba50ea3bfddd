import fc from 'fast-check';
import { expect, it } from 'vitest';
import { IDLE, isIdle, isReady, step } from '../../../src/daemon/queue/item.js';

const enqueue = (trigger = 'schedule') => ({ type: 'enqueue', trigger });
const progress = (phase) => ({ type: 'progress', phase });
const timer = (now) => ({ type: 'timer', now });
const finish = (result?) => ({ type: 'finish', result, now: 0, jitter: 1 });
const [start, supersede, remove] = ['start', 'supersede', 'remove'].map((type) => ({ type }));
const succeed = (...holdsExpireAt) => finish({ retry: false, holdsExpireAt });
const fail = (...holdsExpireAt) => finish({ retry: true, holdsExpireAt });
const [SYNC, END_WAIT] = [{ type: 'sync' }, { type: 'end-wait' }];
const setTimer = (at) => ({ type: 'set-timer', at });
const requeue = (at, trigger) => ({ requeue: { at, trigger } });

// Each row: the events, the item after them, and the work that the last event asks for.
it.each([
  ['a trigger makes an app ready', [enqueue()], { pending: 'schedule' }, [SYNC]],
  ['triggers merge under the first', [enqueue('drift'), enqueue()], { pending: 'drift', priority: true }, [SYNC]],
  ['a trigger waits for the running sync', [start, enqueue()], { pending: 'schedule', running: {} }, []],
  ['and follows it', [start, enqueue(), succeed()], { pending: 'schedule' }, [SYNC]],
  ['a second start loses no trigger', [start, enqueue(), start], { pending: 'schedule', running: {} }, []],
  ['a success leaves nothing behind', [enqueue(), start, fail(), start, succeed()], {}, []],
  ['a failure is retried', [start, fail()], { failures: 1, ...requeue(5000, 'retry') }, [setTimer(5000)]],
  ['later each time', [start, fail(), start, fail()], { failures: 2, ...requeue(10_000, 'retry') }, [setTimer(10_000)]],
  ['when its time has come', [start, fail(), timer(5000)], { failures: 1, pending: 'retry' }, [SYNC]],
  ['not before', [start, fail(), timer(10)], { failures: 1, ...requeue(5000, 'retry') }, [setTimer(5000)]],
  ['another sync replaces the retry', [start, fail(), start, timer(5000)], { failures: 1, running: {} }, []],
  ['a sync with no result keeps the count', [start, fail(), start, finish()], { failures: 1 }, []],
  ['the first hold to expire requeues', [start, succeed(9000, 7000)], requeue(7000, 'hold'), [setTimer(7000)]],
  ['ahead of a later retry', [start, fail(2000)], { failures: 1, ...requeue(2000, 'hold') }, [setTimer(2000)]],
  ['an expired hold does not spin', [start, succeed(-5)], requeue(1000, 'hold'), [setTimer(1000)]],
  [
    'a write is not superseded',
    [start, progress('applying'), supersede],
    { running: { phase: 'applying', superseded: true } },
    [],
  ],
  [
    'its wait is',
    [start, supersede, progress('waiting')],
    { running: { phase: 'waiting', superseded: true } },
    [END_WAIT],
  ],
  [
    'the next sync is not',
    [start, supersede, succeed(), start, progress('waiting')],
    { running: { phase: 'waiting' } },
    [],
  ],
  ['removal drops the trigger and the retry', [start, fail(), enqueue(), remove], {}, []],
  ['a removed app is not retried', [start, remove, fail()], {}, []],
  ['one that comes back is synced', [start, remove, enqueue('start'), fail()], { pending: 'start' }, [SYNC]],
])('%s', (_, events, item, work) => {
  const last = events.reduce((before, event) => step(before.item, event), { item: IDLE });
  expect(last).toEqual({ item: { failures: 0, ...item }, work });
});

const time = fc.nat(1_000_000);
const result = fc.record({ retry: fc.boolean(), holdsExpireAt: fc.array(time, { maxLength: 2 }) });
const anyEvent = fc.oneof(
  fc.constantFrom('schedule', 'drift', 'webhook').map(enqueue),
  fc.constantFrom('applying', 'waiting', 'pruning').map(progress),
  fc.constantFrom(start, start, supersede, remove),
  time.map(timer),
  fc.record({
    type: fc.constant('finish'),
    result: fc.option(result, { nil: undefined }),
    now: time,
    jitter: fc.double({ min: 0, max: 1, noNaN: true }),
  }),
);

/** Checks each step of random histories. */
function always(check) {
  const property = fc.property(fc.array(anyEvent, { maxLength: 40, size: 'max' }), (events) => {
    let before = IDLE;
    for (const event of events) {
      const { item, work } = step(before, event);
      if (!check({ before, event, item, work, asks: (type) => work.some((each) => each.type === type) })) return false;
      before = item;
    }
    return true;
  });
  fc.assert(property, { seed: 14, numRuns: 300 });
}

it('asks for a sync whenever an app becomes ready, and never while one is running', () => {
  always(({ before, item, asks }) => (asks('sync') ? isReady(item) : isReady(before) || !isReady(item)));
});

it('keeps a trigger until a sync starts after it, or the app is removed', () => {
  always(({ before, event, item }) => {
    if (event.type === 'remove' || (event.type === 'start' && !before.running)) return !item.pending;
    return item.pending !== undefined || (!before.pending && event.type !== 'enqueue');
  });
});

it('frees an app only when its sync finishes', () => {
  always(({ before, event, item }) => !before.running || !item.running === (event.type === 'finish'));
});

it('aborts nothing but the wait of a superseded sync', () => {
  always(({ item, asks }) => !asks('end-wait') || (item.running.superseded && item.running.phase === 'waiting'));
});

it('sets a timer for each failure, between a second and ten minutes ahead', () => {
  always(({ before, event, item, work }) => {
    if (event.type !== 'finish' || !event.result?.retry || !before.running || before.running.removed) return true;
    const { at } = item.requeue;
    return work.some((each) => each.at === at) && at >= event.now + 1000 && at <= event.now + 600_000;
  });
});

it('keeps nothing of a removed app once its sync has finished', () => {
  always(({ item }) => isIdle(step(step(item, remove).item, fail(5)).item));
});

it('changes neither the item nor the event, and answers the same twice', () => {
  always(({ before, event, item, work }) => {
    const given = JSON.stringify([before, event]);
    const again = JSON.stringify(step(before, event));
    return again === JSON.stringify({ item, work }) && given === JSON.stringify([before, event]);
  });
});
