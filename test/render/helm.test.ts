import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { readFileSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { findProgram } from '../../src/programs/run.js';
import { ageKey, configMap, countingPath, everythingIn, type Files, project, sops } from './project.js';

const chartYaml = (name: string, rest = '') => `apiVersion: v2\nname: ${name}\nversion: 1.0.0\n${rest}`;
const templated = (name: string, data: string) =>
  `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\ndata: {${data}}\n`;
const hook = (name: string, event: string) =>
  configMap(name).replace('metadata:', `metadata:\n  annotations: {helm.sh/hook: ${event}}`);
const cluster = (...apiVersions: string[]) => ({
  capabilities: async () => ({ kubeVersion: 'v1.31.2-eks-7f9249a', apiVersions }),
});

function chart(files: Files, keys = '') {
  return project({ 'app/Chart.yaml': chartYaml('web'), ...files }, `[apps.app]\npath = "app"\n${keys}`);
}

async function serve(answer: (url: string) => string | Buffer) {
  const requests = [];
  const server = createServer((request, response) => response.end(answer(requests[requests.push(request.url) - 1])));
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => void server.close());
  return { url: `http://127.0.0.1:${server.address().port}`, requests };
}

function packed(files: Files): Buffer {
  const { work } = project({ 'db/Chart.yaml': chartYaml('db'), 'db/templates/db.yaml': configMap('db'), ...files });
  execFileSync('helm', ['package', 'db'], { cwd: work });
  return readFileSync(join(work, 'db-1.0.0.tgz'));
}

