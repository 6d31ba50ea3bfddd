import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { parseDocuments } from '../../src/manifest/parse.js';
import { findProgram } from '../../src/programs/run.js';
import { ageKey, configMap, countingPath, everythingIn, project, sops } from './project.js';

const DEPLOYMENT = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  template:
    spec:
      containers: [{name: web, image: web, envFrom: [{configMapRef: {name: settings}}], args: [none]}]
`;
const patch = (spec: string) => `apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec: {${spec}}\n`;
const builtin = (kind: string, rest: string) => `apiVersion: builtin\nkind: ${kind}\nmetadata: {name: x}\n${rest}\n`;

const OVERLAY = {
  'app/kustomization.yaml': `resources: [../base, ../shared/extra.yaml]
components: [../components/tier]
namespace: shop
images: [{name: web, newTag: "1.10"}]
patches: [{path: replicas.yaml}]
patchesStrategicMerge:
  - |
    ${patch('paused: true').replaceAll('\n', '\n    ')}
transformers: [../transformers, "{apiVersion: builtin, kind: PrefixSuffixTransformer, metadata: {name: p}, suffix: -x, fieldSpecs: [{path: metadata/name, kind: Deployment}]}"]
replacements: [{path: ../shared/replace.yaml}]
configMapGenerator:
  - {name: settings, envs: [a.env], files: [../shared/logo.bin, renamed=../shared/text.txt], literals: ["LINE=a\\u2028b"]}
