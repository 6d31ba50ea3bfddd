import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { keptFiles } from '../../../src/apps/flux/sources/source-ignore.js';
import { unpack } from '../../../src/sources/archive.js';
import { treeOfFiles } from '../../../src/sources/mount.js';
import { project } from '../../render/project.js';
import { configMap, tempDir, writeFiles } from '../../support/index.js';
import { asFiles, errorsOf, fluxTree, kustomization, source } from './support.js';

const PATHS =
  'a.yaml b.md x/a.yaml x/b.md x/y/a.yaml x/y/z/c.yml y/a.yaml docs logo.png .github/ci.yaml x/.sops.yaml'.split(' ');

async function kept(files: Record<string, string>, ignore = '') {
  const tree = treeOfFiles(
    '',
    new Map(Object.entries(files).map(([path, text]) => [path, { type: 'file', bytes: Buffer.from(text) }])),
  );
  return (await keptFiles(tree, await tree.list(''), ignore)).map(({ path }) => path);
}

test.each(['/*,!/x/y/', 'y/,docs/', '*.md,!x/b.md', '/x/**/*.y?ml,/[a-b].*', '**/y/a.yaml,x/*/z'])(
  'the patterns %s leave out what they do for flux build artifact',
  async (patterns) => {
    const files = Object.fromEntries(PATHS.map((path) => [path, 'text']));
    const output = join(tempDir(), 'artifact.tgz');
    execFileSync(
      'flux',
      ['build', 'artifact', '--path', writeFiles(tempDir(), files), '--output', output, '--ignore-paths', patterns],
      { stdio: 'pipe' },
    );
    expect(await kept(files, patterns.replaceAll(',', '\n'))).toEqual(
      [...(await unpack(readFileSync(output), '')).keys()].sort(),
    );
  },
);

test('the default list counts only while there is no pattern, and a .sourceignore holds for its own folder', async () => {
  const files = Object.fromEntries(
    ['a.md', 'logo.png', '.github/ci.yaml', 'x/.sops.yaml', 'x/a.md', '.gitignore'].map((path) => [path, '']),
  );
  expect(await kept(files)).toEqual(['a.md', 'x/a.md']);
  expect(await kept({ ...files, 'x/.sourceignore': '# Notes\r*.md\r\n.s*\r\n' })).toEqual([
    '.github/ci.yaml',
    'a.md',
    'logo.png',
  ]);
});

test("a GitRepository follows its strongest ref, and its artifact is Flux's", async () => {
  const other = project(asFiles({ 'app/v.yaml': configMap('v1'), 'lib/l.yaml': configMap('lib') }));
  other.git('tag', 'v1.0.0');
  other.commit(asFiles({ 'app/v.yaml': configMap('v2') }));
  other.git('tag', 'v1.1.0');
  other.commit(asFiles({ 'app/v.yaml': configMap('master') }));
  other.git('branch', 'master');
  other.commit(asFiles({ 'app/v.yaml': configMap('main') }));
  const url = 'https://git.example.invalid/work';
  const sources = {
    master: {},
    branch: { ref: { branch: 'main' } },
    tag: { ref: { branch: 'main', tag: 'v1.0.0' } },
    semver: { ref: { tag: 'v1.0.0', semver: '1.x' } },
    name: { ref: { semver: '1.x', name: 'refs/heads/main' } },
    commit: { ref: { name: 'refs/heads/main', commit: other.first } },
    sparse: {
      sparseCheckout: ['app'],
      include: [{ repository: { name: 'tag' }, fromPath: 'lib', toPath: 'app/more' }],
    },
    ignoring: { ignore: '/app/' },
  };
  const { apps } = fluxTree(
    {
      'root/units.yaml': Object.entries(sources).flatMap(([name, spec]) => [
        source('GitRepository', name, { url, ...spec }),
        kustomization(name, {
          sourceRef: { kind: 'GitRepository', name },
          targetNamespace: name,
          path: /sparse|ignoring/.test(name) ? './' : 'app',
        }),
      ]),
      'root/.sourceignore': 'draft.yaml\n',
      'root/draft.yaml': configMap('draft'),
      'root/link.yaml': { link: '../outside.yaml' },
      'outside.yaml': configMap('linked'),
    },
    `[[remotes]]\nurl = "https://git.example.invalid/"\nmirror = "${other.home}/"`,
  );
  const all = await apps();
  expect(errorsOf(all)).toEqual({});
  expect(
    Object.fromEntries(Object.keys(all).map((name) => [name, Object.keys(all[name].objects).sort().join()])),
  ).toEqual({
    ...{ 'flux.lab': '', master: 'master', branch: 'main', tag: 'v1', semver: 'v2', name: 'main', commit: 'v1' },
    ...{ sparse: 'lib,master', ignoring: 'lib' },
  });
  expect(all.tag.pins).toContainEqual(expect.objectContaining({ kind: 'git', name: url, version: other.first }));
});

