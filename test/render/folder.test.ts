import { describe, expect, test } from 'vitest';
import { configMap, project } from './project.js';

describe('a folder of manifests', () => {
  test('is read at every depth and in any case, and other files are passed over', async () => {
    const { names, errors, warnings, find } = await project({
      'app/a.yaml': `# first\n${configMap('a')}`,
      'app/deep/er/b é.YML': configMap('b'),
      'app/c.Json': '{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c"}}',
      'app/notes.txt': '{{',
      'app/values.yaml': 'replicas: 2',
      'apple/d.yaml': configMap('d'),
    }).render();
    expect([names, errors]).toEqual([['a', 'c', 'b'], []]);
    expect(warnings).toMatchObject([{ code: 'not-a-manifest', source: 'app/values.yaml:1' }]);
    expect(find('a')).toMatchObject({ source: 'app/a.yaml', line: 2 });
  });

  test('may be one file or the whole repository, and must exist', async () => {
    const config = '[apps.one]\npath = "x/a.yaml"\n[apps.all]\n[apps.none]\npath = "x/missing"';
    const { render, resolve } = project({ 'x/a.yaml': configMap('a'), 'b.yaml': configMap('b') }, config);
    expect((await render('one')).names).toEqual(['a']);
    expect((await render('all')).names).toEqual(['b', 'a']);
    await expect(resolve('none')).rejects.toThrow(/there is no "x\/missing" at commit/);
  });

  test.each([
    ['apps/shpo', / \(did you mean "apps\/shop"\?\)$/],
    ['app/shop', / \(did you mean "apps\/shop"\?\)$/],
    ['app/ledger', /at commit \w+$/],
  ])('that is misspelt as %s gets a suggestion only if that exists', async (path, ending) => {
    const { resolve } = project({ 'apps/shop/a.yaml': configMap('a') }, `[apps.typo]\npath = "${path}"`);
    await expect(resolve('typo')).rejects.toThrow(ending);
  });

  test('reports every broken file', async () => {
    const { errors } = await project({
      'app/a.yaml': 'a: [',
      'app/b.yaml': 'b: "',
      'app/c.yaml': configMap('c'),
    }).render();
    expect(errors.map(({ source }) => source.split(':')[0])).toEqual(['app/a.yaml', 'app/b.yaml']);
  });

  test('is narrowed by include and exclude, and what they leave out is no part of its input', async () => {
    const paths = ['top.yaml', 'prod/a.yaml', 'prod/a.test.yaml', 'prod/old/b.yaml', 'dev/top.yaml', 'dev/c.yaml'];
    const { render, resolve, commit } = project(
      Object.fromEntries(paths.map((path) => [`app/${path}`, configMap(path.replaceAll('/', '-'))])),
      '[apps.app]\npath = "app"\ninclude = ["/top.yaml", "prod"]\nexclude = ["*.test.yaml", "prod/old/"]',
    );
    expect((await render()).names).toEqual(['prod-a.yaml', 'top.yaml']);
    const { inputKey } = await resolve();
    commit({ 'app/dev/c.yaml': 'broken: [', 'app/prod/README.md': 'words', 'other/x.yaml': '' });
    expect((await resolve()).inputKey).toBe(inputKey);
    commit({ 'app/prod/a.yaml': configMap('changed') });
    expect((await resolve()).inputKey).not.toBe(inputKey);
  });

  test('builds a kustomization inside it, and refuses a chart inside it', async () => {
    const { render, commit } = project({
      'app/a.yaml': configMap('a'),
      'app/k/kustomization.yaml': 'namePrefix: k-\nresources: [b.yaml]',
      'app/k/b.yaml': configMap('b'),
      'app/k/unused.yaml': configMap('unused'),
    });
    expect((await render()).names).toEqual(['a', 'k-b']);
    commit({ 'app/web/Chart.yaml': 'name: web' });
    expect((await render()).errors).toMatchObject([{ code: 'nested-chart', source: 'app/web/Chart.yaml' }]);
  });
});

describe('what a rendering would pass over', () => {
  const files = { 'apps/k/kustomization.yaml': 'resources: [a.yaml]', 'apps/k/a.yaml': configMap('a') };
  const set = '[app_sets.all]\nglob = "apps/{n}"\nname = "${n}"';

  test('is refused when it is a key of the app, and in a set only where it would have mattered', async () => {
    const { render, configure } = project(files);
    for (const [config, source] of [
      ['[apps.k]\npath = "apps/k"\nexclude = ["none"]', 'apps/k'],
      ['[apps.k]\npath = "apps"\nhelm = { release = "k" }', 'apps'],
      ['[apps.k]\npath = "apps"\nexclude = ["a.yaml"]', 'apps/k/a.yaml'],
      [`${set}\nexclude = ["a.yaml"]`, 'apps/k/a.yaml'],
      [`${set}\nexclude = ["none"]\nhelm = { release = "k" }`],
    ]) {
      configure(config);
      expect((await render('k')).errors, config).toMatchObject(source ? [{ code: 'unused-key', source }] : []);
    }
  });

  test('is a warning when it is a file that Flux or Argo CD would read', async () => {
    const others = ['apps/k/.argocd-source.yaml', 'apps/p/.sourceignore', 'apps/p/main.jsonnet'];
    const { render } = project({ ...files, ...Object.fromEntries(others.map((name) => [name, ''])) }, set);
    const warnings = [...(await render('k')).warnings, ...(await render('p')).warnings];
    expect(warnings).toMatchObject(others.map((source) => ({ code: 'unread-file', source })));
  });
});

