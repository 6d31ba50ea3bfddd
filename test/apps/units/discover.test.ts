import { expect, test, vi } from 'vitest';
import { countingPath } from '../../render/project.js';
import { configMap, crd, namespace, secret, widget } from '../../support/index.js';
import { application, applicationSet, applicationSpec, URL } from '../argocd/definitions.js';
import { argoTree } from '../argocd/tree.js';

const unit = (name, path = name, into = 'argocd') =>
  application(name, applicationSpec(into, { path }, { syncPolicy: {} }));

test('circles, rival definitions and depth fail the unit that has them', async () => {
  const chain = Array.from({ length: 22 }, (_, i) => [`level${i}/a.yaml`, unit(`level${i + 1}`)]);
  const long = 'x'.repeat(70);
  const apps = await argoTree({
    ...Object.fromEntries(chain),
    'root/a.yaml': [
      unit('ping'),
      unit('left'),
      unit('right'),
      unit('level0'),
      unit('seed', 'absent'),
      unit(long, 'leaf'),
    ],
    'ping/a.yaml': unit('pong'),
    'pong/a.yaml': unit('ping'),
    'left/a.yaml': [unit('rival', 'leaf'), unit('same', 'leaf'), unit('seed', 'leaf')],
    'right/a.yaml': [unit('rival', 'other'), unit('same', 'leaf')],
    'leaf/a.yaml': configMap('leaf'),
  }).apps();
  const failing = Object.values(apps).filter(({ error }) => error);
  expect(Object.fromEntries(failing.map(({ name, error }) => [name, error]))).toEqual({
    pong: expect.stringContaining('in a circle: ping -> pong -> ping'),
    rival: expect.stringMatching(/^right\/a.yaml:1: .*defined twice.*left\/a.yaml:1/),
    level19: expect.stringContaining('nested over 20 deep'),
  });
  expect(apps.seed).toMatchObject({ names: ['leaf'], parent: { name: 'left' } });
  expect(Object.keys(apps)).toContainEqual(expect.stringMatching(/^x{54}-[0-9a-f]{8}$/));
});

test('a unit goes after the makers of its namespace and its CRDs, even where one is its own child', async () => {
  const apps = await argoTree({
    'root/a.yaml': [unit('user', 'user', 'shop'), unit('spaces')],
    'user/a.yaml': [widget('example.com', 'one'), unit('operator')],
    'operator/a.yaml': crd('example.com'),
    'spaces/a.yaml': namespace('shop'),
  }).apps();
  const after = (name) => apps[name].after.map((each) => each.name).sort();
  expect([after('user'), after('operator')]).toEqual([['argocd.lab', 'operator', 'spaces'], []]);
});

test('a new process lists an unchanged tree with no program, and an earlier commit has its own definitions', async () => {
  const generators = [{ list: { elements: [{ name: 'made' }] } }];
  const made = (path) =>
    applicationSet('set', {
      goTemplate: true,
      generators,
      template: { metadata: { name: '{{ .name }}' }, spec: applicationSpec('shop', { path }) },
    });
  const tree = argoTree({
    'root/kustomization.yaml': 'resources: [a.yaml]',
    'root/a.yaml': [made('old'), secret('password', { key: 'hunter2-hunter2' })],
    'old/a.yaml': configMap('old'),
    'new/a.yaml': configMap('new'),
  });
  const { PATH, starts } = await countingPath(tree.home, 'helm', 'kustomize');
  vi.stubEnv('PATH', PATH);
  await tree.list();
  const before = starts().length;
  tree.configure(`aliases = ["${URL}"]\n[argocd.lab]\npath = "root"\n# Another session.`);
  expect((await tree.list()).apps.map(({ name }) => name)).toEqual(['argocd.lab', 'applicationset.set', 'made']);
  expect([before > 0, starts().length]).toEqual([true, before]);

  tree.commit({ 'root/a.yaml': made('new') });
  expect([(await tree.render('made')).names, (await tree.render('made', { ref: tree.first })).names]).toEqual([
    ['shop', 'new'],
    ['shop', 'old'],
  ]);
});

test('units with equal inputs on several clusters share one build', async () => {
  const destination = { name: '{{name}}', namespace: 'shop' };
  const template = {
    metadata: { name: 'web-{{name}}' },
    spec: applicationSpec('shop', { path: 'web' }, { destination }),
  };
  const tree = argoTree(
    {
      'root/set.yaml': applicationSet('set', { generators: [{ clusters: {} }], template }),
      'web/kustomization.yaml': 'resources: [a.yaml]',
      'web/a.yaml': configMap('web'),
    },
    'cluster = "a"\n[clusters.a]\n[clusters.b]\n[clusters.c]',
  );
  const { PATH, builds } = await countingPath(tree.home, 'kustomize');
  vi.stubEnv('PATH', PATH);
  const apps = await tree.apps();
  expect([apps['web-b'].names, apps['web-c'].names, builds()]).toEqual([['web'], ['web'], ['kustomize']]);
});