describe('a chart', () => {
  test('takes helm.set over its values files, and marks what lies in crds/ unless helm.crds skips it', async () => {
    const { render, resolve, configure } = chart(
      {
        'app/prod.yaml': 'image: {name: file, tag: file}',
        'app/crds/own.yaml': configMap('own'),
        'app/charts/db/Chart.yaml': chartYaml('db'),
        'app/charts/db/crds/sub.yaml': configMap('sub'),
        'app/templates/crds/main.yaml': templated('main', 'image: "{{ .Values.image.name }}:{{ .Values.image.tag }}"'),
      },
      'helm = { values = ["prod.yaml"], set = { image.tag = "a,b-${cluster}" } }\n[clusters.prod]',
    );
    const { resources, object } = await render();
    expect(object('main').data).toEqual({ image: 'file:a,b-prod' });
    const marked = resources.filter(({ chartCrd }) => chartCrd).map(({ resource }) => resource.metadata.name);
    expect(marked).toEqual(['own', 'sub']);

    const { inputKey } = await resolve();
    configure('[apps.app]\npath = "app"\nhelm = { values = ["prod.yaml"], crds = "skip" }\n[clusters.prod]');
    expect((await resolve()).inputKey).not.toBe(inputKey);
    expect((await render()).names).toEqual(['main']);
  });

  test("gets its release, values and the cluster's APIs, keeps CRDs and hooks, and loses its tests", async () => {
    const data = `a: {{ .Values.a }}, b: {{ .Values.b }}, c: {{ .Values.c }}, ns: {{ .Release.Namespace }},
      minor: "{{ .Capabilities.KubeVersion.Minor }}", has: "{{ .Capabilities.APIVersions.Has "example.com/v1/Widget" }}"`;
    const { render } = chart(
      {
        'app/values.yaml': '{a: chart, b: chart, c: chart}',
        'app/first.yaml': '{b: first, c: first}',
        'env/prod.yaml': 'c: ${region}',
        'app/crds/widget.yaml':
          'apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: widgets}',
        'app/templates/main.yaml': `${templated('{{ .Release.Name }}', data)}---\n${configMap('script', { run: '${SHELL}' })}`,
        'app/templates/migrate.yaml': hook('migrate', 'pre-upgrade'),
        'app/templates/tests/ping.yaml': hook('ping-{{ randNumeric 5 }}', 'test'),
        'app/templates/NOTES.txt': 'Thank you',
      },
      'namespace = "shop"\nsubstitute = true\nhelm = { release = "web-${region}", values = ["first.yaml", "../env/${cluster}.yaml"] }\n[clusters.prod]\nvars = { region = "eu" }',
    );
    const { resources, errors, warnings, object } = await render('app', cluster('example.com/v1/Widget'));
    expect([errors, warnings]).toEqual([[], []]);
    expect(resources.map(({ resource, source }) => [resource.metadata.name, source])).toEqual([
      ['widgets', 'app/crds/widget.yaml'],
      ['web-eu', 'app/templates/main.yaml'],
      ['script', 'app/templates/main.yaml'],
      ['migrate', 'app/templates/migrate.yaml'],
    ]);
    expect(object('web-eu').data).toEqual({ a: 'chart', b: 'first', c: 'eu', ns: 'shop', minor: '31', has: 'true' });
    expect(object('migrate').metadata.annotations).toEqual({ 'helm.sh/hook': 'pre-upgrade' });
  });

  test("has an input that moves with its values, and with the cluster's APIs only if it asks for them", async () => {
    const { resolve, commit, home } = chart(
      { 'app/templates/a.yaml': configMap('a'), 'v.yaml': 'a: 1' },
      'helm = { values = ["/v.yaml"] }',
    );
    const { PATH, starts } = await countingPath(home, 'helm');
    vi.stubEnv('PATH', PATH);
    const key = async (...apis) => (await resolve('app', cluster(...apis))).inputKey;
    const first = await key();
    commit({ 'other.yaml': '' });
    expect(await key('new/v1')).toBe(first);
    commit({ 'v.yaml': 'a: "{{ .Capabilities }}"' });
    // The one start asks for the version.
    expect([new Set([first, await key(), await key('new/v1')]).size, starts()]).toEqual([3, ['helm']]);
  });

  test('has its random values and timestamps found, hidden and kept out of the cache', async () => {
    const { render, cache } = chart({
      'app/templates/a.yaml': templated('a', 'fixed: x, token: t{{ randAlphaNum 20 }}, time: "{{ now | unixEpoch }}"'),
      'app/templates/n.yaml': configMap('n{{ randNumeric 12 }}'),
      'app/templates/s.yaml':
        'apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData: {user: u, password: p{{ randAlphaNum 20 }} }',
    });
    const [one, two] = await Promise.all([render(), render()]);
    expect(one.find('a')).toMatchObject({
      volatileAt: ['/data/token', '/data/time'],
      secretAt: ['/data/token', '/data/time'],
    });
    expect(one.find('s').volatileAt).toEqual(['/stringData/password']);
    expect(one.resources.find(({ source }) => source.endsWith('n.yaml')).volatileAt).toEqual(['/metadata/name']);
    expect(one.object('s')).not.toEqual(two.object('s'));
    for (const value of [one.object('a').data.token, one.object('s').stringData.password])
      expect(everythingIn(cache)).not.toContain(value);
  });

  test('takes encrypted values, marks where they went, and keeps them out of errors and the cache', async () => {
    const { identity, recipient } = await ageKey();
    const data =
      'open: x, url: "db://u:{{ .Values.password }}@db", auth: {{ printf "u:%s" .Values.password | b64enc }}, pin: "{{ .Values.pin }}"';
    const { render, commit, cache } = chart(
      {
        'app/templates/a.yaml': templated('a', data),
        'app/secrets.yaml': sops('a.yaml', '{password: helm-horse, short: x9, pin: 47114711}', `--age=${recipient}`),
      },
      'helm = { values = ["secrets.yaml"] }',
    );
    vi.stubEnv('SOPS_AGE_KEY', identity);
    const secretAt = ['/data/url', '/data/auth', '/data/pin'];
    expect((await render()).find('a')).toMatchObject({ resource: { data: { url: 'db://u:helm-horse@db' } }, secretAt });
    expect(everythingIn(cache)).not.toContain('helm-horse');
    expect((await render('app', { sealed: true })).find('a').secretAt).toEqual(secretAt);
    commit({ 'app/templates/a.yaml': '\n{{ fail (printf "bad %v %v" .Values.short .Values.password) }}' });
    expect((await render()).errors).toMatchObject([
      { source: 'app/templates/a.yaml:2', message: expect.stringMatching(/bad \*\*\* \*\*\*$/) },
    ]);
    commit({
      'app/templates/a.yaml':
        'apiVersion: v1\nkind: Secret\nmetadata: {name: s}\ndata: {a: {{ .Files.Get "secrets.yaml" | b64enc }} }',
    });
    expect(await render()).toMatchObject({ errors: [{ code: 'encrypted' }], resources: [] });
  });

  test('marks a hash, a fragment or a boolean of an encrypted value, and a hash even if it refuses decoys', async () => {
    const { identity, recipient } = await ageKey();
    const data = `open: x, sum: "{{ sha256sum .Values.word }}", part: {{ trunc 4 .Values.word }}, flag: "{{ .Values.flag }}"`;
    const { render, commit } = chart(
      {
        'app/templates/a.yaml': templated('a', data),
        'app/secrets.yaml': sops('a.yaml', '{word: helm-horse, flag: true}', `--age=${recipient}`),
      },
      'helm = { values = ["secrets.yaml"] }',
    );
    vi.stubEnv('SOPS_AGE_KEY', identity);
    expect((await render()).find('a').secretAt).toEqual(['/data/sum', '/data/part', '/data/flag']);
    commit({ 'app/templates/check.yaml': '{{ if not (hasPrefix "helm" .Values.word) }}{{ fail "no" }}{{ end }}' });
    expect((await render()).find('a').secretAt).toEqual(['/data/sum', '/data/flag']);
  });

  test.each([
    ['a values file is missing', 'helm = { values = ["none.yaml"] }', 'missing-path'],
    ['a values file is outside the repository', 'helm = { values = ["../../config.toml"] }', 'outside-repository'],
    ['a renamed app would rename its release', 'previous_names = ["old"]', 'release-name'],
  ])('is refused when %s', async (_, keys, code) => {
    expect((await chart({}, keys).render()).errors).toMatchObject([{ code }]);
  });

  test('reads a UTF-16 template, and warns of what helm drops or renders at another version', async () => {
    const { names, warnings } = await chart({
      'app/Chart.yaml': chartYaml(
        'web',
        'dependencies: [{name: db, version: 2.0.0, repository: "oci://example.invalid"}]',
      ),
      'app/charts/db/Chart.yaml': chartYaml('db'),
      'app/templates/a.yaml': Buffer.from(`\ufeff${configMap('a')}`, 'utf16le'),
      'app/templates/b.yaml': hook('b', 'pre-instal'),
    }).render();
    expect(names).toEqual(['a']);
    expect(warnings).toMatchObject([
      { message: expect.stringContaining('"pre-instal"') },
      { code: 'stale-dependency' },
    ]);
  });

  test.each(['values.yaml', 'prod.yaml'])('gives a syntax error in %s its line and its cause', async (file) => {
    const files = { 'app/prod.yaml': '', [`app/${file}`]: 'a: 1\nb:\u00a02\nc: 3\n' };
    const { errors } = await chart(files, 'helm.values = ["prod.yaml"]').render();
    expect(errors).toMatchObject([{ source: `app/${file}:2`, message: expect.stringContaining('no-break space') }]);
  });

  test('needs helm, and says so', async () => {
    const { resolve, home } = chart({});
    symlinkSync(await findProgram('git'), join(home, 'git'));
    vi.stubEnv('PATH', home);
    const resolved = await resolve();
    expect((await resolved.render()).errors).toMatchObject([{ code: 'missing-program', source: 'app/Chart.yaml' }]);
  });

  test('is checked against its schema, unless that would fetch something', async () => {
    const { url, requests } = await serve(() => '{}');
    const { render, commit } = chart({
      'app/values.schema.json': '{"$schema": "http://json-schema.org/draft-07/schema#", "required": ["size"]}',
    });
    expect((await render()).errors[0].message).toContain('size');
    const schema = JSON.stringify({ $ref: `${url}/schema.json` }).replace('$', '\\u0024');
    commit({ 'app/values.schema.json': null, 'app/charts/db-1.0.0.tgz': packed({ 'db/values.schema.json': schema }) });
    expect(await render()).toMatchObject({ names: ['db'], errors: [], warnings: [{ code: 'schema-skipped' }] });
    expect(requests).toEqual([]);
  });
});

