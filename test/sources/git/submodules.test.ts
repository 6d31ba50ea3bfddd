import { mkdirSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { createRepo, tempDir, writeFiles } from '../../support/index.js';
import { commandsOf, contents, fileWith, open, serveHttps } from './support.js';

const library = createRepo();
const pinned = library.commit({ 'base/lib.yaml': 'pinned' });
library.commit({ 'base/lib.yaml': 'later' });

function superproject(url, more = '') {
  const repo = createRepo();
  mkdirSync(join(repo.work, 'vendor/lib'), { recursive: true });
  repo.git('update-index', '--add', '--cacheinfo', `160000,${pinned},vendor/lib`);
  const gitmodules = url ? `[submodule "a.b"]\npath = vendor/lib\nurl = ${url}\n${more}` : '';
  repo.commit({ 'app/own.yaml': 'own', 'vendor/z': 'z', '.gitmodules': gitmodules });
  return repo;
}

describe('a submodule', () => {
  test('on the same host looks like a folder, at the pinned commit, and gets the token', async () => {
    const repo = superproject('../lib.git');
    symlinkSync(library.remote, join(dirname(repo.remote), 'lib.git'));
    const server = await serveHttps(repo, 'x-access-token:one-for-both');
    const tree = await open(server.url, { tokenFile: fileWith('one-for-both') }).tree();
    expect(await commandsOf(() => Promise.all([tree.list('app'), tree.idOf('vendor')]))).toEqual([]);
    expect(Object.entries(await contents(tree, 'vendor'))).toEqual([
      ['vendor/lib/base/lib.yaml', 'pinned'],
      ['vendor/z', 'z'],
    ]);
    expect(await contents(tree, 'vendor/lib/base')).toEqual({ 'vendor/lib/base/lib.yaml': 'pinned' });
    expect(await tree.idOf('vendor/lib/base')).toBe(library.git('rev-parse', `${pinned}:base`));
  });

  test('on another host never sees the token', async () => {
    const other = await serveHttps(library, 'someone:else');
    const server = await serveHttps(superproject(other.url), 'x-access-token:for-the-first');
    const tree = await open(server.url, { tokenFile: fileWith('for-the-first') }).tree();
    await expect(tree.list('vendor')).rejects.toMatchObject({ code: 'git-credentials' });
    expect(other.logins).toEqual([]);
    other.login = undefined;
    expect(await contents(tree, 'vendor/lib')).toEqual({ 'vendor/lib/base/lib.yaml': 'pinned' });
  });

  test.each([
    ['a local path', library.remote],
    ['a file URL', `file://${library.remote}`],
    ['a path beside a local source', '../lib.git'],
    ['a remote helper', 'ext::true'],
    ['an option', '--upload-pack=true'],
    ['nothing', ''],
  ])('that points at %s is refused', async (_what, url) => {
    const tree = await open(superproject(url).remote).tree();
    await expect(tree.list('vendor')).rejects.toMatchObject({ code: 'git-submodule', source: '.gitmodules' });
  });

  test('over plain http is refused', async () => {
    const { url } = await serveHttps(library);
    const tree = await open(superproject(url.replace('https', 'http')).remote).tree();
    await expect(tree.list('')).rejects.toThrow(/must be https or ssh/);
  });

  test('marked update = none is left out', async () => {
    expect(await contents(open(superproject('../x', 'update = none').remote).tree(), 'vendor')).toEqual({
      'vendor/z': 'z',
    });
  });

  test("of a local source is read from the user's own checkout", async () => {
    const repo = superproject(library.remote);
    await expect(contents(open(repo.work).worktree())).rejects.toThrow(/vendor\/lib is not checked out/);
    repo.git('clone', '-q', library.remote, 'vendor/lib');
    expect(await contents(open(repo.work).tree(), 'vendor/lib')).toEqual({ 'vendor/lib/base/lib.yaml': 'pinned' });
    expect(await contents(open(repo.work).worktree(), 'vendor/lib')).toEqual({ 'vendor/lib/base/lib.yaml': 'later' });
  });
});

describe('the worktree', () => {
  test('holds edited and untracked files, but not ignored or deleted ones', async () => {
    const repo = createRepo();
    const head = repo.commit({
      '.gitignore': '*.log',
      'app/edited': 'old',
      'app/deleted': 'x',
      'same/file': 'x',
      grown: 'x',
    });
    const before = await open(repo.work).worktree();
    const ids = (tree) => Promise.all(['app', 'same'].map((path) => tree.idOf(path)));
    const [app, same] = await ids(before);
    writeFiles(repo.work, {
      'app/edited': 'new',
      'app/deleted': null,
      'app/fresh': 'x',
      'app/a.log': 'x',
      grown: null,
      'grown/file': 'x',
    });
    const tree = await open(repo.work).worktree();
    expect(await contents(tree, 'app')).toEqual({ 'app/edited': 'new', 'app/fresh': 'x' });
    expect(await contents(tree, 'grown')).toEqual({ 'grown/file': 'x' });
    expect(await ids(tree)).toEqual([expect.not.stringContaining(app), same]);
    expect(tree.commit).toBe(head);
    await expect(contents(before, 'app/edited')).rejects.toThrow(/changed while it was being read/);
  });

  test('does not take a file that it cannot look at for a deleted one', async () => {
    const repo = createRepo();
    repo.commit({ 'app/file': 'x' });
    const blob = repo.git('rev-parse', 'HEAD:app/file');
    repo.git('update-index', '--add', '--cacheinfo', `100644,${blob},app/${'x'.repeat(300)}`);
    await expect(contents(open(repo.work).worktree())).rejects.toThrow(/cannot read app\/x+: ENAMETOOLONG/);
  });

  test('does not follow a folder that has become a link', async () => {
    const [repo, outside] = [createRepo(), writeFiles(tempDir(), { file: 'outside' })];
    repo.commit({ 'app/file': 'inside' });
    writeFiles(repo.work, { app: null });
    symlinkSync(outside, join(repo.work, 'app'));
    expect(await contents(open(repo.work).worktree())).toEqual({ app: outside });
  });

  test('of a remote source is the clone that the command runs in', async () => {
    await expect(open(library.remote).worktree()).rejects.toThrow(/run the command in a clone of it/);
    const cwd = vi.spyOn(process, 'cwd').mockReturnValue(library.work);
    onTestFinished(() => cwd.mockRestore());
    writeFiles(library.work, { 'new.yaml': 'not committed' });
    expect(await contents(open(library.remote).worktree(), 'new.yaml')).toEqual({ 'new.yaml': 'not committed' });
  });
});