`,
  'app/replicas.yaml': patch('replicas: 3'),
  'app/a.env': 'MODE=fast\n',
  'base/kustomization.yml': 'resources: [web.yaml]',
  'base/web.yaml': DEPLOYMENT,
  'components/tier/Kustomization': 'kind: Component\ncommonAnnotations: {tier: gold}',
  'transformers/kustomization.yaml': 'resources: [ready.yaml]',
  'transformers/ready.yaml': builtin('PatchTransformer', 'path: ../shared/ready.yaml'),
  'shared/ready.yaml': patch('minReadySeconds: 5'),
  'shared/replace.yaml':
    'source: {name: extra, fieldPath: data.big}\ntargets: [{select: {kind: Deployment}, fieldPaths: [spec.template.spec.containers.0.args.0]}]',
  'shared/extra.yaml': configMap('extra', { big: '9007199254740993', word: 'yes' }),
  'shared/logo.bin': Buffer.from([0xff, 0xfe, 0, 1]),
  'shared/text.txt': '\ufeffone\r\ntwo\n',
};
const SIMPLE = { 'app/kustomization.yaml': 'resources: [a.yaml]', 'app/a.yaml': configMap('a') };

describe('a kustomization', () => {
  test('gives the objects that kustomize gives, each with the file that it came from', async () => {
    const { render, work } = project(OVERLAY);
    const { resources, errors } = await render();
    const direct = execFileSync('kustomize', ['build', '--load-restrictor=LoadRestrictionsNone', 'app'], {
      cwd: work,
      stdio: 'pipe',
    });
    expect(errors).toEqual([]);
    expect(resources.map(({ resource }) => resource)).toEqual(
      (await parseDocuments(String(direct), '')).documents.map(({ value }) => value),
    );
    expect(resources.map(({ source }) => source)).toEqual([
      'shared/extra.yaml',
      'app/kustomization.yaml',
      'base/web.yaml',
    ]);
    expect(resources[1].resource.data.LINE).toBe('a\u2028b');
    expect(resources[2].resource.spec).toMatchObject({ replicas: 3, paused: true, minReadySeconds: 5 });
  });

  test('has an input that moves with each file that it refers to, with no other, and costs no build', async () => {
    const { resolve, commit, home } = project(OVERLAY);
    const { PATH, starts } = await countingPath(home, 'kustomize');
    vi.stubEnv('PATH', PATH);
    const keys = [(await resolve()).inputKey];
    commit({ 'base/unused.yaml': configMap('unused'), 'app/README.md': 'words', 'other/x.yaml': '' });
    expect((await resolve()).inputKey).toBe(keys[0]);
    for (const name of ['base/web.yaml', 'shared/ready.yaml', 'shared/text.txt']) {
      commit({ [name]: `${OVERLAY[name]}\n# more` });
      keys.push((await resolve()).inputKey);
    }
    commit({ 'components/tier/Kustomization': 'kind: Component\ncommonAnnotations: {tier: tin}' });
    const last = await resolve();
    // The one start asks for the version.
    expect([new Set([...keys, last.inputKey]).size, starts()]).toEqual([5, ['kustomize']]);
    expect(last.inputs).toEqual(expect.arrayContaining(Object.keys(OVERLAY)));
  });

  test('reads files as people save them, and through symlinks', async () => {
    const { names, errors, find } = await project({
      'app/kustomization.yaml': '\ufeffResources:\r\n- é b.yaml\r\n- linked\r\n',
      'app/é b.yaml': Buffer.from(`\ufeff${configMap('a')}---\n${configMap('b')}`.replaceAll('\n', '\r\n'), 'utf16le'),
      'app/linked': { link: '../bases/one' },
      'bases/one/kustomization.yaml': 'resources: [../c.yaml]',
      'bases/c.yaml': { link: '../c.yaml' },
      'c.yaml': configMap('c'),
    }).render();
    expect([names, errors]).toEqual([['a', 'b', 'c'], []]);
    expect([find('a').source, find('c').source]).toEqual(['app/é b.yaml', 'c.yaml']);
  });

  test('names every missing file with its line', async () => {
    const { errors } = await project({ 'app/kustomization.yaml': 'resources:\n- a.yaml\n- ../gone\n' }).render();
    expect(errors.map(({ source }) => source)).toEqual(['app/kustomization.yaml:2', 'app/kustomization.yaml:3']);
  });

  test('is refused when it has a key twice', async () => {
    const { errors } = await project({
      ...SIMPLE,
      'app/kustomization.yaml': 'resources: [a.yaml]\nresources: []',
    }).render();
    expect(errors).toMatchObject([{ code: 'bad-kustomization', source: 'app/kustomization.yaml:2' }]);
  });

  test.each([
    ['"a,b"', 'holds a comma, which kustomize cannot take'],
    ['[a]', 'must be a string, not a mapping or a list'],
    ['""', 'is missing'],
  ])("gives the name %s its line, in place of kustomize's trace", async (name, why) => {
    const { errors } = await project({
      'app/kustomization.yaml': 'namespace: shop\nresources: [a.yaml]',
      'app/a.yaml': `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\n`,
    }).render();
    expect(errors).toMatchObject([{ message: `ConfigMap: metadata.name ${why}`, source: 'app/a.yaml:4' }]);
  });

  test("passes on kustomize's complaint with the repository's own paths", async () => {
    const { errors } = await project({
      'app/kustomization.yaml': 'resources: [../base]',
      'base/kustomization.yaml': 'resources: [../shared/a.yaml]',
      'shared/a.yaml': 'apiVersion: v1\nmetadata: {name: a}',
    }).render();
    expect(errors).toMatchObject([{ code: 'kustomize-failed', source: 'shared/a.yaml' }]);
    expect(errors[0].message).not.toMatch(/trueup-/);
  });

  test('gives a syntax error its line and its cause', async () => {
    const { errors } = await project({
      ...SIMPLE,
      'app/a.yaml': 'apiVersion: v1\nkind: ConfigMap\nmetadata:\n\tname: a\n',
    }).render();
    expect(errors).toMatchObject([{ source: 'app/a.yaml:4', message: expect.stringContaining('indented with a tab') }]);
  });

  test('names the file that kustomize could not use', async () => {
    const { errors } = await project({ ...SIMPLE, 'app/a.yaml': configMap('a').replace('kind', 'knid') }).render();
    expect(errors).toMatchObject([
      { source: 'app/a.yaml', message: expect.stringMatching(/^kustomize: missing kind/) },
    ]);
  });

  test.each([
    'secretGenerator: [{name: s, literals: [password=plain-horse, oops]}]',
    'patches: [{patch: "kind: Secret\\nstringData: {password: plain-horse}"}]',
  ])('does not repeat a secret that kustomize quotes from %s', async (text) => {
    const { errors } = await project({ 'app/kustomization.yaml': text }).render();
    expect(errors[0].message).toContain('***');
    expect(errors[0].message).not.toContain('plain-horse');
  });

  test('is not passed over when its name is in the wrong case', async () => {
    const { errors } = await project({
      'app/kustomization.YML': 'namePrefix: x-',
      'app/a.yaml': configMap('a'),
    }).render();
    expect(errors).toMatchObject([{ code: 'bad-kustomization', source: 'app/kustomization.YML' }]);
  });

  test('falls back on kubectl, and says so when neither is there', async () => {
    const { render, home } = project(SIMPLE);
    const [git, kubectl] = [await findProgram('git'), await findProgram('kubectl')];
    mkdirSync(join(home, 'bin'));
    symlinkSync(git, join(home, 'bin/git'));
    vi.stubEnv('PATH', join(home, 'bin'));
    expect((await render()).errors).toMatchObject([{ code: 'missing-program' }]);
    symlinkSync(kubectl, join(home, 'bin/kubectl'));
    expect((await render()).resources).toMatchObject([{ source: 'app/a.yaml' }]);
  });
});

