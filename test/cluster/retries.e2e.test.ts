import { describe, expect, test } from 'vitest';
import { TrueupError } from '../../src/model/problem.js';
import { configMap, eventually, GATEWAY_REPLIES } from '../support/index.js';
import { CONFIG_MAPS, collect, setUp, times } from './fixtures.js';

const inTurn = (faults) => () => faults.shift();

describe.each([
  ['HTTP/2', true, '2.0'],
  ['HTTP/1.1', false, '1.1'],
])('over %s', (_, http2, httpVersion) => {
  const proxied = (options = {}) => setUp({ proxied: true, http2, ...options });

  test('requests share connections, and no more than the bound are in flight', async () => {
    const { client, proxy, target } = await proxied({ concurrency: 4 });
    const { promise: opened, resolve: open } = gate();
    proxy.hook = () => opened;
    const all = Promise.all(times(40, (i) => client.get(target(`c${i}`))));
    await eventually(() => proxy.requests.length >= 4);
    const urgent = client.view({ urgent: true }).serverVersion();
    await eventually(() => proxy.requests.some(({ path }) => path === '/version'));
    expect(proxy.requests).toHaveLength(5);
    open();
    await all;
    expect(await urgent).toMatch(/^v1\./);
    expect(proxy.requests[0].httpVersion).toBe(httpVersion);
    expect(proxy.connections).toBeLessThanOrEqual(http2 ? 1 : 6);
  });

  test.each([
    'reset',
    'lose-reply',
    { status: 429 },
    { status: 500 },
    { status: 500, reason: '', message: 'etcdserver: leader changed' },
    { status: 502, body: '<h1>Bad Gateway</h1>' },
    { status: 503 },
    { status: 504 },
    { status: 200, body: '{"cut' },
  ])('an apply survives %j', async (fault) => {
    const { client, proxy, apply } = await proxied();
    proxy.hook = inTurn([fault, fault]);
    expect((await client.send(apply('a'))).object.metadata.uid).toBeDefined();
    expect(proxy.requests).toHaveLength(3);
  });

  test('a request that hangs is given up and sent again', async () => {
    const { client, proxy, apply } = await proxied({ timing: { requestMs: 2000 } });
    await client.serverVersion();
    proxy.hook = inTurn(['hang']);
    expect((await client.send(apply('a'))).object.data).toEqual({ key: 'value' });
  });

  test("a view's timeout covers the retries, and fails nobody else", async () => {
    const { client, proxy } = await proxied({ concurrency: 1 });
    await client.serverVersion();
    proxy.hook = ({ headers }) => (headers['user-agent'].includes('hasty') ? 'hang' : undefined);
    const [hasty, patient] = [client.view({ timeoutMs: 100, agent: 'hasty' }).serverVersion(), client.serverVersion()];
    await expect(hasty).rejects.toThrow(/cannot reach the cluster "lab" at https:.*no answer within/);
    expect(await patient).toMatch(/^v1\./);
  });

  test('fences stop a write that is queued or between attempts, and never a read or a dry run', async () => {
    const { client, proxy, apply, target } = await proxied({ concurrency: 1 });
    let leading = true;
    const fence = () => {
      if (!leading) throw new TrueupError('not-leader', 'deposed');
    };
    const fenced = client.view({ fence }).view({ fence() {} });
    proxy.hook = ({ write }) => {
      leading = false;
      return write ? { status: 503 } : undefined;
    };
    const results = await Promise.allSettled([fenced.send(apply('a')), fenced.send(apply('b'))]);
    expect(results.map(({ reason }) => reason.code)).toEqual(['not-leader', 'not-leader']);
    await fenced.dryRun(apply('a'));
    expect(await fenced.get(target('a'))).toBeUndefined();
    expect(proxy.requests.filter(({ write }) => write)).toHaveLength(1);
  });
});

function gate() {
  let resolve;
  const promise = new Promise((done) => {
    resolve = done;
  });
  return { promise, resolve };
}

test.each([
  [{ status: 400 }, 1],
  [{ status: 403 }, 1],
  [{ status: 409 }, 1],
  [{ status: 422 }, 1],
  [{ status: 500, message: 'Internal error occurred: failed calling webhook "a.example.com": connection refused' }, 2],
  [{ status: 503 }, 5],
])('a lasting %j is given %i attempts', async (fault, attempts) => {
  const { client, proxy, apply } = await setUp({ proxied: true });
  proxy.hook = () => fault;
  await expect(client.send(apply('a'))).rejects.toMatchObject({ status: fault.status });
  expect(proxy.requests).toHaveLength(attempts);
});

