import { afterEach, expect, it, vi } from 'vitest';
import { WorkQueue } from '../../../src/daemon/queue/work-queue.js';

const [shop, blog] = ['shop', 'blog'].map((name) => ({ name, cluster: 'prod' }));

afterEach(() => void vi.useRealTimers());

it("offers each cluster's apps once, oldest first, and not while they run", () => {
  const queue = new WorkQueue(() => {});
  for (const app of [shop, blog, shop, { ...shop, cluster: 'dev' }]) queue.enqueue(app, 'webhook');
  expect(queue.takeReady('prod').map(({ name }) => name)).toEqual(['shop', 'blog']);
  const sync = queue.start(shop);
  queue.enqueue(shop, 'drift');
  expect([queue.start(shop), queue.takeReady('prod')]).toEqual([undefined, []]);
  sync.finish();
  expect(queue.takeReady('prod')).toEqual([{ name: 'shop', trigger: 'drift' }]);
  expect(queue.takeReady('dev')).toHaveLength(1);
});

it('lets a finished sync do nothing to the next one, and aborts a superseded wait', () => {
  const queue = new WorkQueue(() => {});
  const first = queue.start(shop);
  first.finish();
  const second = queue.start(shop);
  queue.supersede(shop);
  first.progress('waiting');
  first.finish();
  expect([second.isFinished(), second.signal.aborted]).toEqual([false, false]);
  second.progress('waiting');
  expect(second.signal.aborted).toBe(true);
});

it('requeues by the wall clock, also for a hold too long for one timer, and leaves no timer behind', () => {
  vi.useFakeTimers({ now: 0 });
  const year = 365 * 86_400_000;
  const onReady = vi.fn();
  const queue = new WorkQueue(onReady);
  queue.start(shop).finish({ retry: false, holdsExpireAt: [year] });
  queue.start(blog).finish({ retry: true, holdsExpireAt: [] });
  queue.remove(blog);
  vi.advanceTimersByTime(600_000);
  expect(onReady).not.toHaveBeenCalled();
  vi.setSystemTime(year);
  vi.advanceTimersByTime(60_000);
  expect([queue.takeReady('prod'), vi.getTimerCount()]).toEqual([[{ name: 'shop', trigger: 'hold' }], 0]);
});

it('lets an app that drifts be taken out of a sweep that is still waiting', () => {
  const queue = new WorkQueue(() => {});
  const app = (name) => ({ name, cluster: 'prod' });
  for (const name of 'abc') queue.enqueue(app(name), 'schedule');
  queue.enqueue(app('c'), 'drift');
  const first = queue.readyOn('prod').filter((name) => queue.get(app(name)).priority);
  expect(queue.takeReady('prod', first)).toEqual([{ name: 'c', trigger: 'schedule' }]);
  expect(queue.readyOn('prod')).toEqual(['a', 'b']);
  queue.start(app('c'));
  expect(queue.get(app('c')).priority).toBeUndefined();
});
