import { join } from 'node:path';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { shardOf } from '../../../src/daemon/shard.js';
import { daemonSite, runDaemon } from '../../daemon/harness.js';
import { ageKey, sops } from '../../render/project.js';
import {
  configMap,
  createSite,
  deployment,
  eventually,
  mustRun,
  namespace,
  rolledOut,
  secret,
  sharedCluster,
} from '../../support/index.js';
import { asFiles, ECHO, helmRelease, kustomization, ownChart } from './support.js';

const fluxSite = (keys = {}) => createSite({ app: null, config: { flux: { lab: { path: 'root', ...keys } } } });

test('a tree goes out whole on a cluster without Flux, and only what Flux would delete is deleted', async () => {
  const site = await fluxSite();
  const shop = `${site.name}-shop`;
  const home = { namespace: site.name };
  const ignore = [{ paths: ['/data/scratch'], target: { labelSelector: 'loose' } }];
  const postBuild = { substituteFrom: [{ kind: 'ConfigMap', name: 'settings' }] };
  const units = (more = {}) => [
    kustomization('base', {}, home),
    kustomization('placeholder', {}, home),
    kustomization('shop', { dependsOn: [{ name: 'base' }], targetNamespace: shop, postBuild, ignore, ...more }, home),
  ];
  const web = helmRelease('web', { ...ownChart(), values: { word: '${WORD}' } });
  const get = (name: string) => site.cluster.get('ConfigMap', name, shop);
  site.commit(
    asFiles({
      ...ECHO,
      'root/units.yaml': units(),
      'base/all.yaml': [namespace(shop), configMap('settings', { WORD: 'hello' }, home)],
      'shop/map.yaml': configMap(
        'map',
        { scratch: 'git' },
        { labels: { loose: 'yes' }, annotations: { 'helm.sh/hook': 'test' } },
      ),
      'shop/web.yaml': web,
      'placeholder/.gitkeep': '',
      'base/tenant.yaml': [
        { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'team', namespace: shop } },
        {
          apiVersion: 'rbac.authorization.k8s.io/v1',
          kind: 'RoleBinding',
          metadata: { name: 'team', namespace: shop },
          roleRef: { kind: 'ClusterRole', name: 'cluster-admin' },
          subjects: [{ kind: 'ServiceAccount', name: 'team' }],
        },
        kustomization('team', { serviceAccountName: 'team' }, { namespace: shop }),
      ],
      'team/map.yaml': configMap('team'),
      'shop/old.yaml': helmRelease('old', ownChart()),
    }),
  );
  await site.converge();
  expect((await get('web')).data.word).toBe('hello');

  await site.cluster.patch('ConfigMap', 'map', shop, { data: { scratch: 'by hand' } });
  site.commit({ 'shop/old.yaml': null });
  expect((await site.report()).actions).toEqual([`delete ConfigMap ${shop}/old`]);

  site.commit(asFiles({ 'root/units.yaml': units({ suspend: true }), 'shop/web.yaml': null }));
  const suspended = await site.report();
  expect([suspended.actions, suspended.apps.find(({ name }) => name.endsWith('.shop')).state]).toEqual([
    [],
    'suspended',
  ]);

  const stateOfShop = async () => (await site.report(['status'])).apps.find(({ name }) => name.endsWith('.shop')).state;
  expect(await stateOfShop()).toBe('suspended');
  site.commit(asFiles({ 'root/units.yaml': units(), 'shop/web.yaml': web }));
  expect([(await site.report()).actions, await stateOfShop()]).toEqual([[], 'synced']);

  site.commit({ 'root/units.yaml': 'kind: [\n' });
  expect((await site.report(['sync'], { status: 1 })).actions).toEqual([]);
  expect(await get('web')).toBeDefined();
});

test('a dependant waits for the objects in healthChecks, whoever makes them, and for no others', async () => {
  const site = await fluxSite();
  const home = { namespace: site.name };
  const healthChecks = [{ apiVersion: 'apps/v1', kind: 'Deployment', name: 'foreign', ...home }];
  site.commit(
    asFiles({
      'root/units.yaml': [
        kustomization('first', { healthChecks }, home),
        kustomization('second', { dependsOn: [{ name: 'first' }] }, home),
      ],
      'first/unchecked.yaml': deployment('unchecked', {}, home),
      'second/map.yaml': configMap('second', { k: 'v' }, home),
    }),
  );
  const foreign = await site.cluster.apply(deployment('foreign', {}, home));
  const running = site.start(['sync']);
  await eventually(() => site.get('Deployment', 'unchecked'));
  await eventually(() => site.events().some(({ objectRef }) => objectRef?.name === 'foreign'));
  expect(await site.get('ConfigMap', 'second')).toBeUndefined();
  await site.cluster.setStatus('Deployment', 'foreign', site.name, rolledOut(foreign));
  expect((await running.exited).status).toBe(0);
  expect(await site.get('ConfigMap', 'second')).toBeDefined();
});