test.each(GATEWAY_REPLIES)('a lasting %j from a gateway is no answer to any request', async (fault) => {
  const { client, proxy, namespace, apply, target } = await setUp({ proxied: true });
  const { uid } = (await client.send(apply('a'))).object.metadata;
  // Discovery still works, as when one route or one backend of several is broken.
  proxy.hook = ({ path }) => (/^\/apis?$/.test(path) ? undefined : fault);
  for (const ask of [
    () => client.get(target('a')),
    () => collect(client.listMetadata(CONFIG_MAPS, { namespace })),
    () => client.send({ verb: 'delete', target: target('a'), uid, propagation: 'Background' }),
    () => client.send({ verb: 'merge-patch', target: target('a'), body: {} }),
    () => client.can('get', target('a')),
    () => client.serverVersion(),
  ]) {
    await expect(ask()).rejects.toMatchObject({ code: 'unreachable' });
  }
  proxy.hook = () => fault;
  await expect(client.get(target('a'))).rejects.toMatchObject({ code: 'unreachable' });
});

test("the server's own bare 404 for a kind that it does not serve counts", async () => {
  const { client, target } = await setUp();
  for (const group of ['gone.example.com', 'apps']) {
    const type = { ...CONFIG_MAPS, group };
    expect(await client.get({ ...target('a'), type })).toBeUndefined();
    await expect(collect(client.list(type))).rejects.toMatchObject({ status: 404 });
  }
});

test.each(['reset', { status: 429 }, { status: 503 }, { status: 404, body: 'no route' }])(
  'with patience a request outlasts %j, until its time is up or it is stopped',
  async (fault) => {
    const { client, proxy, apply } = await setUp({ proxied: true, timing: { backoffMs: 0 } });
    const isWrite = ({ write }) => write;
    proxy.hook = ({ write }) => (write && proxy.requests.filter(isWrite).length <= 20 ? fault : undefined);
    expect((await client.view({ patience: { ms: 200_000 } }).send(apply('a'))).object.data).toEqual({ key: 'value' });

    proxy.hook = ({ write }) => (write ? fault : undefined);
    for (const patience of [{ ms: 100 }, { ms: 3_600_000, signal: AbortSignal.timeout(100) }])
      await expect(client.view({ patience }).send(apply('a'))).rejects.toBeInstanceOf(TrueupError);
  },
);

test('a retry waits as long as Retry-After says', async () => {
  const { client, proxy } = await setUp({ proxied: true });
  const arrivals = [];
  proxy.hook = () =>
    arrivals.push(performance.now()) === 1 ? { status: 429, headers: { 'retry-after': '1' } } : undefined;
  await client.serverVersion();
  expect(arrivals[1] - arrivals[0]).toBeGreaterThan(990);
});

test('a write that would do harm twice is not sent again after a lost reply', async () => {
  const { client, cluster, proxy, namespace, target } = await setUp({ proxied: true });
  const finalizers = ['example.com/a', 'example.com/b'];
  await cluster.apply(configMap('a', {}, { namespace, finalizers }));
  proxy.hook = () => 'lose-reply';
  for (const write of [
    { verb: 'create', target: target(''), body: configMap('', {}, { generateName: 'hook-' }) },
    { verb: 'json-patch', target: target('a'), body: [{ op: 'remove', path: '/metadata/finalizers/0' }] },
  ]) {
    await expect(client.send(write)).rejects.toMatchObject({ code: 'unreachable' });
  }
  const live = await cluster.list('ConfigMap', namespace);
  expect(live.map(({ metadata }) => metadata.finalizers)).toEqual([['example.com/b'], undefined]);
});

test('when the server stops answering, the queue behind the first failure fails with it', async () => {
  const { client, proxy, target } = await setUp({ proxied: true, concurrency: 2 });
  await client.serverVersion();
  proxy.hook = () => 'reset';
  const results = await Promise.allSettled(times(200, (i) => client.get(target(`c${i}`))));
  expect(new Set(results.map(({ reason }) => reason.code))).toEqual(new Set(['unreachable']));
  expect(proxy.requests.length).toBeLessThanOrEqual(13);
  proxy.hook = undefined;
  expect(await client.get(target('a'))).toBeUndefined();
});

test('one request that keeps breaking does not fail the others', async () => {
  const { client, proxy, target } = await setUp({ proxied: true, concurrency: 2, timing: { backoffMs: 20 } });
  proxy.hook = ({ path }) => (path.endsWith('/c0') ? 'reset' : { delayMs: 20 });
  const results = await Promise.allSettled(times(50, (i) => client.get(target(`c${i}`))));
  expect(results.filter(({ status }) => status === 'rejected')).toHaveLength(1);
});

test('a closed port is named, with the cluster and its address', async () => {
  const { client, proxy } = await setUp({ proxied: true });
  proxy.close();
  await expect(client.discover()).rejects.toThrow(
    `cannot reach the cluster "lab" at ${proxy.server}: connection refused`,
  );
});

test('the log tells of requests, and never of bodies or tokens', async () => {
  const lines = [];
  const write = (...entry) => lines.push(JSON.stringify(entry));
  const { client, proxy, login, apply } = await setUp({ proxied: true, log: { trace: write, debug: write } });
  proxy.hook = inTurn([{ status: 503, message: 'echo of hush-hush' }]);
  await client.send(apply('a', { key: 'hush-hush' }));
  expect(lines.join()).toMatch(/"status":503.*retrying.*"status":201/);
  expect(lines.join()).not.toMatch(new RegExp(`hush-hush|${login.token}`));
});
