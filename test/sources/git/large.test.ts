import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { FetchError } from '../../../src/sources/fetcher.js';
import { createRepo, tempDir, writeFiles } from '../../support/index.js';
import { commandsOf, contents, fileWith, open, serveHttps, setEnv, sshKey } from './support.js';

function filteringRepo() {
  const repo = createRepo();
  repo.git('-C', repo.remote, 'config', 'uploadpack.allowFilter', 'true');
  return repo;
}

/** A cache in which a mirror starts with two commits. */
function smallCache(url, source = {}) {
  const cacheDir = tempDir();
  const mirror = () => join(cacheDir, 'git-v1', readdirSync(join(cacheDir, 'git-v1'))[0]);
  const git = (...args) => execFileSync('git', ['--git-dir', mirror(), ...args], { encoding: 'utf8' });
  return {
    mirror,
    git,
    reopen: () => open(url, source, { cacheDir, depth: 2 }),
    isShallow: () => existsSync(join(mirror(), 'shallow')),
    /** The text of every file that has been fetched. */
    fetched() {
      const ids = git('cat-file', '--batch-all-objects', '--batch-check').match(/^\w+(?= blob)/gm) ?? [];
      return ids.map((id) => git('cat-file', 'blob', id)).sort();
    },
  };
}

const fetchesOf = async (work) => (await commandsOf(work)).filter((name) => name === 'fetch').length;

describe('from a server that filters', () => {
  test('only the files that are read are fetched, and a second run fetches nothing', async () => {
    const repo = filteringRepo();
    repo.commit({ 'media/gone.bin': 'deleted', 'app/a.yaml': 'old' });
    repo.commit({ 'media/gone.bin': null, 'media/clip.bin': 'unread', 'other/c.yaml': 'not ours' });
    repo.commit({ 'app/a.yaml': 'a', 'app/b.yaml': 'b' });
    const { reopen, fetched, isShallow } = smallCache(repo.remote);
    const read = async () =>
      expect(await contents(reopen().tree(), 'app')).toEqual({ 'app/a.yaml': 'a', 'app/b.yaml': 'b' });
    expect(await fetchesOf(read)).toBe(2);
    expect([fetched(), isShallow()]).toEqual([['a', 'b'], true]);
    expect(await fetchesOf(read)).toBe(0);
    const quiet = async () => (await reopen().tree()).list('');
    expect(await commandsOf(quiet)).toEqual(['ls-remote', 'ls-tree']);
    // An input key must not depend on what a cache happens to hold.
    expect(await (await reopen().tree()).idOf('')).toBe(await (await open(repo.work).tree()).idOf(''));
  });

  test('files that are read one after another take a request for each level, not for each file', async () => {
    const repo = filteringRepo();
    const paths = Array.from({ length: 20 }, (_, i) => `deploy/app${i >> 1}/${i}.yaml`);
    const others = { 'deploy/app0/logo.png': 'unread', 'ci/job.yaml': 'not ours' };
    repo.commit({ ...Object.fromEntries(paths.map((path) => [path, path])), ...others });
    const { reopen, fetched } = smallCache(repo.remote);
    const tree = await reopen().tree();
    const readEach = async () => {
      for (const path of paths) expect(await contents(tree, path)).toEqual({ [path]: path });
    };
    expect(await fetchesOf(readEach)).toBe(3);
    expect(fetched()).toEqual(paths.toSorted());
  });

  test('a file is fetched with the token, and one that does not arrive is an error until it does', async () => {
    const repo = filteringRepo();
    repo.commit({ first: '1', second: '2' });
    const server = await serveHttps(repo, 'x-access-token:may-read');
    const { reopen, fetched } = smallCache(server.url, { tokenFile: fileWith('may-read') });
    const tree = await reopen().tree();
    expect(await contents(tree, 'first')).toEqual({ first: '1' });

    server.intercept = (_request, response) => !!response.writeHead(503).end();
    const error = await contents(tree, 'second').catch((thrown) => thrown);
    expect(error).toBeInstanceOf(FetchError);
    expect(error).toMatchObject({ code: 'git-files', message: expect.stringMatching(/cannot fetch files .*503/) });
    expect(await contents(tree, 'first')).toEqual({ first: '1' });
    expect(fetched()).toEqual(['1']);

    server.intercept = () => false;
    expect(await contents(tree, 'second')).toEqual({ second: '2' });
  });

  test('a file that the server has lost is an error, and costs no file that is cached', async () => {
    const repo = filteringRepo();
    repo.commit({ first: '1', second: '2' });
    const tree = await smallCache(repo.remote).reopen().tree();
    await contents(tree, 'first');
    writeFiles(repo.work, { second: 'rewritten' });
    repo.git('commit', '-qam', 'rewritten', '--amend');
    repo.git('push', '-qf', 'origin', 'main');
    repo.git('-C', repo.remote, 'gc', '-q', '--prune=now');
    await expect(contents(tree, 'second')).rejects.toMatchObject({ code: 'git-files' });
    expect(await contents(tree, 'first')).toEqual({ first: '1' });
  });

  test('a tree that a daemon holds outlives the deletion of the cache', async () => {
    const repo = filteringRepo();
    repo.commit({ first: '1', second: '2' });
    const { reopen, mirror } = smallCache(repo.remote);
    const tree = await reopen().tree();
    await contents(tree, 'first');
    rmSync(mirror(), { recursive: true });
    expect(await contents(tree, 'first')).toEqual({ first: '1' });
    rmSync(mirror(), { recursive: true });
    expect(await contents(tree, 'second')).toEqual({ second: '2' });
  });

  test('packing the mirror loses nothing and fetches nothing', async () => {
    const repo = filteringRepo();
    repo.commit({ kept: 'kept', unread: 'unread' });
    const { reopen, mirror, fetched } = smallCache(repo.remote);
    await contents(reopen().tree(), 'kept');
    const padding = Array.from({ length: 40 }, (_, i) => [`objects/pack/padding-${i}.pack`, '']);
    writeFiles(mirror(), Object.fromEntries(padding));
    repo.commit({ other: 'new' });
    expect(await commandsOf(() => reopen().tree())).toContain('gc');
    // One that gc made of the two, and the new commit's.
    expect(readdirSync(join(mirror(), 'objects/pack')).filter((name) => name.endsWith('.idx'))).toHaveLength(2);
    expect(fetched()).toEqual(['kept']);
  });

  test("a signature is checked, and a submodule found, without the commit's other files", async () => {
    const [repo, inner, key] = [filteringRepo(), filteringRepo(), sshKey()];
    const pinned = inner.commit({ 'a.yaml': 'inner', unread: 'unread' });
    const server = await serveHttps(inner);
    const gitmodules = `[submodule "lib"]\npath = lib\nurl = ${server.url}\n`;
    repo.commit({ '.gitmodules': gitmodules, unread: 'unread' });
    repo.git('update-index', '--add', '--cacheinfo', `160000,${pinned},lib`);
    repo.git('-c', 'gpg.format=ssh', '-c', `user.signingKey=${key.file}`, 'commit', '-qS', '-m', 'signed');
    repo.git('push', '-q', 'origin', 'main');
    const { reopen, fetched } = smallCache(repo.remote, { allowedSignersFile: fileWith(`ops ${key.publicKey}`) });
    const tree = await reopen().tree();
    expect(fetched()).toEqual([]);
    expect(await contents(tree, 'lib/a.yaml')).toEqual({ 'lib/a.yaml': 'inner' });
    await expect(reopen().tree('main~1')).rejects.toMatchObject({ code: 'git-signature' });
  });
});