describe("a chart's dependencies", () => {
  const needs = (repository: string, version = '1.0.0') =>
    chartYaml('web', `dependencies: [{name: db, version: "${version}", repository: "${repository}"}]`);

  test('come from charts/ or from elsewhere in the repository', async () => {
    const { render, resolve, commit } = chart({
      'app/Chart.yaml': needs('file://../lib/database'),
      'lib/database/Chart.yaml': chartYaml('db'),
      'lib/database/templates/db.yaml': configMap('db'),
    });
    expect((await render()).resources).toMatchObject([{ source: 'lib/database/templates/db.yaml' }]);
    expect((await resolve()).inputs).toEqual(['app', 'lib/database']);
    commit({ 'app/Chart.yaml': needs('https://example.invalid'), 'app/charts/db-1.0.0.tgz': packed({}) });
    expect(await render()).toMatchObject({ names: ['db'], errors: [], warnings: [] });
  });

  test('are each locked to their own version when one chart has two aliases', async () => {
    const archive = packed({});
    const db = ['1.0.0', '1.5.0', '2.0.0', '2.5.0'].map((version) => ({ version, urls: ['db.tgz'] }));
    const { url: repository } = await serve((path) =>
      path.endsWith('.tgz') ? archive : JSON.stringify({ entries: { db } }),
    );
    const entry = (major) => `{name: db, alias: v${major}, version: ^${major}.0.0, repository: "${repository}"}`;
    const lock = (second) => `dependencies: [{name: db, version: 1.0.0}, {name: db, version: ${second}}]`;
    const { resolve, commit } = chart(
      {
        'app/Chart.yaml': chartYaml('web', `dependencies: [${entry(1)}, ${entry(2)}]`),
        'app/Chart.lock': lock('2.0.0'),
      },
      `helm = { repositories = ["${repository}"] }`,
    );
    const { inputKey, pins } = await resolve();
    expect(inputKey).toBeDefined();
    expect(pins.filter(({ kind }) => kind === 'chart').map(({ version }) => version)).toEqual(['1.0.0', '2.0.0']);
    commit({ 'app/Chart.lock': lock('latest') });
    expect((await resolve()).inputKey).toBeUndefined();
  });

  test('are downloaded once, by range or by lock, and only from where config.toml allows', async () => {
    const archive = packed({});
    const digest = createHash('sha256').update(archive).digest('hex');
    const index = {
      apiVersion: 'v1',
      entries: { db: [{ apiVersion: 'v2', name: 'db', version: '1.0.0', urls: ['db-1.0.0.tgz'], digest }] },
    };
    const { url, requests } = await serve((path) => (path.endsWith('.tgz') ? archive : JSON.stringify(index)));
    const { render, commit, configure } = chart({ 'app/Chart.yaml': needs(url, '^1.0.0') });
    await expect(render()).rejects.toMatchObject({ code: 'remote-not-allowed', source: 'app/Chart.yaml' });
    expect(requests).toEqual([]);
    configure(`[apps.app]\npath = "app"\nhelm = { repositories = ["${url}/"] }`);
    expect(await render()).toMatchObject({ names: ['db'], errors: [] });
    commit({ 'app/Chart.lock': 'dependencies: [{name: db, version: 1.0.0}]' });
    expect(await render()).toMatchObject({ names: ['db'], errors: [] });
    commit({ 'app/templates/a.yaml': configMap('a') });
    expect((await render()).names).toEqual(['db', 'a']);
    expect(requests).toEqual(['/index.yaml', '/db-1.0.0.tgz', '/index.yaml', '/index.yaml']);
  });
});