test('the daemon syncs a tree and shows its units, each judged by its own healthCheckExprs', async () => {
  const site = await daemonSite({ app: null, config: { flux: { lab: { path: 'root' } } } });
  const home = { namespace: site.name };
  const judged = (check) => ({ wait: true, healthCheckExprs: [check] });
  const byKey = { apiVersion: 'v1', kind: 'ConfigMap', failed: "data.key == 'bad'", current: 'true' };
  site.commit(
    asFiles({
      'root/units.yaml': [
        kustomization(
          'lenient',
          judged({ apiVersion: 'apps/v1', kind: 'Deployment', current: 'has(spec.template)' }),
          home,
        ),
        kustomization('strict', { ...judged(byKey), dependsOn: [{ name: 'lenient' }] }, home),
      ],
      'lenient/web.yaml': deployment('never-rolled-out', {}, home),
      'strict/map.yaml': configMap('map', { key: 'bad' }, home),
    }),
  );
  const daemon = await runDaemon(site);
  const unit = (name: string) => ({
    name: `${site.name}.${name}`,
    integration: 'flux',
    parent: { name: 'flux.lab', cluster: 'lab' },
  });
  await daemon.until({ ...unit('lenient'), state: 'synced', health: 'healthy' });
  await daemon.until({ ...unit('strict'), health: 'failed' });
  site.commit(asFiles({ 'strict/map.yaml': configMap('map', { key: 'good' }, home) }));
  await daemon.push();
  await daemon.until({ ...unit('strict'), state: 'synced', health: 'healthy' });
});

test('taking over a release changes no pod template, keeps its generated values and runs no install hook', async () => {
  const site = await fluxSite({ take_over: ['flux'] });
  const [target, storage] = [site.name, `${site.name}-flux`];
  await site.cluster.createNamespace(storage);
  const owner = { 'helm.toolkit.fluxcd.io/name': 'web', 'helm.toolkit.fluxcd.io/namespace': storage };
  const web = deployment('web');
  web.spec.template.metadata.labels.chart = '{{ .Chart.Version | replace "+" "_" }}';
  const chart = {
    'chart/Chart.yaml': 'apiVersion: v2\nname: web\nversion: 1.0.0+4\n',
    'chart/values.yaml': 'a: b\n',
    'chart/templates/web.yaml': stringify(web).replace(/'(\{\{.*\}\})'/, '$1'),
    'chart/templates/token.yaml':
      'apiVersion: v1\nkind: Secret\nmetadata: {name: token}\nstringData: {token: "{{ randAlphaNum 20 }}"}\n',
    'chart/templates/hook.yaml': configMap('seed', { k: 'v' }, { annotations: { 'helm.sh/hook': 'post-install' } }),
  };
  site.commit(asFiles(chart));
  await mustRun('helm', [
    'install',
    'web',
    join(site.work, 'chart'),
    '--no-hooks',
    '-n',
    target,
    '--kubeconfig',
    site.cluster.kubeconfig,
  ]);
  // As helm-controller leaves it: the release lies in the HelmRelease's namespace, and every object has Flux's labels.
  const { type, data, metadata } = await site.get('Secret', 'sh.helm.release.v1.web.v1');
  await site.cluster.apply({
    apiVersion: 'v1',
    kind: 'Secret',
    type,
    data,
    metadata: { name: metadata.name, labels: metadata.labels, namespace: storage },
  });
  await site.cluster.delete('Secret', metadata.name, target);
  for (const [kind, name] of [
    ['Secret', 'token'],
    ['Deployment', 'web'],
  ])
    await site.cluster.patch(kind, name, target, { metadata: { labels: owner } }, { manager: 'helm-controller' });
  const before = { web: await site.get('Deployment', 'web'), token: await site.get('Secret', 'token') };

  const spec = {
    ...ownChart('chart', { valuesFiles: ['chart/values.yaml'] }),
    releaseName: 'web',
    targetNamespace: target,
    install: { disableWait: true },
  };
  site.commit(
    asFiles({
      'chart/Chart.yaml': 'apiVersion: v2\nname: web\nversion: 1.0.0\n',
      'root/web.yaml': helmRelease('web', spec, { namespace: storage }),
    }),
  );
  const { real } = await site.converge();
  expect(real.actions).toEqual(['adopt Deployment web', 'adopt Secret token']);
  expect((await site.get('Deployment', 'web')).spec.template).toEqual(before.web.spec.template);
  expect((await site.get('Secret', 'token')).data).toEqual(before.token.data);
});