describe('the past of a mirror that started without it', () => {
  const repo = filteringRepo();
  const lines = Array.from({ length: 12 }, (_, i) => `line ${i}`);
  const commits = [repo.commit({ 'old/a.yaml': lines.join('\n'), 'old/b.yaml': 'b', 'media/clip.bin': 'unread' })];
  for (let i = 1; i <= 8; i++) {
    lines[i] = `changed ${i}`;
    const moved = i === 5 && { 'old/a.yaml': null };
    commits.push(repo.commit({ ...moved, [i < 5 ? 'old/a.yaml' : 'app/a.yaml']: lines.join('\n') }));
  }
  const [first, head] = [commits[0], commits[8]];

  async function started() {
    const cache = smallCache(repo.remote);
    const repository = cache.reopen();
    await repository.tree();
    expect(cache.isShallow()).toBe(true);
    return { ...cache, repository, history: repository.history() };
  }

  test('is blamed through a rename, in one request for each name', async () => {
    const { history, fetched, mirror } = await started();
    const blamed = await history.blame(head, 'app/a.yaml');
    expect(blamed.map(({ commit }) => commit)).toEqual([...commits, first, first, first]);
    expect(fetched()).toHaveLength(9);
    // The tip, the history, two names, and the file that git compared to find the rename.
    expect(readdirSync(join(mirror(), 'objects/pack')).filter((name) => name.endsWith('.pack'))).toHaveLength(5);
    expect(await history.blame(head, 'lib/in-a-submodule')).toEqual([]);
  });

  test('is logged whole, and its manifests come in one request', async () => {
    const { repository, history } = await started();
    const log = await history.log(head, ['app', 'old']);
    expect(log.map(({ commit }) => commit)).toEqual(commits.toReversed());
    const walk = async () => {
      await history.prefetch(log, ['app', 'old']);
      for (const { commit } of log.slice(4)) await contents(repository.tree(commit), 'old');
    };
    expect(await fetchesOf(walk)).toBe(1);
  });

  test('is fetched for a question of ancestry only when the answer needs it', async () => {
    const { history, isShallow } = await started();
    expect([await history.isAncestor(commits[7], head), await history.isAncestor(head, commits[7])]).toEqual([
      true,
      false,
    ]);
    expect(isShallow()).toBe(true);
    // This is how an app's repository is recognized at a new address.
    expect(await history.isAncestor(first, first)).toBe(true);
    expect([await history.isAncestor(first, head), await history.isAncestor('1'.repeat(40), head)]).toEqual([
      true,
      false,
    ]);
  });

  test.each(['main~8', first, first.slice(0, 8)])('is reached by the ref %#', async (ref) => {
    const { repository, history } = await started();
    expect(await contents(repository.tree(ref), 'old/b.yaml')).toEqual({ 'old/b.yaml': 'b' });
    expect(await history.changedFiles(first, head, ['old'])).toEqual([{ path: 'old/a.yaml', change: 'deleted' }]);
  });

  test('is an error, and not a short one, when the server is away', async () => {
    const server = await serveHttps(repo);
    const repository = smallCache(server.url).reopen();
    await repository.tree();
    server.intercept = (_request, response) => !!response.writeHead(503).end();
    await expect(repository.history().log(head, [''])).rejects.toThrow(/cannot fetch the history/);
    await expect(repository.history().isAncestor(first, head)).rejects.toThrow(/cannot fetch the history/);
  });

  test('can be fetched by several readers at once that share nothing but the folder', async () => {
    const { reopen } = smallCache(repo.remote);
    const read = async () => {
      const repository = reopen();
      const files = await contents(repository.tree(), 'app');
      return [files, (await repository.history().log(head, [''])).length];
    };
    expect(await Promise.all([read(), read(), read()])).toEqual(Array(3).fill([{ 'app/a.yaml': lines.join('\n') }, 9]));
  });
});

