import { expect, test } from 'vitest';
import { HoldMemory } from '../../../src/reconcile/inventory/hold-memory.js';

const hold = (since, more = {}) => ({ app: 'shop', by: 'ops', since, ...more });
const [OLD, NEW] = [hold('2026-01-01'), hold('2026-02-02')];
const stored = (resourceVersion, holds, uid = 'a') => ({ uid, resourceVersion: `${resourceVersion}`, holds });

async function after(first, read, onServer = read) {
  const told = [];
  const memory = new HoldMemory((holds) => told.push(...holds));
  await memory.update(first, async () => first);
  const holds = await memory.update(read ?? undefined, async () => onServer ?? undefined);
  return { memory, holds, told };
}

test.each([
  ['a delete', null],
  ['a restore', stored(9, [])],
  ['a restore that brings back an older hold on the app', stored(9, [OLD])],
  ['a failover', stored(500, [], 'b')],
])('a hold goes on counting after %s, until it is stored again and lifted', async (_, next) => {
  const { memory, holds, told } = await after(stored(10, [NEW]), next);
  expect([holds, told, memory.hasLost]).toEqual([[NEW], [NEW], true]);
  const uid = next?.uid;
  expect(await memory.update(stored(600, [NEW], uid))).toEqual([NEW]);
  expect(await memory.update(stored(601, [], uid))).toEqual([]);
  expect([told, memory.hasLost]).toEqual([[NEW], false]);
});

test.each([
  ['it is lifted', [NEW], stored(11, []), undefined, []],
  ['it had run out', [hold('2020-01-01', { until: '2020-01-02' })], null, null, []],
  ['only a cache lags', [NEW], null, stored(10, [NEW]), [NEW]],
  ['the new cluster has it too', [NEW], stored(3, [NEW], 'b'), undefined, [NEW]],
])('nothing is lost when %s', async (_, before, read, onServer, holds) => {
  expect(await after(stored(10, before), read, onServer)).toMatchObject({ holds, told: [] });
});
