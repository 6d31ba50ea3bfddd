// set-image and promote on the objects of Flux and Argo CD.
import { expect, test } from 'vitest';
import { promote } from '../../src/actions/promote/index.js';
import { setImage } from '../../src/actions/set-containers.js';
import { openCatalog } from '../../src/sync/catalog.js';
import { runPass } from '../../src/sync/pass.js';
import { asFiles, helmRelease, kustomization, source } from '../apps/flux/support.js';
import { helmRepository, ociRegistry } from '../sources/servers.js';
import { createSite, mustRun, tempDir, writeFiles } from '../support/index.js';
import { ann, inProcess } from './in-process.js';
import { changedLines, chart, previewEdit, workload } from './support.js';

const idle = (text) => text.replace('spec:\n', 'spec:\n  replicas: 0\n');
const CHART = chart(
  idle(workload('r/web:{{ .Values.image.tag }}', { name: '"{{ .Release.Name }}"' })),
  'image: {tag: v0}\n',
  'chart',
);

/** A site with one tree at `root/`, and a repository that has the chart at 1.0.0 and 1.1.0. */
async function treeSite(tool, filesFor, remotes = []) {
  const repository = await helmRepository();
  const folder = writeFiles(tempDir(), CHART);
  for (const version of ['1.0.0', '1.1.0'])
    await mustRun('helm', ['package', `${folder}/chart`, '--version', version, '--destination', repository.dir]);
  await repository.index();
  const config = { remotes: [{ url: repository.url }, ...remotes], [tool]: { lab: { path: 'root' } } };
  const site = await createSite({ controllers: true, app: false, config });
  site.configure({ sources: { main: { aliases: ['https://git.example.invalid/deploy'] } } });
  site.commit(asFiles(filesFor(site.namespace, repository.url)));
  const { act } = inProcess(site);
  const { apps, ok } = await act(async (session) =>
    runPass(session, await openCatalog(session), { dryRun: false, wait: true }),
  );
  expect(ok, JSON.stringify(apps.flatMap(({ errors }) => errors))).toBe(true);
  const named = (part) => apps.find(({ name }) => name.split(/[./]/).includes(part))?.name;
  return {
    site,
    preview: (app, name, image) =>
      previewEdit(site, { images: [`main=${image}`], object: { kind: 'deployment', name } }, named(app)),
    set: (app, name, image) =>
      act((session) =>
        setImage(session, ann, {
          app: named(app),
          clusters: [],
          object: { kind: 'deployment', name },
          images: [`main=${image}`],
          dryRun: false,
          wait: true,
        }),
      ),
    promote: (from, to) => act((session) => promote(session, ann, { from: named(from), to: named(to), dryRun: false })),
    image: async (name) => (await site.get('Deployment', name)).spec.template.spec.containers[0].image,
  };
}

const trimmed = (report) =>
  Object.fromEntries(
    Object.entries(changedLines(report)).map(([file, lines]) => [
      file,
      lines.map((line) => line.replace(/^(.)\s*/, '$1')),
    ]),
  );

test('Flux: inline values, a patch for a HelmRelease in a shared base, a ConfigMap of values, and a Kustomization', async () => {
  const tree = await treeSite('flux', (namespace, url) => {
    const release = (name, version, spec) =>
      helmRelease(
        name,
        { chart: { spec: { chart: 'shop', version, sourceRef: { kind: 'HelmRepository', name: 'charts' } } }, ...spec },
        { namespace },
      );
    const unit = (name, spec) => kustomization(name, { targetNamespace: namespace, ...spec });
    return {
      'root/charts.yaml': source('HelmRepository', 'charts', { url }, { namespace }),
      'root/staging.yaml': release('staging', '1.1.0', { values: { image: { tag: 'v1' } } }),
      'root/units.yaml': [
        unit('releases'),
        unit('plain', { path: './web' }),
        unit('copy', { path: './web', namePrefix: 'copy-' }),
        unit('filled', { postBuild: { substitute: { TAG: 'v1' } } }),
      ],
      'filled/web.yaml': idle(workload('r/web:${TAG}', { name: 'filled' })),
      'root/rendered.yaml': release('rendered', '1.0.0', {
        postRenderers: [{ kustomize: { images: [{ name: 'r/web', newTag: 'v1' }] } }],
      }),
      'base/kustomization.yaml': 'resources: [prod.yaml]\n',
      'base/prod.yaml': release('prod', '1.0.x', { values: { image: { tag: 'v1' } } }),
      'elsewhere/kustomization.yaml': 'resources: [../base]\n',
      'releases/kustomization.yaml': `resources: [../base, mapped.yaml]\ngeneratorOptions: {disableNameSuffixHash: true}\nconfigMapGenerator: [{name: values, files: [values.yaml=mapped-values.yaml]}]\n`,
      'releases/mapped.yaml': release('mapped', '1.0.0', { valuesFrom: [{ kind: 'ConfigMap', name: 'values' }] }),
      'releases/mapped-values.yaml': 'image:\n  tag: v1\n',
      'web/web.yaml': idle(workload('r/web:v1')),
    };
  });
  expect(trimmed(await tree.set('staging', 'staging', 'r/web:v2'))).toEqual({
    'root/staging.yaml': ['-tag: v1', '+tag: v2'],
  });

  const promoted = await tree.promote('staging', 'prod');
  expect([promoted.result, promoted.subject]).toEqual([
    'done',
    expect.stringMatching(/^Promote shop 1.1.0, r\/web:v2 from/),
  ]);
  expect(trimmed(promoted)).toEqual({
    'releases/kustomization.yaml': expect.arrayContaining(['+kind: HelmRelease', '+version: 1.1.0', '+tag: v2']),
  });
  expect(await tree.image('prod')).toBe('r/web:v2');

  const mapped = await tree.preview('mapped', 'mapped', 'r/web:v2');
  expect([trimmed(mapped), mapped.warnings]).toMatchObject([
    { 'releases/mapped-values.yaml': ['-tag: v1', '+tag: v2'] },
    [{ code: 'other-app' }],
  ]);

  expect.soft(trimmed(await tree.preview('filled', 'filled', 'r/web:v2'))).toEqual({
    'root/units.yaml': ['-TAG: v1', '+TAG: v2'],
  });
  expect.soft(trimmed(await tree.preview('rendered', 'rendered', 'r/web:v2'))).toEqual({
    'root/rendered.yaml': ['-newTag: v1', '+newTag: v2'],
  });

  expect(trimmed(await tree.promote('staging', 'plain'))).toEqual({
    'root/units.yaml': ['+images:', '+- name: r/web', '+newTag: v2'],
  });
  expect([await tree.image('web'), await tree.image('copy-web')]).toEqual(['r/web:v2', 'r/web:v1']);
});