test('the way back: Helm and kustomize-controller own the objects again, and remove a field that git drops', async () => {
  const site = await fluxSite({ take_over: ['flux', 'helm'] });
  const home = { namespace: site.name };
  const helm = (...args: string[]) =>
    mustRun('helm', [
      ...args,
      'web',
      join(site.work, 'chart'),
      '-n',
      site.name,
      '--kubeconfig',
      site.cluster.kubeconfig,
    ]);
  const labels = { 'kustomize.toolkit.fluxcd.io/name': 'plain', 'kustomize.toolkit.fluxcd.io/namespace': site.name };
  const asFlux = (data) =>
    site.cluster.apply(configMap('plain', data, { ...home, labels }), { manager: 'kustomize-controller' });
  const commit = (data, more = {}) =>
    site.commit(
      asFiles({
        'plain/map.yaml': configMap('plain', data),
        'chart/templates/map.yaml': configMap('web', data),
        ...more,
      }),
    );
  const live = () => Promise.all(['plain', 'web', 'later'].map((name) => site.get('ConfigMap', name)));
  commit(
    { a: '1' },
    {
      'chart/Chart.yaml': ECHO['chart/Chart.yaml'],
      'root/units.yaml': [
        kustomization('plain', {}, home),
        helmRelease('web', ownChart('chart', { reconcileStrategy: 'Revision' }), home),
      ],
    },
  );
  await Promise.all([helm('install'), asFlux({ a: '1' })]);
  commit({ a: '2', b: '2' }, { 'chart/templates/later.yaml': configMap('later') });
  await site.report();
  const uids = (await live()).map(({ metadata }) => metadata.uid);

  site.configure({ flux: undefined });
  // The flags are what helm-controller sets.
  const upgrade = () => helm('upgrade', '--take-ownership', '--force-conflicts');
  await Promise.all([upgrade(), asFlux({ a: '2', b: '2' })]);
  const left = (await site.report(['status'])).apps.map(({ name }) => name);
  for (const name of left) await site.report(['uninstall', '--orphan', name]);
  commit({ a: '3' });
  await Promise.all([upgrade(), asFlux({ a: '3' })]);

  const after = await live();
  expect(after.map(({ data, metadata }) => [data, metadata.uid])).toEqual([
    [{ a: '3' }, uids[0]],
    [{ a: '3' }, uids[1]],
    [{ key: 'value' }, uids[2]],
  ]);
  expect([JSON.stringify(after).includes('trueup'), (await site.report(['status'])).apps]).toEqual([false, []]);
});

test('an object that two Kustomizations render is deleted only when both have dropped it', async () => {
  const site = await fluxSite();
  const home = { namespace: site.name };
  site.commit(
    asFiles({
      'root/units.yaml': [kustomization('a', {}, home), kustomization('b', {}, home)],
      'a/own.yaml': configMap('a'),
      'b/own.yaml': configMap('b'),
      'b/both.yaml': configMap('both'),
    }),
  );
  const uid = async () => (await site.cluster.get('ConfigMap', 'both', site.name))?.metadata.uid;
  await site.converge();
  const first = await uid();
  for (const content of [configMap('both'), null]) {
    site.commit(asFiles({ 'a/both.yaml': content }));
    await site.report();
    expect(await uid()).toBe(first);
  }
  site.commit({ 'b/both.yaml': null });
  expect((await site.report()).actions).toEqual(['delete ConfigMap both']);
});

async function sharingSite(files = {}) {
  const site = await fluxSite();
  const units = (spec = {}) => ({
    'root/units.yaml': [
      kustomization('a', spec, { namespace: site.name }),
      kustomization('b', {}, { namespace: site.name }),
    ],
  });
  const own = { 'a/own.yaml': configMap('a'), 'b/own.yaml': configMap('b') };
  site.commit(asFiles({ ...units(), ...own, 'b/both.yaml': configMap('both'), ...files }));
  return { site, units, a: `${site.name}.a`, b: `${site.name}.b` };
}

test('a Kustomization is not synced while the owner of an object that it shares has yet to apply it', async () => {
  const { site, units, a, b } = await sharingSite({ 'a/both.yaml': configMap('both') });
  const stateOfB = async (args: string[]) =>
    (await site.report(args, { status: 1 })).apps.find(({ name }) => name === b);
  const blocked = { state: 'blocked', reason: expect.stringContaining(`app "${a}", which has yet to apply ConfigMap`) };
  expect(await stateOfB(['sync', b])).toMatchObject(blocked);
  await site.converge();

  const changed = configMap('both', { k: 'changed' });
  site.commit(
    asFiles({ ...units({ dependsOn: [{ name: 'absent' }] }), 'a/both.yaml': changed, 'b/both.yaml': changed }),
  );
  for (const args of [['--dry-run', 'sync'], ['sync'], ['sync']]) expect(await stateOfB(args)).toMatchObject(blocked);
  site.commit(asFiles(units()));
  expect((await site.converge()).real.actions).toEqual(['update ConfigMap both']);
});

