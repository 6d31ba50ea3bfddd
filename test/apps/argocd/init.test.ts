import { parse } from 'smol-toml';
import { expect, test } from 'vitest';
import { readCheckout } from '../../../src/cli/setup/init/checkout.js';
import { configText } from '../../../src/cli/setup/init/text.js';
import { findTrees } from '../../../src/cli/setup/init/trees/index.js';
import { configMap } from '../../support/index.js';
import { application, applicationSpec, appProject, URL } from './definitions.js';
import { argoTree } from './tree.js';

test('init finds a tree whose definitions are values of the chart argocd-apps', async () => {
  const repository = 'https://charts.example.invalid';
  const generators = [{ git: { repoURL: URL, directories: [{ path: 'system/*' }] } }];
  const { work } = argoTree({
    'system/argo/Chart.yaml': { apiVersion: 'v2', name: 'argo', dependencies: [{ name: 'argocd-apps', repository }] },
    'system/argo/values.yaml': { 'argocd-apps': { applicationsets: { root: { generators } } } },
    'system/web/a.yaml': configMap('web'),
  });
  expect(await findTrees(await readCheckout(work))).toMatchObject({
    trees: [{ tool: 'argocd', path: 'system/argo' }],
    aliases: [URL],
    remotes: [repository],
  });
});

const app = (name, path, more = {}) => application(name, applicationSpec('shop', { path }, more));
const found = async (files) => findTrees(await readCheckout(argoTree(files).work));
const chart = (folder, name, path) => ({
  [`${folder}/Chart.yaml`]: { apiVersion: 'v2', name, version: '1.0.0' },
  [`${folder}/templates/a.yaml`]: `{{- if true }}\napiVersion: argoproj.io/v1alpha1\nkind: Application\nspec:\n  source:\n    path: ${path}\n{{- end }}`,
});

test('init passes over values that hold a definition, and over a folder that a template renders', async () => {
  const { trees } = await found({
    'terraform/values.yaml': { extraObjects: [app('root', 'bootstrap')] },
    ...chart('bootstrap', 'root', 'sets'),
    'sets/a.yaml': app('web', 'web'),
  });
  expect(trees).toMatchObject([{ path: 'bootstrap' }]);
});

test('init makes one tree of tops that share projects, and loses no chart in a common folder', async () => {
  const { trees } = await found({
    'deploy/apps/a.yaml': app('web', 'web', { project: 'team' }),
    'deploy/apps/nested/a.yaml': app('nested', 'web'),
    'deploy/projects/a.yaml': appProject('team', {}),
    ...chart('deploy/system', 'system', 'dns'),
  });
  expect(trees).toMatchObject([{ path: 'deploy/apps', keys: { more_paths: ['deploy/projects', 'deploy/system'] } }]);
});

test('a common folder stands for its tops, unless it would pass over one that is in use', async () => {
  const listed = { 'deploy/a/kustomization.yaml': 'resources: [on.yaml]', 'deploy/a/on.yaml': app('on', 'web') };
  const projects = { 'deploy/projects/a.yaml': appProject('team', {}) };
  const off = await found({ ...listed, ...projects, 'deploy/a/off.yaml': app('off', 'web') });
  expect(off.trees).toMatchObject([{ path: 'deploy' }]);
  const beside = await found({
    ...projects,
    'deploy/web/kustomization.yaml': 'resources: []',
    'deploy/web/app.yaml': app('web', 'deploy/web'),
  });
  expect(beside.trees).toMatchObject([{ path: 'deploy/projects', keys: { more_paths: ['deploy/web/app.yaml'] } }]);
});

test('init writes a cluster for each destination, with a context of its own, and an alias leads to it', async () => {
  const address = 'https://eu.example.invalid:6443';
  const files = {
    'web/a.yaml': configMap('web'),
    'root/all.yaml': [
      app('here', 'web'),
      app('named', 'web', { destination: { name: 'us' } }),
      app('addressed', 'web', { destination: { server: address } }),
    ],
  };
  const text = configText({ ...(await found(files)), url: URL, repository: URL, folders: [] });
  expect(parse(text)).toMatchObject({
    clusters: {
      default: {},
      us: { context: 'us' },
      'eu-example-invalid-6443': { context: address, aliases: [address] },
    },
    argocd: { root: { cluster: 'default' } },
  });
  const clusters = `cluster = "hub"\n[clusters.hub]\naliases = ["us"]\n[clusters.eu]\naliases = ["${address}/"]`;
  const { here, named, addressed } = await argoTree(files, clusters).apps();
  expect([here, named, addressed].map(({ cluster, error }) => error ?? cluster)).toEqual(['hub', 'hub', 'eu']);
  const twice = await argoTree(files, `${clusters}\n[clusters.other]\naliases = ["us"]`).apps();
  expect(twice.named.error).toContain('each have an alias for us');
});

test("init does not take a destination named default for the tree's own cluster", async () => {
  const files = {
    'web/a.yaml': configMap('web'),
    'root/web.yaml': app('web', 'web', { destination: { name: 'default' } }),
  };
  const text = configText({ ...(await found(files)), url: URL, repository: URL, folders: [] });
  expect(parse(text).clusters).toEqual({ default: {}, 'default-2': { context: 'default', aliases: ['default'] } });
  const clusters = 'cluster = "default"\n[clusters.default]\n[clusters.default-2]\naliases = ["default"]';
  expect((await argoTree(files, clusters).apps()).web.cluster).toBe('default-2');
});
