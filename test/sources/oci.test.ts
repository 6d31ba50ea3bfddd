import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { sha256 } from '../../src/sources/mount.js';
import { tempDir, writeFiles } from '../support/index.js';
import { contents, setEnv } from './git/support.js';
import { BASIC, LOGIN, ociRegistry, packChart, passesWith, serveFolder } from './servers.js';

let registry: Awaited<ReturnType<typeof ociRegistry>>;
let first: string;
let second: string;

beforeAll(async () => {
  registry = await ociRegistry();
  [first, second] = await Promise.all([
    registry.pushArtifact('site', '1.0.0', { 'a/one.yaml': 'one: 1' }),
    registry.pushArtifact('site', '1.10.0', { 'a/one.yaml': 'one: 2' }),
    ...['1.0.0', '1.1.0+build.7', '2.0.0-rc.1'].map((version) => registry.pushChart(version)),
  ]);
});

test('a chart that helm pushed is pinned by version, range or digest', async () => {
  const fetcher = (await passesWith(registry.remotes()))();
  const chart = (version?: string) => fetcher.chart({ repository: `${registry.url}/charts`, name: 'echo', version });
  const { pin, tree } = await chart('1.0.0');
  expect(pin).toEqual({
    kind: 'chart',
    name: `${registry.url}/charts/echo`,
    ref: '1.0.0',
    version: '1.0.0',
    digest: `sha256:${tree.commit}`,
  });
  expect(Object.keys(await contents(tree))).toEqual(['Chart.yaml', 'templates/echo.yaml', 'values.yaml']);
  const versions = await Promise.all([undefined, '1.1.0+build.7', '>=1.0.0-0', pin.digest].map(chart));
  expect(versions.map((each) => each.pin.version)).toEqual(['1.1.0+build.7', '1.1.0+build.7', '2.0.0-rc.1', '1.0.0']);
  await expect(chart('3.x')).rejects.toThrow('the highest are 2.0.0-rc.1, 1.1.0+build.7, 1.0.0');
  await expect(chart('1.0.1')).rejects.toMatchObject({ code: 'unknown-version' });
});

test('an artifact that flux pushed is pinned by tag, range or digest, and an earlier pin wins', async () => {
  const fetcher = (await passesWith(registry.remotes()))();
  const url = `${registry.url}/site`;
  const byRange = await fetcher.artifact({ url, range: '1.x' });
  expect(byRange.pin).toEqual({ kind: 'oci', name: url, ref: '1.x', version: '1.10.0', digest: second });
  expect(await contents(byRange.tree)).toEqual({ 'a/one.yaml': 'one: 2' });
  for (const selector of [{ tag: '1.0.0' }, { digest: first }, { range: '1.x', tagFilter: '^1\\.0' }]) {
    expect((await fetcher.artifact({ url, ...selector })).pin.digest).toBe(first);
  }
  const held = fetcher.for({ pins: [{ ...byRange.pin, version: '1.0.0', digest: first }] });
  expect(await contents((await held.artifact({ url, range: '1.x' })).tree)).toEqual({ 'a/one.yaml': 'one: 1' });
  await expect(fetcher.artifact({ url, tag: '1.0.0', mediaType: 'other' })).rejects.toThrow(
    'no layer of the type other',
  );
  await expect(fetcher.chart({ repository: registry.url, name: 'site', version: '1.0.0' })).rejects.toThrow('no layer');
});

test('a signature by key is demanded, in both formats of cosign', async () => {
  const [ours, other] = await Promise.all([registry.cosignKey(), registry.cosignKey()]);
  const pass = await passesWith(registry.remotes());
  const verified = (digest: string, ...keys: string[]) =>
    pass().artifact({ url: `${registry.url}/site`, digest, keys });
  await expect(verified(first, ours.pem)).rejects.toMatchObject({ code: 'unsigned' });
  await Promise.all([ours.sign('site', first), ours.sign('site', second, false)]);
  for (const digest of [first, second]) {
    expect((await verified(digest, other.pem, ours.pem)).pin.digest).toBe(digest);
    await expect(verified(digest, other.pem)).rejects.toMatchObject({ code: 'unsigned' });
    await expect(verified(digest)).rejects.toMatchObject({ code: 'unsigned' });
  }
  await expect(verified(first, 'no key')).rejects.toMatchObject({ code: 'bad-key' });
});

