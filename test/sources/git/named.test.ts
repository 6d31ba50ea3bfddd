import { randomBytes } from 'node:crypto';
import { readFileSync, utimesSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { loadSettings } from '../../../src/config/load.js';
import { silentLogger } from '../../../src/log/logger.js';
import { Remotes } from '../../../src/sources/index.js';
import { createRepo, tempDir, writeFiles } from '../../support/index.js';
import { LOGIN, passesWith } from '../servers.js';
import { commandsOf, contents, filesUnder, fileWith, open, serveHttps, serveSsh, setEnv, sshKey } from './support.js';

const URL = 'https://git.example.invalid/remote.git';
const PAIR = `${LOGIN.username}:${LOGIN.password}`;

function library() {
  const repo = createRepo(tempDir());
  const tagged = (tag: string) => {
    const commit = repo.commit({ file: tag });
    repo.git('tag', '-a', '-m', tag, tag);
    repo.git('push', '-q', repo.remote, tag);
    return commit;
  };
  return { ...repo, commits: ['v1.2.0', 'v1.10.0', 'web/v3.0.0', 'v2.0.0'].map(tagged) };
}

test('a repository is pinned by branch, tag, commit or range, with one look at its refs a pass', async () => {
  const repo = library();
  const pass = await passesWith([{ url: 'https://git.example.invalid/', mirror: dirname(repo.remote) }]);
  const requests = [
    { ref: 'main' },
    { ref: 'v1.2.0' },
    { ref: repo.commits[1] },
    { range: '1.x' },
    { ref: '<1.5', orRange: true },
    { range: '*', tagPrefix: 'web/' },
  ];
  const fetcher = pass();
  let pins = [];
  const commands = await commandsOf(async () => {
    pins = await Promise.all(requests.map(async (request) => (await fetcher.git({ url: URL, ...request })).pin));
  });
  expect(pins.map(({ version }) => repo.commits.indexOf(version))).toEqual([3, 0, 1, 1, 0, 2]);
  expect(commands.filter((command) => command === 'ls-remote')).toHaveLength(1);

  const moved = repo.commit({ file: 'moved' });
  const main = async (from) => (await from.git({ url: URL, ref: 'main' })).tree.commit;
  expect([await main(fetcher), await main(pass()), await main(pass().for({ pins }))]).toEqual([
    repo.commits[3],
    moved,
    repo.commits[3],
  ]);
  await expect(pass().git({ url: 'https://other.example.invalid/a', source: 'k.yaml' })).rejects.toMatchObject({
    code: 'remote-not-allowed',
    source: 'k.yaml',
  });
});

test("over https it takes its entry's login or a Secret's, and a tenant never gets git's own", async () => {
  const repo = library();
  const site = await serveHttps(repo, PAIR);
  const remote = { url: site.origin, ca_file: process.env.GIT_SSL_CAINFO };
  setEnv('GIT_SSL_CAINFO', undefined);
  const withLogin = await passesWith([
    { ...remote, username: LOGIN.username, password_file: fileWith(LOGIN.password) },
  ]);
  expect(await contents((await withLogin().for({ tenant: true }).git(site)).tree)).toEqual({ file: 'v2.0.0' });

  const store = fileWith(`${site.origin.replace('//', `//${PAIR}@`)}\n`);
  setEnv('GIT_CONFIG_GLOBAL', fileWith(`[credential]\nhelper = store --file ${store}\n`));
  const pass = await passesWith([remote]);
  const request = { url: site.url, ref: (await pass().git(site)).tree.commit };
  const tenant = pass().for({ tenant: true });
  await expect(tenant.git(request)).rejects.toMatchObject({ code: 'git-credentials' });
  expect((await tenant.git({ ...request, credentials: LOGIN })).tree.commit).toBe(request.ref);
});

test("over ssh it takes its entry's key or a Secret's", async () => {
  const [repo, key] = [library(), sshKey()];
  const { url, knownHostsFile } = await serveSsh(repo, key);
  const entry = await passesWith([{ url, ssh_key_file: key.file, known_hosts_file: knownHostsFile }]);
  expect((await entry().git({ url })).tree.commit).toBe(repo.commits[3]);
  const credentials = { sshKey: readFileSync(key.file, 'utf8'), knownHosts: readFileSync(knownHostsFile, 'utf8') };
  const tenant = (await passesWith([{ url }]))().for({ tenant: true });
  expect((await tenant.git({ url, credentials })).tree.commit).toBe(repo.commits[3]);
});

test('its redirects and submodules go through the gate', async () => {
  const repo = library();
  const [old, site] = [await serveHttps(repo), await serveHttps(repo)];
  old.intercept = ({ url }, response) => response.writeHead(301, { location: site.origin + url }).end();
  const entries = [old, site].map(({ origin }) => ({ url: origin, ca_file: process.env.GIT_SSL_CAINFO }));
  await expect((await passesWith(entries.slice(0, 1)))().git(old)).rejects.toThrow(`url = "${site.origin}/"`);

  repo.commit({ '.gitmodules': '[submodule "s"]\npath = s\nurl = https://other.example.invalid/s.git\n' });
  repo.git('update-index', '--add', '--cacheinfo', `160000,${repo.commits[0]},s`);
  repo.git('commit', '-qm', 'Add a submodule');
  repo.git('push', '-q', repo.remote, 'HEAD:main');
  const { tree } = await (await passesWith(entries))().git(old);
  expect(await contents(tree, 'file')).toEqual({ file: 'v2.0.0' });
  await expect(tree.list('s')).rejects.toThrow('no [[remotes]] entry covers https://other.example.invalid/s.git');
});

test("an alias reads the source, where --ref covers a branch but not a tag, and is not for another source's tenant", async () => {
  const repo = library();
  const home = writeFiles(tempDir(), {
    'config.toml': `[sources.main]\nurl = "${repo.remote}"\naliases = ["${URL}"]\n`,
  });
  const source = open(repo.remote);
  const fetcherAt = async (override?: string) => {
    const sources = { tree: (_, ref) => source.tree(override ?? ref), repository: async () => source };
    return new Remotes(await loadSettings(join(home, 'config.toml')), silentLogger).forPass({ sources });
  };
  const at = async (from, ref?: string) =>
    repo.commits.indexOf((await from.git({ url: 'git@git.example.invalid:remote', ref })).tree.commit);
  const previewed = await fetcherAt(repo.commits[1]);
  expect([await at(previewed), await at(previewed, 'main'), await at(previewed, 'v1.2.0')]).toEqual([1, 1, 0]);
  const own = { source: 'main', commit: repo.commits[2] };
  expect(await at((await fetcherAt()).for({ tenant: true, own }), 'main')).toBe(2);
  await expect(at(previewed.for({ tenant: true, own: { source: 'other' } }))).rejects.toMatchObject({
    code: 'remote-not-allowed',
  });
});

test('mirrors that have not been used lately go when the cache is over its limit', async () => {
  const [large, small] = [createRepo(tempDir()), createRepo(tempDir())];
  large.commit({ file: randomBytes(1_200_000) });
  small.commit({ file: 'small' });
  const urls = ['https://git.example.invalid/large', 'https://git.example.invalid/small'];
  const remotes = [large, small].map(({ remote }, i) => ({ url: urls[i], mirror: remote }));
  const pass = await passesWith(remotes, { cache_limit_mib: 1 });
  const mirrors = () => filesUnder(pass.cacheDir).flatMap((file) => (file.endsWith('/HEAD') ? dirname(file) : []));
  await pass().git({ url: urls[0] });
  const [old] = mirrors();
  utimesSync(old, 0, 0);
  await pass().git({ url: urls[1] });
  expect(mirrors()).toHaveLength(1);
  expect(mirrors()).not.toContain(old);
});
