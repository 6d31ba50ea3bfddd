import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { gitAddressOf, kindOf } from '../../../src/render/kustomize/address.js';
import { tempDir, writeFiles } from '../../support/index.js';
import { configMap, project } from '../project.js';

test.each([
  ['https://git.example.com/a/b.git//base?ref=v1', 'https://git.example.com/a/b.git', 'base', 'v1'],
  ['https://git.example.com/a/b/c//x/y?version=v1&timeout=9', 'https://git.example.com/a/b/c', 'x/y', 'v1'],
  ['https://git.example.com/a/b/c.git/x?version=old&ref=feat/x', 'https://git.example.com/a/b/c.git', 'x', 'feat/x'],
  ['git::https://git.example.com/a/b/x/y', 'https://git.example.com/a/b', 'x/y', undefined],
  ['github.com/a/b/x?ref=v1', 'https://github.com/a/b', 'x', 'v1'],
  ['github.com:a/b', 'https://github.com/a/b', '', undefined],
  ['git@github.com:a/b.git/x', 'git@github.com:a/b.git', 'x', undefined],
  ['git@git.example.com/a/b//x', 'git@git.example.com:a/b', 'x', undefined],
  ['ssh://git@github.com/a/b/x', 'git@github.com:a/b', 'x', undefined],
  ['ssh://git@git.example.com:2222/a/b.git//x', 'ssh://git@git.example.com:2222/a/b.git', 'x', undefined],
  ['https://dev.azure.com/org/project/_git/b/x?ref=v1', 'https://dev.azure.com/org/project/_git/b', 'x', 'v1'],
])('%s names a folder in a repository', (address, url, path, ref) => {
  expect(gitAddressOf(address)).toEqual({ url, path, ref });
  expect(kindOf(address)).not.toBe('file');
});

async function serve(files: Record<string, string | Buffer>) {
  const server = createServer((request, response) => {
    const body = files[request.url];
    response.writeHead(body ? 200 : 404).end(body);
  });
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => void server.close());
  return `http://127.0.0.1:${(server.address() as { port: number }).port}`;
}

test('remote bases, components and files are fetched, nested too, and confined to their repository', async () => {
  const patch = configMap('borrowed', { patched: 'yes' });
  const web = await serve({ '/a.yaml': configMap('file'), '/latest': configMap('plain'), '/patch.yaml': patch });
  const library = project({
    'base/kustomization.yaml': 'resources: [../map.yaml, "https://git.example.invalid/work//inner?ref=v1"]',
    'map.yaml': configMap('borrowed', { k: '1' }),
    'inner/kustomization.yaml': 'configMapGenerator: [{name: inner, options: {disableNameSuffixHash: true}}]',
    'part/kustomization.yaml': 'kind: Component\nlabels: [{pairs: {part: "on"}}]',
    'greedy/kustomization.yaml': 'resources: [../../../private.yaml]',
  });
  library.git('tag', 'v1');
  const { render, resolve, commit } = project(
    {
      'app/kustomization.yaml': `resources: ["https://git.example.invalid/work//base", "${web}/a.yaml", "${web}/latest"]
components: ["https://git.example.invalid/work//part?ref=v1"]
patches: [{path: "${web}/patch.yaml"}]`,
      'private.yaml': configMap('private'),
    },
    `[apps.app]\npath = "app"\n[[remotes]]\nurl = "${web}/"
[[remotes]]\nurl = "https://git.example.invalid/"\nmirror = "${library.home}/"`,
  );
  const first = await render();
  expect(first.errors).toEqual([]);
  expect(first.names).toEqual(['borrowed', 'file', 'inner', 'plain']);
  expect(first.object('borrowed')).toMatchObject({ metadata: { labels: { part: 'on' } }, data: { patched: 'yes' } });
  expect(first.find('borrowed').source).toBe('.remote/git.example.invalid_work@HEAD/map.yaml');

  const before = await resolve();
  expect(before.inputs).toEqual(['app', 'app/kustomization.yaml']);
  library.commit({ 'README.md': 'Nothing that is read.' });
  expect((await resolve()).inputKey).toBe(before.inputKey);
  library.commit({ 'map.yaml': configMap('borrowed', { k: '2' }) });
  expect((await render()).object('borrowed').data.k).toBe('2');
  expect((await render('app', { pins: before.pins })).object('borrowed').data.k).toBe('1');

  commit({ 'app/kustomization.yaml': 'resources: ["https://git.example.invalid/work//greedy"]' });
  expect((await render()).errors).toMatchObject([{ code: 'missing-path' }]);
  commit({ 'app/kustomization.yaml': `namespace: a\nresources: ["${web}/gone.yaml"]` });
  await expect(resolve()).rejects.toMatchObject({ code: 'remote-not-found', source: 'app/kustomization.yaml:2' });
});