test('an owner that is held at a commit without a shared object does not delete it', async () => {
  const { site, a } = await sharingSite();
  await site.report();
  site.commit(asFiles({ 'a/both.yaml': configMap('both'), 'a/own.yaml': configMap('a', { k: 'changed' }) }));
  await site.report();
  expect((await site.report(['rollback', a, '--hold'])).actions).toEqual(['update ConfigMap a']);
  expect((await site.report()).actions).toEqual([]);
  expect(await site.get('ConfigMap', 'both')).toBeDefined();
});

test('force makes an object anew when an immutable field changes', async () => {
  const site = await fluxSite();
  const home = { namespace: site.name };
  const frozen = (key: string) => ({ 'app/map.yaml': { ...configMap('map', { key }), immutable: true } });
  site.commit(asFiles({ 'root/unit.yaml': kustomization('app', {}, home), ...frozen('old') }));
  await site.report();
  site.commit(asFiles(frozen('new')));
  await site.report(['sync'], { status: 1 });
  site.commit(asFiles({ 'root/unit.yaml': kustomization('app', { force: true }, home) }));
  expect((await site.report()).actions).toEqual(['replace ConfigMap map']);
});

test('shards share the units of a tree, and repair those of a broken parent at their delivered revision', async () => {
  const site = await daemonSite({ app: null, config: { flux: { lab: { path: 'root' } } } });
  const home = { namespace: site.name };
  const shardOfUnit = (name: string) => shardOf({ name: `${site.name}.${name}`, cluster: 'lab' }, 2);
  const candidates = Array.from({ length: 64 }, (_, i) => `unit-${i}`);
  const names = [0, 1].map((id) => candidates.find((name) => shardOfUnit(name) === id));
  const maps = (key: string) => Object.fromEntries(names.map((name) => [`${name}/map.yaml`, configMap(name, { key })]));
  const units = [kustomization(names[0], {}, home), kustomization(names[1], { dependsOn: [{ name: names[0] }] }, home)];
  site.commit(asFiles({ 'root/units.yaml': units, ...maps('old') }));
  const shards = await Promise.all(['0', '1'].map((id) => runDaemon(site, ['--shards', '2', '--shard-id', id])));
  const untilEach = (fields) =>
    Promise.all(shards.map((shard, id) => shard.until({ name: `${site.name}.${names[id]}`, ...fields })));
  await untilEach({ state: 'synced' });

  site.commit(asFiles({ 'root/units.yaml': 'apiVersion: v1\nkind: [\n', ...maps('new') }));
  await Promise.all(shards.map((shard) => shard.push()));
  await untilEach({ errors: [{ code: 'parent-broken' }] });
  for (const name of names) await site.edit(name, 'by hand');
  for (const name of names) await site.untilValue(name, 'old');

  site.commit(asFiles({ 'root/units.yaml': units }));
  await Promise.all(shards.map((shard) => shard.push()));
  for (const name of names) await site.untilValue(name, 'new');
});

test('a bootstrapped tree is decrypted with the key on the cluster, and can reach another cluster by kubeConfig', async () => {
  const clusters = { lab: sharedCluster(), edge: sharedCluster(1) };
  const site = await createSite({ app: null, clusters, config: { flux: { lab: { path: 'root', cluster: 'lab' } } } });
  const home = { namespace: site.name };
  const { identity, recipient } = await ageKey();
  await site.cluster.apply(secret('age', { 'a.agekey': identity }, home));
  const plain = stringify(secret('vars', { WORD: 'correct-horse' }, home));
  const postBuild = { substituteFrom: [{ kind: 'Secret', name: 'vars' }] };
  site.commit(
    asFiles({
      'root/sync.yaml': kustomization('root', { decryption: { provider: 'sops', secretRef: { name: 'age' } } }, home),
      'root/vars.yaml': sops('vars.yaml', plain, '--age', recipient, '--encrypted-regex', '^stringData$'),
      'root/away.yaml': kustomization(
        'away',
        { postBuild, kubeConfig: { secretRef: { name: 'edge-kubeconfig' } } },
        home,
      ),
      'away/map.yaml': configMap('away', { k: 'is ${WORD}' }, home),
    }),
  );
  const { actions, said } = await site.report();
  expect(actions).toEqual(['create ConfigMap away', 'create Secret vars']);
  expect((await clusters.edge.get('ConfigMap', 'away', site.name)).data).toEqual({ k: 'is correct-horse' });
  expect(said).not.toContain('correct-horse');
});