describe('a symlink', () => {
  test('is followed inside the repository, and its target counts as input', async () => {
    const { render, resolve, commit } = project({
      app: { link: 'real' },
      'real/one.yaml': { link: '../shared/a.yaml' },
      'real/again.yaml': { link: 'one.yaml' },
      'real/more': { link: '../alias/deep' },
      'real/LICENSE.md': { link: '/nowhere' },
      alias: { link: 'library' },
      'library/deep/b.yaml': configMap('b'),
      'shared/a.yaml': configMap('a'),
    });
    expect((await render()).resources.map(({ source }) => source)).toEqual(['shared/a.yaml', 'library/deep/b.yaml']);
    const { inputKey, inputs } = await resolve();
    expect(inputs).toEqual(expect.arrayContaining(['app', 'real', 'shared/a.yaml', 'library/deep/b.yaml']));
    commit({ 'shared/a.yaml': configMap('changed') });
    expect((await resolve()).inputKey).not.toBe(inputKey);
  });

  test.each([
    ['../../config.toml', 'outside-repository'],
    ['/absolute.yaml', 'outside-repository'],
    ['missing.yaml', 'missing-path'],
    ['link.yaml', 'symlink-loop'],
    ['.', 'symlink-loop'],
  ])('to %s is refused', async (link, code) => {
    const { errors } = await project({ 'app/link.yaml': { link }, 'app/a.yaml': configMap('a') }).render();
    expect(errors).toMatchObject([{ code, source: 'app/link.yaml' }]);
  });
});

describe('substitution', () => {
  const config = (substitute: boolean) =>
    `[clusters.prod]\nvars = { region = "eu", count = "3", odd = "x\\"\\nkind: Secret \${region} $&" }\n[apps.app]\npath = "app"\nsubstitute = ${substitute}`;

  test('happens only when asked for, and a value stays text', async () => {
    const data = 'data:\n  a-${region}: ${cluster}\n  b: ${count}\n  c: ${odd}\n  d: $${HOME} $(POD) $$ ${none:=x}\n';
    const { render, configure } = project(
      { 'app/a.yaml': configMap('a').replace(/^data.*\n/m, () => data) },
      config(true),
    );
    expect((await render()).object('a').data).toEqual({
      'a-eu': 'prod',
      b: '3',
      c: 'x"\nkind: Secret ${region} $&',
      d: '${HOME} $(POD) $$ x',
    });
    configure(config(false));
    expect((await render()).object('a').data.b).toBe('${count}');
  });

  test.each(['folder', 'kustomization'])('in a %s reads what is unquoted as kubectl would', async (sort) => {
    const widget = `apiVersion: example.com/v1
kind: Widget
metadata:
  name: \${region/e/x}
  labels:
    size: \${count}
spec:
  number: \${count} # three
  quoted: "\${count}"
  list:
    - \${none:=\${flag:=true}}
    - \${none:="5"}
    - \${odd}
    - \${none:={a:1}}
    - \${region:1}\${region:0:1}
  text: |
    inner: \${count}
  escaped: $\${count}
`;
    const kustomization = `resources: [a.yaml]
patches:
  - target: {kind: Widget}
    patch: |
      - op: add
        path: /spec/patched
        value: \${count}
`;
    const { render, configure } = project(
      { 'app/a.yaml': widget, 'app/kustomization.yaml': sort === 'folder' ? null : kustomization },
      config(true),
    );
    const { errors, object } = await render();
    expect([errors, object('xu').metadata.labels]).toEqual([[], { size: '3' }]);
    expect(object('xu').spec).toEqual({
      number: 3,
      quoted: '3',
      list: [true, '5', 'x"\nkind: Secret ${region} $&', '{a:1}', 'ue'],
      text: 'inner: 3\n',
      escaped: '${count}',
      ...(sort !== 'folder' && { patched: 3 }),
    });
    configure(config(true).replace('"3"', '"4"'));
    expect((await render()).object('xu').spec.number).toBe(4);
  });

  test('comes before the checks of a name, and passes over what is no manifest', async () => {
    const files = { 'app/a.yaml': configMap('${none:=..}'), 'app/ci.yaml': 'run: ${{ github.sha }}' };
    expect((await project(files, config(true)).render()).errors).toMatchObject([{ code: 'bad-manifest' }]);
  });

  test('of an undefined variable is an error that quotes nothing from a Secret', async () => {
    const off = 'metadata:\n  annotations: {kustomize.toolkit.fluxcd.io/substitute: disabled}';
    const { errors, names } = await project(
      {
        'app/a.yaml': configMap('a', { where: '${regoin}' }),
        'app/b.yaml': 'apiVersion: v1\nkind: Secret\nmetadata: {name: b}\nstringData: {password: "ab${cdef}"}',
        'app/c.yaml': configMap('c', { script: '${SHELL}' }).replace('metadata:', off),
      },
      config(true),
    ).render();
    expect(errors).toMatchObject([
      {
        source: 'app/a.yaml:1',
        message: expect.stringContaining('/data/where, ${regoin} is not defined (did you mean "region"?)'),
      },
      { source: 'app/b.yaml:1', message: expect.not.stringContaining('cdef') },
    ]);
    expect(names).toEqual(['c']);
  });
});