test('an edit and a rollback are pushed from a mirror that lacks the other files, also to a new branch', async () => {
  const repo = filteringRepo();
  const first = repo.commit({ 'app/a': 'first', 'app/gone': 'back', unread: 'unread' });
  repo.commit({ 'app/a': 'second', 'app/gone': null });
  const head = repo.commit({ 'app/a': 'third' });
  const { reopen, fetched } = smallCache(repo.remote);
  const repository = reopen();
  await Promise.all([repository.tree(), repository.tree(first)]);
  const author = repository.author();
  const back = await author.commit(head, [{ path: 'app', from: first }], 'Go back');
  expect(await author.push(back, 'main')).toBe(true);
  const edit = await author.commit(back, [{ path: 'app/a', bytes: Buffer.from('edited') }], 'Edit');
  repo.pull();
  repo.commit({ theirs: 'theirs' });
  expect([await author.push(edit, 'main'), await author.push(edit, 'proposal')]).toEqual([false, true]);
  expect(fetched()).toEqual(['back', 'edited', 'first']);
  repo.git('-C', repo.remote, 'fsck', '--no-dangling');
  expect(await contents(open(repo.remote).tree('proposal'))).toEqual({
    'app/a': 'edited',
    'app/gone': 'back',
    unread: 'unread',
  });
});

const SERVERS = {
  'has no filters': ({ git, remote }) => git('-C', remote, 'config', 'uploadpack.allowFilter', 'false'),
  'refuses our filter': ({ git, remote }) => git('-C', remote, 'config', 'uploadpackfilter.allow', 'false'),
  'sends no single files': () => setEnv('GIT_CONFIG_GLOBAL', fileWith('[protocol]\nversion = 0\n')),
};

test.each(Object.keys(SERVERS))('a server that %s gives a mirror with every file', async (name) => {
  const repo = filteringRepo();
  repo.commit({ a: '1', b: '2' });
  SERVERS[name](repo);
  const { reopen, fetched } = smallCache(repo.remote);
  expect(await contents(reopen().tree(), 'a')).toEqual({ a: '1' });
  expect(fetched()).toEqual(['1', '2']);
  repo.commit({ a: '3' });
  expect(await fetchesOf(async () => expect(await contents(reopen().tree())).toEqual({ a: '3', b: '2' }))).toBe(1);
});

test('a mirror from before the server had filters is kept, and stays whole', async () => {
  const repo = createRepo();
  repo.commit({ a: '1' });
  const { reopen, fetched } = smallCache(repo.remote);
  await reopen().tree();
  repo.git('-C', repo.remote, 'config', 'uploadpack.allowFilter', 'true');
  repo.commit({ b: '2' });
  await reopen().tree();
  expect(fetched()).toEqual(['1', '2']);
});
