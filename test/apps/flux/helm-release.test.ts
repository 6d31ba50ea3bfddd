import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { stringify as toml } from 'smol-toml';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { applySet } from '../../../src/apps/flux/set-value.js';
import { everythingIn } from '../../render/project.js';
import { helmRepository, LOGIN, ociRegistry, packChart, serveFolder } from '../../sources/servers.js';
import { configMap, secret, tempDir, writeFiles } from '../../support/index.js';
import { controller, ECHO, errorsOf, fluxTree, helmRelease, kustomization, OWN, ownChart, source } from './support.js';

const inFlux = { namespace: 'flux-system' };
const dataOf = (app) => app.resources.at(-1).resource.data;

test('a targetPath is read as helm --set reads it', () => {
  const lines = [
    'a.b=1',
    'c=007',
    'd=TRUE',
    'e={x,2}',
    'f[1].g=h',
    'i\\.j=k\\,l',
    'm=1,n=o=p',
    'q=',
    'r=-5',
    's=1.5',
    'a.t[0][1]=u',
  ];
  const chart = join(writeFiles(tempDir(), { ...ECHO, 'chart/values.yaml': '' }), 'chart');
  const rendered = execFileSync('helm', ['template', chart, ...lines.flatMap((line) => ['--set', line])], {
    encoding: 'utf8',
  });
  const values = {};
  for (const line of lines) applySet(values, line, false);
  expect(values).toEqual(JSON.parse(parse(rendered).data.values));
  expect(() => applySet({}, 'a=b,c', false)).toThrow('a comma');
});

test('values are merged in the order of helm-controller, and secret ones are masked', async () => {
  const from = (valuesKey: string, more = {}) => ({ kind: 'ConfigMap', name: 'values', valuesKey, ...more });
  const { apps, cache } = fluxTree({
    ...ECHO,
    'root/all.yaml': [
      configMap(
        'values',
        {
          'values.yaml': 'map: {a: 1, b: 1}\nlist: [1, 2]\nboth: {k: first}',
          later: 'map: {b: 2}\nlist: [3]',
          text: 'set',
          long: '12345678',
          quoted: '"1"',
          raw: '{a,b}',
        },
        inFlux,
      ),
      secret('hidden', { word: 'correct-horse' }, inFlux),
      helmRelease('merged', {
        ...ownChart(),
        values: { map: { c: 3 }, top: 'inline', shared: { k: 'inline' }, both: { k: 'inline' } },
        valuesFrom: [
          ...[from(undefined), from('later'), from('absent', { optional: true })],
          ...['shared.k', 'top', 'both.k'].map((targetPath) => from('text', { targetPath })),
          ...[
            from('long', { targetPath: 'word' }),
            from('quoted', { targetPath: 'quoted' }),
            from('raw', { targetPath: 'raw', literal: true }),
          ],
        ],
      }),
      helmRelease('secret', {
        ...ownChart(),
        valuesFrom: [{ kind: 'Secret', name: 'hidden', valuesKey: 'word', targetPath: 'word' }],
        values: { open: 'flux-system' },
      }),
      helmRelease('keyless', { ...ownChart(), valuesFrom: [from('absent')] }),
    ],
  });
  const all = await apps();
  expect(errorsOf(all)).toEqual({ 'hr.flux-system.keyless': [expect.objectContaining({ code: 'bad-values' })] });
  const { values, word } = dataOf(all['hr.flux-system.merged']);
  expect(JSON.parse(values)).toEqual({
    ...{ map: { a: 1, b: 2, c: 3 }, list: [3], word: 12345678, quoted: '1', raw: '{a,b}' },
    ...{ top: 'inline', shared: { k: 'set' }, both: { k: 'inline' } },
  });
  expect(word).toBe('12345678');
  const [hidden] = all['hr.flux-system.secret'].resources;
  expect([hidden.resource.data.word, hidden.secretAt.toSorted()]).toEqual([
    'correct-horse',
    ['/data/values', '/data/word'],
  ]);
  expect(everythingIn(join(cache, 'render')) + everythingIn(join(cache, 'units'))).not.toContain('correct-horse');
});

