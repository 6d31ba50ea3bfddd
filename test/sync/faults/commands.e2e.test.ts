import fc from 'fast-check';
import { expect, it } from 'vitest';
import { container, webYaml } from '../../actions/support.js';
import { configMap, createSite, faultProxy, GATEWAY_REPLIES } from '../../support/index.js';
import { SEED } from './generations.js';

const MIXED = fc.sample(fc.noBias(fc.constantFrom(...GATEWAY_REPLIES, 'reset', 'lose-reply', { status: 503 })), {
  seed: SEED,
  numRuns: 1000,
});

/** Breaks the first attempt at every request, so that one run of a command meets a fault at each of its steps. */
function breakFirstAttempts(faultAt) {
  const broken = new Set();
  let count = 0;
  return ({ method, path, body }) => {
    const key = `${method} ${path} ${body}`;
    // Each 404 is checked against discovery, which is broken once only, or the retries would take twice as long.
    if (/^\/apis?$/.test(path) ? broken.has(key) : broken.delete(key)) return undefined;
    broken.add(key);
    return faultAt(count++);
  };
}

async function proxiedSite(files) {
  const site = await createSite({ files });
  const proxy = await faultProxy(site.cluster);
  site.routeThrough(proxy);
  const state = async (key) =>
    (await site.cluster.list('ConfigMap', site.stateNamespace))
      .flatMap(({ data }) => data[key] ?? [])
      .map((text) => JSON.parse(text));
  return { site, proxy, state, holds: async () => (await state('holds.json'))[0]?.holds ?? [] };
}

it.concurrent.each([
  ["a gateway's 404 page", () => GATEWAY_REPLIES[0]],
  [`a seeded fault (seed ${SEED})`, (i) => MIXED[i % MIXED.length]],
])('every command that writes does what it says, after %s at each of its requests', async (_, faultAt) => {
  const { site, proxy, state, holds } = await proxiedSite({
    'app/web.yaml': webYaml(),
    'app/old.yaml': configMap('old'),
  });
  const names = async () => (await site.cluster.list('ConfigMap', site.namespace)).map(({ metadata }) => metadata.name);
  const web = async () => container(await site.get('Deployment', 'web'));
  async function run(...args) {
    proxy.hook = args[0] === '--dry-run' ? undefined : breakFirstAttempts(faultAt);
    const { status, said } = await site.run(args);
    expect(status, `${args.join(' ')} said:\n${said}`).toBe(0);
  }

  await run('sync');
  expect(await names()).toEqual(['old']);

  site.commit({ 'app/old.yaml': null, 'app/new.yaml': configMap('new') });
  await run('--dry-run', 'sync', '--save-plan', 'plan.json');
  await run('sync', '--plan', 'plan.json');
  expect(await names()).toEqual(['new']);

  await run('set-image', 'shop', 'deploy/web', 'main=web:2');
  expect((await web()).image).toBe('web:2');
  await run('set-env', 'shop', 'deploy/web', 'MODE=test');
  expect((await web()).env).toEqual([{ name: 'MODE', value: 'test' }]);
  await run('rollback', 'shop', 'deploy/web');
  expect((await web()).env).toEqual([{ name: 'MODE', value: 'live' }]);

  await run('rollback', 'shop', '--hold', '--to', site.git('rev-parse', 'HEAD'));
  await run('suspend', 'shop');
  expect([(await web()).image, (await holds()).map(({ revision }) => !!revision)]).toEqual(['web:1', [true, false]]);
  await run('resume', 'shop');
  expect(await holds()).toEqual([]);

  await site.cluster.apply(configMap('found'), { namespace: site.namespace });
  await run('annotate', 'shop', 'configmap/found');
  expect((await site.get('ConfigMap', 'found')).metadata.annotations).toMatchObject({ 'trueup.dev/app': 'shop' });

  site.configure({ apps: undefined });
  await run('uninstall', 'shop');
  expect([await names(), await site.get('Deployment', 'web'), await state('record.json')]).toEqual([[], undefined, []]);
});

it.concurrent('a first suspend is stored although its create meets a conflict', async () => {
  const { site, proxy, holds } = await proxiedSite({ 'app/a.yaml': configMap('a') });
  const faults = [{ status: 409 }];
  proxy.hook = ({ write }) => (write ? faults.shift() : undefined);
  expect((await site.run(['suspend', '--all'])).status).toBe(0);
  expect([faults, await holds()]).toMatchObject([[], [{ since: expect.any(String) }]]);
});