test('Argo CD: parameters, values as text, the version of a chart, and kustomize images', async () => {
  const tree = await treeSite('argocd', (namespace, url) => {
    const application = (name, from) => ({
      apiVersion: 'argoproj.io/v1alpha1',
      kind: 'Application',
      metadata: { name, namespace: 'argocd' },
      spec: {
        project: 'default',
        destination: { server: 'https://kubernetes.default.svc', namespace },
        syncPolicy: { automated: {} },
        source: from,
      },
    });
    const fetched = (targetRevision, helm) => ({ repoURL: url, chart: 'shop', targetRevision, helm });
    const own = (kustomize) => ({
      repoURL: 'https://git.example.invalid/deploy',
      path: 'web',
      targetRevision: 'main',
      kustomize,
    });
    return {
      'root/staging.yaml': application(
        'staging',
        fetched('1.1.0', { parameters: [{ name: 'image.tag', value: 'v1' }] }),
      ),
      'root/prod.yaml': application('prod', fetched('1.0.0', { values: '# Released.\nimage:\n  tag: v1\n' })),
      'root/plain.yaml': application('plain', own({ images: ['r/web:v1'] })),
      'root/updated.yaml': application('updated', { ...own({ namePrefix: 'updated-' }), path: 'updated' }),
      'updated/kustomization.yaml': 'resources: [../web]\n',
      'updated/.argocd-source-updated.yaml': 'kustomize:\n  images:\n  - r/web:v1\n',
      'web/kustomization.yaml': 'resources: [web.yaml]\n',
      'web/web.yaml': idle(workload('r/web')),
    };
  });
  expect(trimmed(await tree.set('staging', 'staging', 'r/web:v2'))).toEqual({
    'root/staging.yaml': ['-value: v1', '+value: v2'],
  });
  expect(trimmed(await tree.promote('staging', 'prod'))).toEqual({
    'root/prod.yaml': ['-targetRevision: 1.0.0', '+targetRevision: 1.1.0', '-tag: v1', '+tag: v2'],
  });
  expect(trimmed(await tree.promote('staging', 'plain'))).toEqual({
    'root/plain.yaml': ['-- r/web:v1', '+- r/web:v2'],
  });
  expect(trimmed(await tree.preview('updated', 'updated-web', 'r/web:v2'))).toEqual({
    'updated/.argocd-source-updated.yaml': ['-- r/web:v1', '+- r/web:v2'],
  });
  expect([await tree.image('prod'), await tree.image('web')]).toEqual(['r/web:v2', 'r/web:v2']);
});

test("Flux: promoting a chart's version edits the tag of its OCIRepository", async () => {
  const registry = await ociRegistry();
  await Promise.all(['1.0.0', '1.1.0'].map((version) => registry.pushChart(version)));
  const stage = (name, tag, namespace) => [
    source('OCIRepository', name, { url: `${registry.url}/charts/echo`, ref: { tag } }, { namespace }),
    helmRelease(name, { chartRef: { kind: 'OCIRepository', name } }, { namespace }),
  ];
  const files = (namespace) => ({
    'root/namespace.yaml': { apiVersion: 'v1', kind: 'Namespace', metadata: { name: `${namespace}-prod` } },
    'root/staging.yaml': stage('staging', '1.1.0', namespace),
    'root/prod.yaml': stage('prod', '1.0.0', `${namespace}-prod`),
  });
  const tree = await treeSite('flux', files, registry.remotes());
  expect(trimmed(await tree.promote('staging', 'prod'))).toEqual({ 'root/prod.yaml': ['-tag: 1.0.0', '+tag: 1.1.0'] });
});
