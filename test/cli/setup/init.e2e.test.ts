import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'smol-toml';
import { expect, test } from 'vitest';
import { application, applicationSpec, URL } from '../../apps/argocd/definitions.js';
import { configMap, createRepo, sharedCluster, tempDir, trueup, writeFiles } from '../../support/index.js';

const kustomization = (...resources) => ({ resources });
const written = (dir) => readFileSync(join(dir, 'config.toml'), 'utf8');

test('it finds every sort of app, and its config plans each object once', async () => {
  const cluster = sharedCluster();
  const namespace = await cluster.createNamespace();
  const repo = createRepo();
  repo.commit({
    'top.yaml': configMap('top'),
    'package.json': { name: 'not-a-manifest' },
    '.github/workflows/ci.yaml': 'on: push\n',
    'charts/My Chart/Chart.yaml': { apiVersion: 'v2', name: 'chart', version: '1.0.0' },
    'charts/My Chart/templates/a.yaml': configMap('charted'),
    'shop/base/kustomization.yaml': kustomization('a.yaml'),
    'shop/base/a.yaml': configMap('based'),
    'shop/dev/kustomization.yaml': kustomization('../base/'),
    'shop/prod/kustomization.yaml': kustomization('../base'),
  });
  repo.git('switch', '-qc', 'my-feature');
  const options = { cwd: repo.work, env: { KUBECONFIG: cluster.superuser().kubeconfig } };

  expect((await trueup(['init', '--namespace', namespace], options)).status).toBe(0);
  expect(parse(written(repo.work))).toMatchObject({
    sources: { main: { url: repo.remote, ref: 'main' } },
    clusters: { default: { context: 'test' } },
  });
  expect(written(repo.work)).toContain('# [apps.prod]\n# path = "shop/prod"');

  const { stdout } = await trueup(['--dry-run', '--output', 'json', 'sync'], options);
  const apps = JSON.parse(stdout).apps.map(({ name, changes, errors, warnings }) => [
    name,
    ...changes.map((c) => c.name),
    ...errors,
    ...warnings,
  ]);
  expect(apps.sort()).toEqual([
    ['dev', 'based'],
    ['my-chart', 'charted'],
    ['remote', 'top'],
  ]);
});

test('paths start from the right folders, clashing names differ, and no credential is copied', async () => {
  const repo = createRepo();
  repo.commit({ 'a/web/x.yaml': configMap('a'), 'b/web/x.yaml': configMap('b') });
  const cwd = join(repo.work, 'a');
  repo.git('remote', 'set-url', 'origin', 'https://me:hush-hush@git.invalid/deploy.git');
  const preview = await trueup(['--dry-run', 'init', '--path', 'web', '--path', '../b/web'], { cwd });
  expect(parse(preview.stdout)).toEqual({
    sources: { main: { url: 'https://git.invalid/deploy.git', ref: 'main' } },
    apps: { 'a-web': { path: 'a/web' }, 'b-web': { path: 'b/web' } },
  });
  expect(existsSync(join(cwd, 'config.toml'))).toBe(false);

  repo.git('remote', 'remove', 'origin');
  await trueup(['init'], { cwd });
  expect(parse(written(cwd))).toEqual({ ...parse(preview.stdout), sources: { main: { url: '..', ref: 'main' } } });
});

test('it overwrites nothing, and says what it lacks', async () => {
  const taken = writeFiles(tempDir(), { 'config.toml': '# mine' });
  const { work } = createRepo();
  for (const [cwd, args, message] of [
    [taken, [], 'exists already'],
    [tempDir(), [], 'is not in a git repository'],
    [work, [], 'found no manifests'],
    [work, ['--path', '..'], 'outside the repository'],
  ]) {
    expect(await trueup(['init', ...args], { cwd })).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(message),
    });
  }
  expect(written(taken)).toBe('# mine');
});

test("it finds a tree of Argo CD, the repository's own address in it, and what it fetches", async () => {
  const repo = createRepo();
  const app = (name, source) => application(name, applicationSpec('shop', source));
  repo.commit({
    'bootstrap/root.yaml': app('root', { path: 'apps' }),
    'apps/a.yaml': [
      app('web', { path: 'web' }),
      app('cache', { repoURL: 'registry.example.invalid/charts', chart: 'cache' }),
    ],
    'web/kustomization.yaml': kustomization('https://git.example.invalid/other/base.git//web?ref=v1'),
  });
  const { stdout } = await trueup(['--dry-run', 'init'], { cwd: repo.work });
  expect(parse(stdout)).toEqual({
    sources: { main: { url: repo.remote, ref: 'main', aliases: [URL] } },
    argocd: { bootstrap: { path: 'bootstrap' } },
    remotes: [{ url: 'https://git.example.invalid/other/base.git' }, { url: 'oci://registry.example.invalid/charts' }],
  });
});