test('a kustomization cannot reach outside the repository, and kustomize is not started to find that out', async () => {
  const url = 'https://example.invalid/a.yaml';
  const attempts = [
    [`resources: ["${url}"]`, 'remote-not-allowed'],
    ['resources: ["github.com/example/repo/base?ref=v1"]', 'remote-not-allowed'],
    [`reſources: ["${url}"]`, 'remote-not-allowed'],
    [`configMapGenerator: [{name: a, FILES: ["key=${url}"]}]`, 'remote-not-allowed'],
    [`patchesStrategicMerge: ["${url}#\\na: b"]`, 'remote-reference'],
    [`openapi: {path: "${url}"}`, 'remote-not-allowed'],
    ['transformers: [remote.yaml]', 'remote-not-allowed'],
    ['secretGenerator: [{name: a, files: [../../config.toml]}]', 'outside-repository'],
    ['resources: [/absolute.yaml]', 'outside-repository'],
    ['resources: [escape.yaml]', 'outside-repository'],
    ['generators: [exec.yaml]', 'plugin-refused'],
    ['transformers: [patched]', 'bad-kustomization'],
    ['helmCharts: [{name: a}]', 'missing-path'],
    ['helmCharts: [{name: a, repo: "https://example.invalid"}]', 'remote-not-allowed'],
    ['helmCharts: [{name: a, values: a.yaml}]', 'bad-kustomization'],
    ['resources: ["file:///srv/repo//base"]', 'remote-reference'],
    ['resource: [a.yaml]', 'bad-kustomization'],
  ];
  const files = attempts.flatMap(([text], i) => [
    [`apps/${i}/kustomization.yaml`, text.replace(/(remote\.yaml|escape\.yaml|exec\.yaml|patched)/, '../../$1')],
  ]);
  const { list, home } = project(
    {
      ...Object.fromEntries(files.map(([name, text]) => [name, text.replace('../../config', '../../../config')])),
      'remote.yaml': builtin('PatchTransformer', `path: ${url}`),
      'escape.yaml': { link: '../config.toml' },
      'exec.yaml': 'apiVersion: viaduct.ai/v1\nkind: ksops\nmetadata: {name: a}',
      'patched/kustomization.yaml': 'resources: []\npatches: []',
    },
    '[app_sets.all]\nglob = "apps/{n}"\nname = "${n}"',
  );
  const { PATH, starts } = await countingPath(home, 'kustomize');
  vi.stubEnv('PATH', PATH);
  const { apps } = await list();
  expect(apps).toHaveLength(attempts.length);
  for (const app of apps) {
    const [text, code] = attempts[Number(app.name)];
    const errors = await app.resolve({}).then(
      async ({ render }) => (await render()).errors,
      (error) => [error],
    );
    expect(errors, text).toMatchObject([{ code }]);
  }
  expect(starts()).toEqual([]);
});

