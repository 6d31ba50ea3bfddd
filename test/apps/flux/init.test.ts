import { expect, test } from 'vitest';
import { readCheckout } from '../../../src/cli/setup/init/checkout.js';
import { configText } from '../../../src/cli/setup/init/text.js';
import { findTrees } from '../../../src/cli/setup/init/trees/index.js';
import { configMap } from '../../support/index.js';
import { errorsOf, fluxTree, helmRelease, kustomization, source } from './support.js';

const found = async (files) => findTrees(await readCheckout(fluxTree(files).work));
const from = (kind: string, name: string) => ({ sourceRef: { kind, name } });

test('init finds each bootstrapped cluster, with the addresses that it needs', async () => {
  const cluster = (name: string) => ({
    [`clusters/${name}/flux-system/kustomization.yaml`]: { resources: ['gotk-sync.yaml'] },
    [`clusters/${name}/flux-system/gotk-sync.yaml`]: source('GitRepository', 'flux-system', {
      url: 'ssh://git@git.example.invalid/fleet',
    }),
    [`clusters/${name}/apps.yaml`]: kustomization('apps'),
  });
  const trees = await found({
    ...cluster('prod'),
    ...cluster('staging'),
    'apps/all.yaml': [
      source('HelmRepository', 'stable', { url: 'https://charts.example.invalid/' }),
      source('OCIRepository', 'web', { url: 'oci://registry.example.invalid/web' }),
      source('GitRepository', 'other', { url: 'https://git.example.invalid/other' }),
      kustomization('nested', { path: './apps', ...from('GitRepository', 'other') }),
    ],
  });
  expect(trees).toMatchObject({
    trees: [
      { tool: 'flux', path: 'clusters/prod' },
      { path: 'clusters/staging', rival: 'clusters/prod' },
    ],
    aliases: ['ssh://git@git.example.invalid/fleet'],
    remotes: [
      'https://charts.example.invalid',
      'https://git.example.invalid/other',
      'oci://registry.example.invalid/web',
    ],
  });
});

test('init finds the clusters that only a patch or the values of a chart name, and not each folder that renders itself', async () => {
  const { trees, remotes } = await found({
    'apps/crds/unit.yaml': kustomization('crds', { path: './apps/crds' }),
    'apps/crds/kustomization.yaml': { resources: ['https://files.example.invalid/a/download/v1.2.3/crds.yaml'] },
    'patches/a.yaml': kustomization('flux-system', { path: './fleet/a' }),
    'operator/values.yaml': { instance: { sync: { path: 'fleet/b' } } },
    'fleet/a/kustomization.yaml': { resources: ['../../apps/crds/unit.yaml'] },
    'fleet/b/unit.yaml': kustomization('other'),
  });
  expect([trees.map(({ path }) => path), remotes]).toEqual([
    ['fleet/a', 'fleet/b'],
    ['https://files.example.invalid/a/download'],
  ]);
});

test('init finds a top that nothing else renders, and the source that stands for the repository', async () => {
  const fleet = from('OCIRepository', 'fleet');
  const { work, configure, apps } = fluxTree({
    'k8s/clusters/a/top.yaml': kustomization('apps', fleet),
    'k8s/apps/child.yaml': kustomization('child', fleet),
    'k8s/child/map.yaml': configMap('child'),
  });
  const text = configText({
    url: 'work',
    repository: 'fleet',
    folders: [],
    ...(await findTrees(await readCheckout(work))),
  });
  expect((await findTrees(await readCheckout(work), ['k8s/clusters/a'])).trees).toMatchObject([
    { keys: { own_source_root: 'k8s' } },
  ]);
  const table = text.slice(text.indexOf('[flux.')).trim();
  expect(table).toBe('[flux.a]\npath = "k8s/clusters/a"\nown_source = "flux-system/fleet"\nown_source_root = "k8s"');
  configure(table);
  const all = await apps();
  expect([errorsOf(all), all.child.resources[0].source]).toEqual([{}, 'k8s/child/map.yaml']);
});

test('init offers, as a comment, to skip the signatures that trueup cannot check', async () => {
  const keyless = { provider: 'cosign' };
  const signed = (name: string, verify) =>
    source('OCIRepository', name, { url: `oci://registry.example.invalid/${name}`, verify });
  const trees = await found({
    'root/all.yaml': [
      signed('keyless', keyless),
      signed('keyed', { secretRef: { name: 'keys' } }),
      source('HelmRepository', 'shelf', { url: 'oci://registry.example.invalid/charts/' }),
      helmRelease('web', { chart: { spec: { chart: 'web', ...from('HelmRepository', 'shelf'), verify: keyless } } }),
    ],
  });
  expect(configText({ url: 'work', repository: 'fleet', folders: [], ...trees })).toContain(
    '# skip_verify = [ "oci://registry.example.invalid/charts/web", "oci://registry.example.invalid/keyless" ]\n',
  );
});

test('init allows the files that generators and patches fetch', async () => {
  const { remotes } = await found({
    'root/unit.yaml': kustomization('app'),
    'app/kustomization.yaml': {
      configMapGenerator: [{ name: 'boards', files: ['a.json=https://boards.example.invalid/a/b/c/download'] }],
      patchesStrategicMerge: ['https://files.example.invalid/patch.yaml', 'kind: A\nurl: https://a.invalid/?ref=b'],
    },
  });
  expect(remotes).toEqual([
    'https://boards.example.invalid/a/b/c/download',
    'https://files.example.invalid/patch.yaml',
  ]);
});
