import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test, vi } from 'vitest';
import { stringify } from 'yaml';
import { readIndex } from '../../src/sources/helm-repository/index-file.js';
import { mustRun, tempDir, writeFiles } from '../support/index.js';
import { contents, fileWith, setEnv } from './git/support.js';
import { BASIC, helmRepository, LOGIN, passesWith, serveFolder } from './servers.js';

let published: Awaited<ReturnType<typeof helmRepository>>;

beforeAll(async () => {
  published = await helmRepository();
  for (const version of ['1.0.0', '1.1.0']) await published.publish(version);
});

async function repository(options = {}) {
  const site = await serveFolder(published.dir, options);
  return Object.assign(site, { request: { repository: site.url, name: 'echo', version: '1.x' } });
}

test('many apps share one download, a quiet pass makes one request, and an earlier pin makes none', async () => {
  const site = await repository();
  const pass = await passesWith([{ url: site.url }]);
  const fetcher = pass();
  const charts = await Promise.all(
    ['1.x', '1.1.0', '1.x', '*'].map((version) => fetcher.for({}).chart({ ...site.request, version })),
  );
  expect(charts.map(({ pin }) => pin.version)).toEqual(['1.1.0', '1.1.0', '1.1.0', '1.1.0']);
  expect(site.requests.splice(0)).toEqual(['200 /index.yaml', '200 /echo-1.1.0.tgz']);
  const [{ pin }] = charts;
  expect((await pass().chart({ ...site.request, version: pin.digest })).pin.version).toBe('1.1.0');
  expect(site.requests.splice(0)).toEqual(['304 /index.yaml']);
  const held = await pass()
    .for({ pins: [pin] })
    .chart(site.request);
  expect(await held.archive()).toEqual(readFileSync(join(site.dir, 'echo-1.1.0.tgz')));
  expect(site.requests).toEqual([]);
  await expect(pass().chart({ ...site.request, name: 'ecko' })).rejects.toThrow('did you mean "echo"?');
});

test('a version that is published again gives the same from a warm cache as from a cold one', async () => {
  const site = await helmRepository();
  await site.publish('1.0.0', 'first');
  const request = { repository: site.url, name: 'echo', version: '1.0.0' };
  const [warm, cold] = [await passesWith([{ url: site.url }]), await passesWith([{ url: site.url }])];
  const { pin } = await warm().chart(request);
  await site.publish('1.0.0', 'second');
  expect(await contents((await warm().chart(request)).tree, 'values.yaml')).toEqual({
    'values.yaml': 'word: second\n',
  });
  await expect(
    cold()
      .for({ pins: [pin] })
      .chart(request),
  ).rejects.toMatchObject({ code: 'digest-mismatch' });
});

test("Helm's stored password serves the user's own apps, and an entry's goes to its prefix alone", async () => {
  const site = await repository({ needsLogin: true });
  for (const name of ['CONFIG', 'CACHE']) setEnv(`HELM_${name}_HOME`, tempDir());
  await mustRun('helm', ['repo', 'add', 'ours', site.url, '--username', LOGIN.username, '--password', LOGIN.password]);
  const pass = await passesWith([{ url: site.url }]);
  const { pin } = await pass().chart({ ...site.request, repository: '@ours' });
  const tenant = pass().for({ tenant: true });
  await expect(tenant.chart(site.request)).rejects.toMatchObject({ code: 'remote-login' });
  await expect(tenant.for({ pins: [pin] }).chart(site.request)).rejects.toMatchObject({ code: 'remote-login' });
  expect((await tenant.chart({ ...site.request, credentials: LOGIN })).pin).toEqual(pin);

  const other = await repository();
  other.intercept = ({ url }, response) =>
    url === '/private/index.yaml' && response.writeHead(302, { location: '/index.yaml' }).end();
  const login = { username: LOGIN.username, password_file: fileWith(`${LOGIN.password}\r\n`) };
  const gated = await passesWith([{ url: `${other.url}/private`, ...login }, { url: other.url }]);
  await gated().file({ url: `${other.url}/private/index.yaml` });
  expect(other.requests).toEqual(['302 /private/index.yaml', '200 /index.yaml']);
  expect(other.logins).toEqual([BASIC]);
});

test('an address in the index, and a host that is not public, are refused with the entry to add', async () => {
  const storage = await repository();
  const index = readFileSync(join(published.dir, 'index.yaml'), 'utf8').replaceAll('- echo-', `- ${storage.url}/echo-`);
  const site = await serveFolder(writeFiles(tempDir(), { 'index.yaml': index }));
  const request = { repository: site.url, name: 'echo', credentials: LOGIN };
  const fetch = async (...urls: string[]) => (await passesWith(urls.map((url) => ({ url }))))().chart(request);
  await expect(fetch(site.url)).rejects.toThrow(`[[remotes]]\nurl = "${storage.url}/"`);
  await expect(fetch(site.url, 'http://')).rejects.toThrow('127.0.0.1, which is not a public address');
  expect(storage.requests).toEqual([]);
  expect((await fetch(site.url, storage.url)).pin.version).toBe('1.1.0');
  expect(storage.logins).toEqual([]);
});