test("Docker's stored login serves the user's own apps, and neither it nor the cache serves a tenant", async () => {
  const pass = await passesWith(registry.remotes(false));
  const request = { url: `${registry.url}/site`, digest: first };
  setEnv('DOCKER_CONFIG', registry.dockerConfig);
  expect((await pass().artifact(request)).pin.digest).toBe(first);
  const tenant = pass().for({ tenant: true });
  await expect(tenant.artifact(request)).rejects.toMatchObject({ code: 'remote-login' });
  const dockerConfig = readFileSync(join(registry.dockerConfig, 'config.json'), 'utf8');
  expect((await tenant.artifact({ ...request, credentials: { dockerConfig } })).pin.digest).toBe(first);

  const helper = `#!/bin/sh\necho '${JSON.stringify({ Username: LOGIN.username, Secret: LOGIN.password })}'\n`;
  const home = writeFiles(tempDir(), { 'config.json': { credHelpers: { [registry.host]: 'test' } } });
  writeFileSync(join(home, 'docker-credential-test'), helper, { mode: 0o755 });
  setEnv('DOCKER_CONFIG', home);
  setEnv('PATH', `${home}:${process.env.PATH}`);
  expect((await pass().artifact({ url: request.url, tag: '1.10.0' })).pin.digest).toBe(second);
});

test('a token service that no entry covers is not dialled', async () => {
  const pass = await passesWith(registry.remotes().slice(0, 1));
  const before = registry.tokens.logins.length;
  const refusal = `url = "${new URL(registry.tokens.url).origin}/"`;
  await expect(pass().artifact({ url: `${registry.url}/site`, tag: '1.0.0' })).rejects.toThrow(refusal);
  expect(registry.tokens.logins).toHaveLength(before);
});

/** Files laid out as a registry's API, for what Debian's registry never does. */
async function registryOfFiles() {
  const layer = readFileSync(await packChart('1.0.0'));
  const layers = [
    { mediaType: 'application/vnd.cncf.helm.chart.content.v1.tar+gzip', digest: `sha256:${sha256(layer)}` },
  ];
  const manifest = JSON.stringify({ schemaVersion: 2, layers });
  const blob = `v2/echo/blobs/${layers[0].digest}`;
  const site = await serveFolder(writeFiles(tempDir(), { 'v2/echo/manifests/1.0.0': manifest, [blob]: layer }));
  const url = site.url.replace('http', 'oci');
  const password_file = join(writeFiles(tempDir(), { password: LOGIN.password }), 'password');
  const remote = { url, plain_http: true, username: LOGIN.username, password_file };
  return {
    site,
    blob,
    layer,
    remote,
    digest: `sha256:${sha256(manifest)}`,
    request: { repository: url, name: 'echo' },
  };
}

test('tag lists are paged, and a quiet pass asks once for each moving name and never for a digest', async () => {
  const { site, remote, request, digest } = await registryOfFiles();
  site.intercept = ({ url }, response) => {
    if (url.includes('/manifests/')) response.setHeader('docker-content-digest', digest);
    if (!url.includes('/tags/list')) return false;
    const isLast = url.includes('last=');
    if (!isLast) response.setHeader('link', '</v2/echo/tags/list?last=latest>; rel="next"');
    return response.end(JSON.stringify({ tags: isLast ? ['1.0.0'] : ['0.9.0', '3', 'latest'] }));
  };
  writeFiles(site.dir, { [`v2/echo/manifests/${digest}`]: readFileSync(join(site.dir, 'v2/echo/manifests/1.0.0')) });
  const pass = await passesWith([remote]);
  expect((await pass().chart(request)).pin.version).toBe('1.0.0');
  site.requests.length = 0;
  const fetcher = pass();
  await Promise.all([1, 2, 3].map(() => fetcher.chart({ ...request, version: '1.0.0' })));
  await pass().artifact({ url: `${request.repository}/echo`, digest });
  expect(site.requests).toEqual(['200 /v2/echo/manifests/1.0.0']);
});

test("a blob's redirect goes through the gate without the login, and its bytes are checked", async () => {
  const { site, blob, layer, remote, request } = await registryOfFiles();
  const storage = await serveFolder(writeFiles(tempDir(), { blob: 'other bytes' }));
  site.intercept = ({ url, headers }, response) => {
    if (headers.authorization !== BASIC)
      return response.writeHead(401, { 'www-authenticate': 'Basic realm="x"' }).end();
    return url === `/${blob}` && response.writeHead(307, { location: `${storage.url}/blob?signature=hidden` }).end();
  };
  const fetch = async (...more) => (await passesWith([remote, ...more]))().chart({ ...request, version: '1.0.0' });
  const refusal = await fetch().catch((error) => error);
  expect(refusal).toMatchObject({ code: 'remote-not-allowed', message: expect.not.stringContaining('hidden') });
  expect(storage.requests).toEqual([]);
  await expect(fetch({ url: storage.url })).rejects.toMatchObject({ code: 'digest-mismatch' });
  writeFiles(storage.dir, { blob: layer });
  expect(await (await fetch({ url: storage.url })).archive()).toEqual(layer);
  expect(storage.logins).toEqual([]);
});