test('a chart in git gets its release name, values files, suffix and post-renderers as under Flux', async () => {
  const long = 'a'.repeat(50);
  const patch = '[{"op": "add", "path": "/data/patched", "value": "yes"}]';
  const changed = {
    postRenderers: [{ kustomize: { patches: [{ target: { kind: 'ConfigMap' }, patch }] } }],
    commonMetadata: { labels: { team: 'a' } },
  };
  const { apps, commit, first, work } = fluxTree({
    ...ECHO,
    'chart/templates/a-hook.yaml': configMap('hook', { k: 'v' }, { annotations: { 'helm.sh/hook': 'pre-install' } }),
    'env/prod.yaml': 'prod: true\n',
    'root/all.yaml': [
      helmRelease('plain', { ...ownChart(), ...changed }),
      helmRelease(long, {
        ...ownChart('chart', { reconcileStrategy: 'Revision' }),
        ...changed,
        postRenderStrategy: 'nohooks',
        targetNamespace: 'shop',
        install: { createNamespace: true },
      }),
      helmRelease('made', {
        chartRef: { kind: 'ExternalArtifact', name: 'made' },
        values: { more: { n: 1.5 }, word: 'w' },
      }),
      {
        apiVersion: 'source.extensions.fluxcd.io/v1beta1',
        kind: 'ArtifactGenerator',
        metadata: { name: 'made' },
        spec: {
          sources: [{ alias: 'repo', ...OWN }],
          artifacts: [{ name: 'made', revision: '@repo', copy: [{ from: '@repo/chart', to: '@artifact/' }] }],
        },
      },
      helmRelease('files', { chartRef: { kind: 'HelmChart', name: 'files' }, releaseName: 'named' }),
      source(
        'HelmChart',
        'files',
        ownChart('chart', { valuesFiles: ['env/prod.yaml', 'none.yaml'], ignoreMissingValuesFiles: true }).chart.spec,
      ),
    ],
  });
  const all = await apps();
  expect(errorsOf(all)).toEqual({});
  const { 'hr.flux-system.plain': plain, 'hr.flux-system.files': files } = all;
  expect(plain.objects).toMatchObject({
    plain: { metadata: { labels: { team: 'a' } }, data: { version: '1.0.0', patched: 'yes' } },
    hook: { data: { patched: 'yes' } },
  });
  expect(files.objects.named.data).toMatchObject({ values: '{"prod":true}', version: '1.0.0+1' });
  const flags = ['--namespace=flux-system', '--no-hooks', '--set-json=more={"n":1.5},word="w"'];
  const { data } = parse(
    execFileSync('helm', ['template', 'made', join(work, 'chart'), ...flags], { encoding: 'utf8' }),
  );
  expect(all['hr.flux-system.made'].objects.made.data).toEqual({ ...data, version: `1.0.0+${first.slice(0, 12)}` });
  const release = `${`shop-${long}`.slice(0, 40)}-${createHash('sha256').update(`shop-${long}`).digest('hex').slice(0, 12)}`;
  const { objects } = all[Object.keys(all).find((name) => name.includes('aaaa'))];
  expect([objects[release].data, objects.hook.data, objects.shop.kind]).toMatchObject([
    { version: `1.0.0+${first.slice(0, 12)}`, namespace: 'shop', patched: 'yes' },
    expect.not.objectContaining({ patched: 'yes' }),
    'Namespace',
  ]);

  // By default a chart in git is upgraded only with its version.
  const upgraded = async () => (await apps({ delivered: plain.pins }))['hr.flux-system.plain'];
  commit({ 'chart/values.yaml': 'word: new\n', 'root/all.yaml': helmRelease('plain', ownChart()) });
  expect(await upgraded()).toMatchObject({
    objects: { plain: { data: { word: 'default' } } },
    warnings: [{ code: 'not-applied' }],
  });
  commit({ 'chart/Chart.yaml': 'apiVersion: v2\nname: echo\nversion: 1.0.1\n' });
  expect(await upgraded()).toMatchObject({ objects: { plain: { data: { word: 'new' } } }, warnings: [] });
});