describe('a fault', () => {
  const cutOff = (response) =>
    response.writeHead(200, { 'content-length': 900 }).write('part', () => response.destroy());
  test.each([
    [
      'a long Retry-After',
      (response) => response.writeHead(429, { 'retry-after': 90 }).end(),
      'remote-unavailable',
      'asks to wait 90 s',
    ],
    ['a cut-off download', cutOff, 'remote-unavailable', 'echo-1.1.0.tgz'],
    ['other bytes', (response) => response.end('<html>'), 'digest-mismatch', 'should have the digest'],
    [
      'too many bytes',
      (response) => response.writeHead(200, { 'content-length': 2 ** 30 }).write('x'),
      'limit-exceeded',
      'over 64 MiB',
    ],
    [
      'endless redirects',
      (response) => response.writeHead(302, { location: '/echo-1.1.0.tgz' }).end(),
      'remote-unavailable',
      'redirects over',
    ],
  ])('such as %s is an error that is not cached', async (_, answer, code, message) => {
    const site = await repository();
    const pass = await passesWith([{ url: site.url }]);
    site.intercept = ({ url }, response) => url.endsWith('.tgz') && [answer(response)];
    const request = { ...site.request, source: 'app/Chart.yaml' };
    await expect(pass().chart(request)).rejects.toMatchObject({
      code,
      message: expect.stringContaining(message),
      source: 'app/Chart.yaml',
    });
    let tries = 0;
    site.intercept = (_, response) => ++tries === 1 && response.writeHead(429).end();
    expect((await pass().chart(request)).pin.version).toBe('1.1.0');
  });
});

test('a file is pinned by its hash, shows progress, and the cache keeps to its limit', async () => {
  const site = await serveFolder(writeFiles(tempDir(), { a: 'first' }));
  const pass = await passesWith([{ url: site.url }], { cache_limit_mib: 1 });
  const url = `${site.url}/a?token=hidden`;
  const { pin } = await pass().file({ url });
  expect(JSON.stringify(pin)).not.toContain('hidden');
  writeFiles(site.dir, { a: 'second' });
  expect(`${(await pass().file({ url })).bytes}`).toBe('second');
  expect(
    `${
      (
        await pass()
          .for({ pins: [pin] })
          .file({ url })
      ).bytes
    }`,
  ).toBe('first');

  const fetcher = pass();
  for (const name of ['b', 'c', 'd', 'e']) {
    writeFiles(site.dir, { [name]: randomBytes(400_000) });
    await fetcher.file({ url: `${site.url}/${name}` });
  }
  const folder = join(pass.cacheDir, 'downloads');
  expect(readdirSync(folder).reduce((sum, name) => sum + statSync(join(folder, name)).size, 0)).toBeLessThan(2 ** 20);

  const onProgress = vi.fn();
  site.intercept = (_, response) => {
    const drip = setInterval(
      () => (onProgress.mock.calls.length > 0 ? [clearInterval(drip), response.end()] : response.write('x')),
      100,
    );
    return true;
  };
  await fetcher.for({ onProgress }).file({ url: `${site.url}/slow` });
  expect(onProgress).toHaveBeenCalledWith(`downloading ${site.url}/slow: 0.0 MiB`);
});

test('an index reads the same in every layout', async () => {
  const digest = 'ab'.repeat(32);
  const noise = {
    annotations: { changes: '- version: 9.9.9\nurls:\n- x' },
    dependencies: [{ name: 'db', version: '7.0.0' }],
    description: 'long words '.repeat(20),
  };
  const urls = ['a.tgz'];
  const entries = {
    web: [
      { ...noise, version: '1.0.0', urls, created: '2020-01-01T00:00:00Z' },
      { version: '1.0.0+again', created: '2021-01-01T00:00:00Z', urls, digest, ...noise },
      { version: '3.0.0', urls, removed: true },
    ],
    empty: [],
  };
  const index = { apiVersion: 'v1', entries, generated: 'now' };
  const block = stringify(index, { indentSeq: false, aliasDuplicateObjects: false });
  const layouts = [
    block,
    `\ufeff${block.replaceAll('\n', '\r\n')}`,
    stringify(index, { indent: 4 }),
    stringify(index, { collectionStyle: 'flow' }),
    JSON.stringify(index),
  ];
  const web = [
    { version: '1.0.0+again', url: 'a.tgz', digest: `sha256:${digest}` },
    { version: '1.0.0', url: 'a.tgz' },
  ];
  for (const text of layouts)
    expect(await readIndex(Buffer.from(text), 'index'), text).toEqual([
      ['web', web],
      ['empty', []],
    ]);
  await expect(readIndex(Buffer.from('<html>'), 'index')).rejects.toMatchObject({ code: 'bad-index' });
});

test('a large index loses no version, with any line ending or encoding', async () => {
  const versions = Array.from({ length: 3000 }, (_, i) => ({ version: `1.${i}.0`, url: `wéb-${i}.tgz` }));
  const items = versions.map(({ version, url }) => `  - version: ${version}\n    urls:\n    - ${url}\n`);
  const text = `apiVersion: v1\nentries:\n  web:\n${items.join('')}generated: today\n`;
  const utf16 = Buffer.from(`\ufeff${text}`, 'utf16le').swap16();
  for (const saved of [text, `\ufeff${text.replaceAll('\n', '\r\n')}`, utf16])
    expect(await readIndex(Buffer.from(saved), 'index')).toEqual([['web', versions]]);
});