test('an ArtifactGenerator copies, merges and extracts, and objects keep the files that people edit', async () => {
  const packed = writeFiles(tempDir(), asFiles({ 'in/packed.yaml': configMap('packed') }));
  execFileSync('tar', ['czf', 'all.tgz', 'in'], { cwd: packed });
  const generator = (name: string, spec) => ({
    apiVersion: 'source.extensions.fluxcd.io/v1beta1',
    kind: 'ArtifactGenerator',
    metadata: { name, namespace: 'flux-system' },
    spec: { sources: [{ alias: 'repo', kind: 'GitRepository', name: 'flux-system' }], ...spec },
  });
  const unit = (name: string, path: string) =>
    kustomization(name, { path, sourceRef: { kind: 'ExternalArtifact', name } });
  const copy = [
    { from: '@repo/apps/Web/**', to: '@artifact/out/', exclude: ['skip*', 'deep/old'] },
    { from: '@repo/extra', to: '@artifact/out/' },
    { from: '@repo/over.yaml', to: '@artifact/out/web.yaml', strategy: 'Merge' },
    { from: '@repo/**/*.tgz', to: '@artifact/out/', strategy: 'Extract' },
    { from: '@repo/apps/*/db.yaml', to: '@artifact/out/' },
  ];
  const tree = fluxTree({
    'root/units.yaml': [
      generator('one', {
        artifacts: [
          { name: 'mixed', copy },
          { name: 'wrong', copy: [{ from: '@repo/none/*', to: '@artifact/' }] },
        ],
      }),
      generator('each', {
        pathPattern: '@repo/apps/{app}',
        artifacts: [{ name: 'app-{app}', copy: [{ from: '@repo/apps/{app}/**', to: '@artifact/' }] }],
      }),
      ...[unit('mixed', 'out'), unit('wrong', '.'), unit('app-web', 'deep'), unit('app-none', '.')],
    ],
    'apps/Web/web.yaml': configMap('web', { a: 'base', b: 'base' }),
    'apps/Web/skip.yaml': configMap('skip'),
    'apps/Web/deep/old/a.yaml': configMap('old'),
    'apps/db/db.yaml': configMap('db'),
    'extra/e.yaml': configMap('extra'),
    'over.yaml': { data: { b: 'over' } },
  });
  tree.write({ 'vendor/all.tgz': readFileSync(join(packed, 'all.tgz')) });
  tree.commit({});
  const all = await tree.apps();
  expect(errorsOf(all)).toMatchObject({
    wrong: [{ message: expect.stringContaining('spec.artifacts[1].copy[0] cannot be copied: no file matches none/*') }],
    'app-none': [{ code: 'missing-source' }],
  });
  expect(
    Object.fromEntries(all.mixed.resources.map(({ resource, source }) => [resource.metadata.name, source])),
  ).toEqual({
    ...{ web: 'over.yaml', extra: 'extra/e.yaml', db: 'apps/db/db.yaml', packed: 'out/in/packed.yaml' },
  });
  expect(all.mixed.objects.web.data).toEqual({ a: 'base', b: 'over' });
  expect(all['app-web'].resources).toMatchObject([{ source: 'apps/Web/deep/old/a.yaml' }]);
});

test('a submodule counts only with recurseSubmodules', async () => {
  const inner = project(asFiles({ 'map.yaml': configMap('inner') }));
  const { apps, git, commit } = fluxTree({ 'root/unit.yaml': kustomization('app'), 'app/map.yaml': configMap('own') });
  git('-c', 'protocol.file.allow=always', 'submodule', 'add', '-q', inner.work, 'app/inner');
  commit({});
  expect(Object.keys((await apps()).app.objects)).toEqual(['own']);
  commit({
    'root/source.yaml': source('GitRepository', 'flux-system', {
      url: 'https://git.example.invalid/a',
      recurseSubmodules: true,
    }),
  });
  expect(Object.keys((await apps()).app.objects).sort()).toEqual(['inner', 'own']);
});