describe('the cache', () => {
  test('spares a second run, and a damaged entry changes nothing', async () => {
    const { render, home, cache } = project(SIMPLE);
    const { PATH, builds } = await countingPath(home, 'kustomize');
    vi.stubEnv('PATH', PATH);
    const [cold] = await Promise.all([render(), render()]);
    expect([(await render()).resources, builds().length]).toEqual([cold.resources, 1]);
    const entry = join(cache, 'render', readdirSync(join(cache, 'render'))[0]);
    writeFileSync(entry, readFileSync(entry, 'utf8').replace('"a"', '"b"'));
    expect([(await render()).resources, builds().length]).toEqual([cold.resources, 2]);
  });
});

describe('SOPS files in a kustomization', async () => {
  const { identity, recipient } = await ageKey();
  const secret = 'apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData: {password: from-resource, user: web}';
  const files = {
    'app/web.yaml': DEPLOYMENT,
    'app/db.yaml': sops('a.yaml', secret, `--age=${recipient}`, '--encrypted-regex=^stringData$'),
    'app/a.env': sops('a.env', 'TOKEN=from-dotenv\n', `--age=${recipient}`),
    'app/key.pem': sops('key.pem', 'from-binary\n', `--age=${recipient}`),
    'app/kustomization.yaml': `resources: [web.yaml, db.yaml]
generatorOptions: {disableNameSuffixHash: true}
secretGenerator: [{name: made, envs: [a.env], files: [key.pem]}]
`,
  };

  test('are decrypted as resources and for generators, and never reach the cache', async () => {
    const { render, cache } = project(files);
    vi.stubEnv('SOPS_AGE_KEY', identity);
    const { object, find } = await render();
    expect(object('db').stringData.password).toBe('from-resource');
    expect(object('made').data).toEqual({ TOKEN: btoa('from-dotenv'), 'key.pem': btoa('from-binary\n') });
    expect(find('web').secretAt).toBeUndefined();
    expect(everythingIn(cache)).not.toMatch(new RegExp(`from-(resource|dotenv|binary)|${btoa('from-dotenv')}`));
    expect((await render('app', { sealed: true })).names).toEqual(['db', 'made', 'web']);
  });

  test('stay marked when they are labels, booleans or fragments', async () => {
    const text = `${patch('paused: true, minReadySeconds: 7').replace('web}', 'web, labels: {tier: gold}}')}`;
    const more = `patches: [{path: p.yaml}]
replacements:
  - source: {name: db, fieldPath: stringData.password, options: {delimiter: "-", index: 1}}
    targets: [{select: {name: web}, fieldPaths: [spec.template.spec.containers.0.args.0]}]
`;
    const { render } = project({
      ...files,
      'app/p.yaml': sops('p.yaml', text, `--age=${recipient}`, '--encrypted-regex=^(paused|labels)$'),
      'app/kustomization.yaml': files['app/kustomization.yaml'] + more,
    });
    vi.stubEnv('SOPS_AGE_KEY', identity);
    const { secretAt } = (await render()).find('web');
    const marked = ['/metadata/labels/tier', '/spec/paused', '/spec/template/spec/containers/0/args/0'];
    expect(secretAt).toEqual(expect.arrayContaining(marked));
    expect(secretAt).not.toContain('/spec/minReadySeconds');
  });

  test('stay marked wherever their values are copied', async () => {
    const more = `configMapGenerator: [{name: open, envs: [a.env]}]
replacements:
  - source: {name: db, fieldPath: stringData.password}
    targets: [{select: {name: web}, fieldPaths: [spec.template.spec.containers.0.args.0]}]
`;
    const { render } = project({ ...files, 'app/kustomization.yaml': files['app/kustomization.yaml'] + more });
    vi.stubEnv('SOPS_AGE_KEY', identity);
    const { find } = await render();
    expect(find('open').secretAt).toEqual(['/data/TOKEN']);
    expect(find('web').secretAt).toContain('/spec/template/spec/containers/0/args/0');
  });
});
