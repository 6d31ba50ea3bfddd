import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'smol-toml';
import { expect, it } from 'vitest';
import { parse, stringify as toYaml } from 'yaml';
import { configMap, createRepo, deployment, ROOT, run, service, tempDir } from '../../support/index.js';
import { pathWithTrueup } from './installed.js';

const GITHUB = join(ROOT, 'docs/recipes/github-actions.yml');
const github = parse(readFileSync(GITHUB, 'utf8')).jobs;
const gitlab = parse(readFileSync(join(ROOT, 'docs/recipes/gitlab-ci.yml'), 'utf8')).trueup;

const REPOSITORY = 'https://git.example.com/acme/deploy';

/** A pull request that also breaks config.toml, to show whose copy is read. There is no cluster. */
function pullRequest(tables, before, after) {
  const dir = tempDir();
  const repo = createRepo(dir);
  const sources = { main: { url: repo.remote, ref: 'main', aliases: [REPOSITORY] } };
  const config = stringify({ cache_dir: join(dir, 'cache'), sources, clusters: { prod: {} }, ...tables });
  const base = repo.commit({ 'config.toml': config, ...before });
  repo.git('checkout', '-qb', 'topic');
  const head = repo.commit({ 'config.toml': 'not toml', ...after });
  repo.git('checkout', '-q', 'main');
  return { repo, base, head, env: { PATH: pathWithTrueup(), GIT_CONFIG_GLOBAL: join(dir, 'gitconfig') } };
}

it('the GitHub recipe passes actionlint', async () => {
  expect(await run('actionlint', [GITHUB])).toMatchObject({ status: 0, said: '' });
});

it('the GitHub recipe rehearses a Flux tree and an Argo CD tree, and puts the errors on the changed lines', async () => {
  const inFlux = (apiVersion, kind, name, spec) => ({
    apiVersion,
    kind,
    metadata: { name, namespace: 'flux-system' },
    spec,
  });
  const kustomization = (name, spec) =>
    inFlux('kustomize.toolkit.fluxcd.io/v1', 'Kustomization', name, {
      ...{ interval: '10m', prune: true, path: `./flux/${name}`, wait: true },
      sourceRef: { kind: 'GitRepository', name: 'flux-system' },
      ...spec,
    });
  const application = (name) => ({
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Application',
    metadata: { name, namespace: 'argocd', finalizers: ['resources-finalizer.argocd.argoproj.io'] },
    spec: {
      project: 'default',
      source: { repoURL: REPOSITORY, targetRevision: 'HEAD', path: `argo/${name}` },
      destination: { server: 'https://kubernetes.default.svc', namespace: name },
      syncPolicy: { automated: { prune: true }, syncOptions: ['CreateNamespace=true'] },
    },
  });
  const web = (tier) =>
    toYaml(deployment('web', { selector: { matchLabels: { app: 'web', tier } } })).replace(
      /labels:\n( +)app: web/,
      `labels:\n$1app: web\n$1tier: ${tier}`,
    );
  const { repo, head, env } = pullRequest(
    { flux: { prod: { path: 'clusters/prod' } }, argocd: { prod: { path: 'bootstrap' } } },
    {
      'clusters/prod/all.yaml': [
        inFlux('source.toolkit.fluxcd.io/v1', 'GitRepository', 'flux-system', {
          interval: '1m',
          url: REPOSITORY,
          ref: { branch: 'main' },
        }),
        kustomization('infra'),
        kustomization('shop', { targetNamespace: 'shop', dependsOn: [{ name: 'infra' }] }),
        kustomization('tuned', { postBuild: { substituteFrom: [{ kind: 'ConfigMap', name: 'only-on-the-cluster' }] } }),
      ],
      'flux/infra/namespace.yaml': { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'shop' } },
      'flux/shop/web.yaml': web('front'),
      'flux/tuned/map.yaml': configMap('tuned', {}, { namespace: 'shop' }),
      'bootstrap/apps.yaml': [application('blog'), application('wiki')],
      'argo/blog/door.yaml': toYaml(service('door')),
      'argo/wiki/map.yaml': configMap('pages'),
      '.trueup-rules.yaml': {
        apiVersion: 'trueup.dev/v1',
        kind: 'ClusterRules',
        metadata: { name: 'prod' },
        kubernetesVersion: 'v1.33.1',
      },
    },
    {
      'flux/shop/web.yaml': web('back'),
      'bootstrap/apps.yaml': [application('blog')],
      'argo/blog/door.yaml': toYaml(service('door', { ports: [{ port: 80 }, { port: 81 }] })),
    },
  );
  const RUNNER_TEMP = tempDir();
  const given = {
    RUNNER_TEMP,
    GITHUB_SHA: head,
    GITHUB_SERVER_URL: 'https://git.example.com',
    GITHUB_STEP_SUMMARY: join(RUNNER_TEMP, 'summary'),
  };
  const script = github.report.steps.find(({ name }) => name === 'Rehearse').run;
  const { status, said } = await run('bash', ['-ec', script], { cwd: repo.work, env: { ...env, ...given } });
  const summary = readFileSync(given.GITHUB_STEP_SUMMARY, 'utf8');
  expect(status, said).toBe(1);
  expect(summary).toMatch(/^### trueup: the sync would fail\n\n.*on Kubernetes 1\.33: 2 errors and 1 thing not judged/);
  expect(summary).toMatch(/#### Deletes\n\n.*wiki.*\n.*ConfigMap wiki\/pages/);
  expect(summary).toMatch(/#### Not judged\n\n.*tuned.*only-on-the-cluster/);
  expect(readFileSync(join(RUNNER_TEMP, 'trueup.md'), 'utf8')).toBe(summary);
  expect(said.match(/^::error .*/gm).sort()).toEqual([
    expect.stringMatching(/^::error file=argo\/blog\/door\.yaml,line=10,.*spec\.ports\[1\]\.name: Required/),
    expect.stringMatching(/^::error file=flux\/shop\/web\.yaml,line=9,.*spec\.selector.*immutable/),
  ]);
});

it('the GitLab recipe writes the report and the errors for the changed lines', async () => {
  const { repo, base, head, env } = pullRequest(
    { apps: { shop: { path: 'app' } } },
    { 'app/a.yaml': configMap('web') },
    { 'app/a.yaml': 'apiVersion: v1\nkind: ConfigMap\nmetadata: 7\n' },
  );
  const cwd = tempDir();
  const given = {
    CI_SERVER_URL: 'https://git.example.com',
    CI_MERGE_REQUEST_PROJECT_URL: `file://${repo.remote.replace(/\.git$/, '')}`,
    CI_MERGE_REQUEST_DIFF_BASE_SHA: base,
    CI_COMMIT_SHA: head,
    TMPDIR: cwd,
  };
  const { status, said } = await run('bash', ['-ec', gitlab.script.join('\n')], { cwd, env: { ...env, ...given } });
  const read = (name) => readFileSync(join(cwd, name), 'utf8');
  expect(status, said).toBe(1);
  expect(read(gitlab.artifacts.paths[0])).toMatch(/^### trueup: the sync would fail\n/);
  expect(JSON.parse(read(gitlab.artifacts.reports.codequality))).toMatchObject([
    { severity: 'blocker', location: { path: 'app/a.yaml', lines: { begin: 3 } } },
  ]);
});