test('charts and manifests come from repositories and registries, with the logins and keys of their Secrets', async () => {
  const [shelf, registry] = await Promise.all([helmRepository({ needsLogin: true }), ociRegistry()]);
  const [digest, key] = await Promise.all([
    registry.pushArtifact('site', '1.0.0', { 'a/map.yaml': configMap('pushed') }),
    registry.cosignKey(),
    registry.pushArtifact('site', '2.0.0', { 'a/map.yaml': configMap('unsigned') }),
    registry.pushChart('v1.0.0'),
    shelf.publish('1.1.0'),
    registry.pushLayers('layers', 'latest', {
      'application/x.first': { 'map.yaml': configMap('first') },
      'application/x.second': { 'map.yaml': configMap('second'), 'more.yaml': configMap('more') },
    }),
  ]);
  const elsewhere = await serveFolder(shelf.dir, { needsLogin: true });
  const selectors = {
    unselected: undefined,
    extracted: { mediaType: 'application/x.second' },
    copied: { mediaType: 'application/x.second', operation: 'copy' },
    absent: { mediaType: 'application/x.third' },
  };
  await key.sign('site', digest);
  const from = (name: string, spec = {}) => ({
    chart: { spec: { chart: 'echo', sourceRef: { kind: 'HelmRepository', name }, ...spec } },
  });
  const verify = { provider: 'cosign', secretRef: { name: 'keys' } };
  const tracked = [
    source('OCIRepository', 'echo', { url: `${registry.url}/charts/echo`, ref: { tag: 'v1.0.0' } }),
    helmRelease('tracked', { chartRef: { kind: 'OCIRepository', name: 'echo' } }),
  ];
  const { apps, commit } = fluxTree(
    {
      'root/all.yaml': [
        ...tracked,
        ...[secret('login', LOGIN, inFlux), secret('keys', { 'a.pub': key.pem }, inFlux)],
        source('HelmRepository', 'shelf', { url: shelf.url, secretRef: { name: 'login' } }),
        source('HelmRepository', 'registry', { url: `${registry.url}/charts`, type: 'oci' }),
        ...[
          helmRelease('ranged', from('shelf', { version: '1.x' })),
          helmRelease('exact', from('registry', { version: '1.0.0' })),
        ],
        ...Object.entries(selectors).flatMap(([name, layerSelector]) => [
          source('OCIRepository', name, { url: `${registry.url}/layers`, layerSelector, ignore: 'more.yaml' }),
          kustomization(name, { path: '.', targetNamespace: name, sourceRef: { kind: 'OCIRepository', name } }),
        ]),
        ...Object.entries({ signed: { semver: '*', semverFilter: '^1' }, unsigned: { tag: '2.0.0' } }).flatMap(
          ([name, ref]) => [
            source('OCIRepository', name, { url: `${registry.url}/site`, ref, verify }),
            kustomization(name, { path: 'a', sourceRef: { kind: 'OCIRepository', name } }),
          ],
        ),
      ],
    },
    toml({ remotes: [...registry.remotes(), { url: `${shelf.url}/` }, { url: `${elsewhere.url}/` }] }),
  );
  const all = await apps();
  expect(errorsOf(all)).toEqual({
    unsigned: [expect.objectContaining({ code: 'unsigned' })],
    absent: [expect.objectContaining({ message: expect.stringContaining('no layer of the type application/x.third') })],
  });
  expect(['unselected', 'extracted', 'copied'].map((name) => Object.keys(all[name].objects).sort())).toEqual([
    ['first'],
    ['second'],
    ['more', 'second'],
  ]);
  const pin = all['hr.flux-system.tracked'].pins.find(({ kind }) => kind === 'chart');
  expect(['ranged', 'exact', 'tracked'].map((name) => dataOf(all[`hr.flux-system.${name}`]).key)).toEqual([
    '1.1.0 default',
    'v1.0.0 default',
    `1.0.0+${pin.digest.slice(7, 19)} default`,
  ]);
  expect(Object.keys(all.signed.objects)).toEqual(['pushed']);

  await packChart('3.0.0', 'default', shelf.dir);
  await shelf.index('--url', elsewhere.url);
  const away = (passCredentials: boolean) => [
    secret('login', LOGIN, inFlux),
    source('HelmRepository', 'shelf', { url: shelf.url, secretRef: { name: 'login' }, passCredentials }),
    helmRelease('away', from('shelf', { version: '3.0.0' })),
  ];
  commit({ 'root/all.yaml': away(false) });
  expect(Object.keys(errorsOf(await apps()))).toEqual(['hr.flux-system.away']);
  expect([elsewhere.requests[0], elsewhere.logins]).toEqual(['401 /echo-3.0.0.tgz', []]);

  commit({
    'root/all.yaml': [
      ...tracked,
      ...away(true),
      controller('helm-controller', 'v1.5.0', '--feature-gates=DisableChartDigestTracking=true'),
    ],
  });
  const later = await apps();
  expect(['tracked', 'away'].map((name) => dataOf(later[`hr.flux-system.${name}`]).key)).toEqual([
    'v1.0.0 default',
    '3.0.0 default',
  ]);
});

test("an OCIRepository's digest beats its tag, and gives the chart's version its suffix", async () => {
  const registry = await ociRegistry();
  await registry.pushChart('1.0.0');
  await registry.pushChart('2.0.0');
  const release = (ref) => ({
    'root/all.yaml': [
      source('OCIRepository', 'echo', { url: `${registry.url}/charts/echo`, ref }),
      helmRelease('web', { chartRef: { kind: 'OCIRepository', name: 'echo' } }),
    ],
  });
  const { apps, commit } = fluxTree(release({ tag: '1.0.0' }), toml({ remotes: registry.remotes() }));
  const { digest } = (await apps())['hr.flux-system.web'].pins.find(({ kind }) => kind === 'chart');
  commit(release({ tag: '2.0.0', digest }));
  expect(dataOf((await apps())['hr.flux-system.web']).key).toBe(`1.0.0+${digest.slice(7, 19)} default`);
});
