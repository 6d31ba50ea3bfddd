import { expect, it } from 'vitest';
import { HealthCache } from '../../../src/reconcile/health/cache.js';
import { failed, progressing } from '../../../src/reconcile/health/verdict.js';
import { job } from './objects.js';

const target = { type: { group: 'batch', kind: 'Job', namespaced: true }, namespace: 'shop', name: 'x' };
const withTtl = job({}, { ttlSecondsAfterFinished: 0 }, { uid: 'first' });

it("gives a Job's result by uid to anyone, and by name only to the reader that saw it", () => {
  const [cache, reader, other] = [new HealthCache(), {}, {}];
  cache.recordJob(reader, target, withTtl, failed('no'));
  expect(cache.jobResult(other, { ...target, uid: 'first' })).toEqual(failed('no'));
  expect(cache.jobResult(reader, target)).toEqual(failed('no'));
  expect(cache.jobResult(other, target)).toBeUndefined();
  expect(cache.jobResult(reader, { ...target, uid: 'second' })).toBeUndefined();
  expect(new HealthCache().jobResult(reader, { ...target, uid: 'first' })).toBeUndefined();
});

it('leaves its Job results to the next connection', () => {
  const results = new Map();
  new HealthCache(results).recordJob({}, target, withTtl, failed('no'));
  expect(new HealthCache(results).jobResult({}, { ...target, uid: 'first' })).toEqual(failed('no'));
});

it('keeps no result for a Job that still runs, or that has no TTL', () => {
  const [cache, reader] = [new HealthCache(), {}];
  cache.recordJob(reader, target, withTtl, progressing('running'));
  expect(cache.jobResult(reader, target)).toBeUndefined();
  cache.recordJob(reader, target, job({}, {}, { uid: 'second' }), failed('no'));
  expect(cache.jobResult(reader, target)).toBeUndefined();
});