test('buildMetadata names the repository of a remote base, as kustomize does', async () => {
  const library = project({
    'base/kustomization.yaml': 'namePrefix: a-\nresources: [map.yaml]',
    'base/map.yaml': configMap('map'),
  });
  library.git('tag', '1.0');
  const host = 'https://git.example.invalid/';
  const { render, work } = project(
    {
      'app/kustomization.yaml': `resources: ["${host}work//base?ref=1.0"]\nbuildMetadata: [originAnnotations, transformerAnnotations]`,
    },
    `[apps.app]\npath = "app"\n[[remotes]]\nurl = "${host}"\nmirror = "${library.home}/"`,
  );
  const local = { GIT_CONFIG_COUNT: '1', GIT_CONFIG_KEY_0: `url.${library.home}/.insteadOf`, GIT_CONFIG_VALUE_0: host };
  const built = execFileSync('kustomize', ['build', 'app'], {
    cwd: work,
    encoding: 'utf8',
    env: { ...process.env, ...local },
  });
  expect((await render()).object('a-map')).toEqual(parseAllDocuments(built)[0].toJS());
});

const CHART = {
  'Chart.yaml': 'apiVersion: v2\nname: echo\nversion: 1.0.0\n',
  'values.yaml': 'a: chart\nb: chart\nc: chart\n',
  'crds/crd.yaml': 'apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: a.b.c}\n',
  'templates/map.yaml': `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: "{{ .Release.Name }}"}
data: {values: {{ toJson .Values | quote }}, namespace: "{{ .Release.Namespace }}"}\n`,
  'templates/hook.yaml': `apiVersion: v1\nkind: ConfigMap
metadata: {name: "{{ .Release.Name }}-hook", namespace: fixed, annotations: {helm.sh/hook: pre-install}}\n`,
};

test('helmCharts give what kustomize gives with --enable-helm', async () => {
  const shelf = writeFiles(join(tempDir(), 'echo'), CHART);
  execFileSync('helm', ['package', '.'], { cwd: shelf });
  execFileSync('helm', ['repo', 'index', '.'], { cwd: shelf });
  const served = ['index.yaml', 'echo-1.0.0.tgz'].map((name) => [`/${name}`, readFileSync(join(shelf, name))]);
  const repo = await serve(Object.fromEntries(served));
  const values = 'valuesFile: file.yaml, valuesInline: {a: inline, d: inline}';
  const kustomization = (first: string) => `namespace: outer\nnamePrefix: x-\nhelmCharts:
- {name: echo, ${first} releaseName: one, ${values}, additionalValuesFiles: [more.yaml], includeCRDs: true}
- {name: echo, releaseName: two, namespace: own, ${values}, valuesMerge: merge, skipHooks: true}
- {name: echo, ${values}, valuesMerge: replace}`;
  const { render, resolve, work, commit } = project(
    {
      ...Object.fromEntries(Object.entries(CHART).map(([name, text]) => [`app/charts/echo/${name}`, text])),
      'app/kustomization.yaml': kustomization(''),
      'app/file.yaml': 'a: file\nb: file\n',
      'app/more.yaml': 'd: more\n',
    },
    `[apps.app]\npath = "app"\n[[remotes]]\nurl = "${repo}/"`,
  );
  const built = execFileSync('kustomize', ['build', '--enable-helm', 'app'], { cwd: work, encoding: 'utf8' });
  const byName = (objects) => Object.fromEntries(objects.map((object) => [object.metadata.name, object]));
  const expected = byName(parseAllDocuments(built).map((document) => document.toJS()));

  commit({ 'app/kustomization.yaml': kustomization(`repo: "${repo}", version: 1.0.0,`) });
  const { resources, errors, find } = await render();
  expect(errors).toEqual([]);
  expect(byName(resources.map(({ resource }) => resource))).toEqual(expected);
  expect(find('x-two').source).toBe('app/charts/echo/templates/map.yaml');
  expect((await resolve()).pins).toContainEqual(expect.objectContaining({ kind: 'chart', version: '1.0.0' }));
});
