import { createHash } from 'node:crypto';
import { expect, test } from 'vitest';
import { canonical } from '../../../src/manifest/json.js';
import { everythingIn } from '../../render/project.js';
import { configMap, namespace, secret } from '../../support/index.js';
import { errorsOf, fluxTree, kustomization } from './support.js';

const inShop = { namespace: 'shop' };
const namesIn = (apps, ...names: string[]) => names.map((name) => Object.keys(apps[name].objects).sort());

test('an object that several Kustomizations render alike is applied by the one that goes first', async () => {
  const labelled = (app: string) => ({ commonMetadata: { labels: { app } } });
  const both = [namespace('shop'), configMap('both', {}, inShop)];
  const { apps } = fluxTree({
    'root/units.yaml': [
      kustomization('a', { dependsOn: [{ name: 'b' }], ...labelled('a') }),
      kustomization('b', labelled('b')),
      kustomization('c', {}, { namespace: 'other' }),
    ],
    'a/all.yaml': [...both, configMap('own', {}, inShop)],
    'b/all.yaml': both,
    'c/all.yaml': both,
  });
  const all = await apps();
  expect([errorsOf(all), namesIn(all, 'a', 'b', 'other.c')]).toEqual([{}, [['own'], ['both', 'shop'], []]]);
  expect(all['other.c']).toMatchObject({
    policy: { allowEmpty: true },
    after: expect.arrayContaining([expect.objectContaining({ name: 'b' })]),
    warnings: [
      { message: 'Namespace shop is left to app b, which renders it too', source: 'c/all.yaml' },
      { message: 'ConfigMap shop/both is left to app b, which renders it too' },
    ],
  });
  expect(all.a.policy.allowEmpty).toBe(false);
});

test.each([
  ['their content differs', { 'b/map.yaml': configMap('map', { k: 'other' }) }, {}, {}],
  ['they go to two namespaces', {}, {}, { namespace: 'other' }],
  ['another account applies one', {}, { serviceAccountName: 'team' }, {}],
])('each unit keeps its copy if %s', async (_, files, spec, metadata) => {
  const { apps } = fluxTree({
    'root/units.yaml': [kustomization('a'), kustomization('b', spec, metadata)],
    'a/map.yaml': configMap('map'),
    'b/map.yaml': configMap('map'),
    ...files,
  });
  expect(Object.values<{ resources: object[] }>(await apps()).flatMap(({ resources }) => resources)).toHaveLength(2);
});

test('a shared object goes to the next unit when the first drops it or is suspended', async () => {
  const units = (spec = {}) => ({ 'root/units.yaml': [kustomization('a', spec), kustomization('b')] });
  const { apps, commit } = fluxTree({ ...units(), 'a/map.yaml': configMap('map'), 'b/map.yaml': configMap('map') });
  const before = await apps();
  commit(units({ suspend: true }));
  expect(namesIn(await apps(), 'a', 'b')).toEqual([[], ['map']]);
  commit({ ...units(), 'a/map.yaml': configMap('another') });
  const after = await apps();
  expect([before, after].map((all) => namesIn(all, 'b'))).toEqual([[[]], [['map']]]);
  expect(after.b.inputKey).not.toBe(before.b.inputKey);
});

test('a shared Secret is compared anew by each command, since no digest of it is stored', async () => {
  const login = secret('login', { word: 'correct-horse' }, inShop);
  const { apps, cache, configure } = fluxTree({
    'root/units.yaml': [kustomization('a'), kustomization('b', { path: './a' })],
    'a/login.yaml': login,
  });
  const { metadata, ...rest } = (await apps()).a.objects.login;
  const compared = canonical({ ...rest, metadata: { ...metadata, labels: {}, annotations: {} } });
  expect(everythingIn(cache)).not.toContain(createHash('sha256').update(compared).digest('hex'));
  configure('# Other settings, so that nothing is remembered.\n[flux.lab]\npath = "root"\n');
  expect(namesIn(await apps(), 'a', 'b')).toEqual([['login'], []]);
});
