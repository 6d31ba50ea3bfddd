import { execFileSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { createRepo, tempDir, writeFiles } from '../../support/index.js';
import { commandsOf, contents, open, setEnv } from './support.js';

describe('a tree', () => {
  const repo = createRepo();
  const binary = Buffer.from([0, 255, 13, 10, 0xc3, 0x28, 10]);
  writeFiles(repo.work, { 'app/a.yaml': 'a', 'app/sub/é "b"\n.yaml': 'b', 'app.yaml': 'c', 'app0/d': '', binary });
  symlinkSync('a.yaml', join(repo.work, 'app/link'));
  const first = repo.commit();
  repo.commit({ 'app0/d': 'changed' });
  const repository = open(repo.remote);

  test('lists a folder without its look-alike neighbours, and gives a link its target', async () => {
    expect(await contents(repository.tree(), './app/')).toEqual({
      'app/a.yaml': 'a',
      'app/link': 'a.yaml',
      'app/sub/é "b"\n.yaml': 'b',
    });
    const [link] = await (await repository.tree()).list('app/link');
    expect([link.type, await link.size()]).toEqual(['symlink', 6]);
    expect(await (await repository.tree()).list('ap')).toEqual([]);
  });

  test('gives exact bytes, for an empty file too', async () => {
    const tree = await repository.tree(first);
    const entries = [...(await tree.list('app0')), ...(await tree.list('binary'))];
    expect(await tree.read(entries)).toEqual([Buffer.alloc(0), binary]);
    expect(await tree.read([])).toEqual([]);
  });

  test('has ids that move only with what is under them', async () => {
    const [old, fresh] = await Promise.all([repository.tree(first), repository.tree()]);
    expect(await fresh.idOf('app')).toBe(await old.idOf('app'));
    for (const path of ['', 'app0', 'app0/d']) expect(await fresh.idOf(path)).not.toBe(await old.idOf(path));
    expect(await fresh.idOf('nothing')).toBeUndefined();
  });

  test('is read from the source even when trueup runs inside a hook of another repository', async () => {
    setEnv('GIT_DIR', join(createRepo().work, '.git'));
    setEnv('GIT_OBJECT_DIRECTORY', tempDir());
    expect(await contents(open(`file://${repo.remote}`).tree(), 'app.yaml')).toEqual({ 'app.yaml': 'c' });
  });
});

describe('git processes', () => {
  test('a quiet run takes two, and a thousand apps that read share one more', async () => {
    const repo = createRepo();
    const apps = Array.from({ length: 1000 }, (_, i) => `apps/${i}`);
    repo.commit(Object.fromEntries(apps.map((app, i) => [`${app}/file`, `${i % 10}`])));
    const cacheDir = tempDir();
    await open(repo.remote, {}, { cacheDir }).tree();
    const repository = open(repo.remote, {}, { cacheDir });
    const each = (work) => () => Promise.all(apps.map(async (app, i) => work(await repository.tree(), app, i)));
    expect(await commandsOf(each((tree, app) => tree.idOf(app)))).toEqual(['ls-remote', 'ls-tree']);
    const read = async (tree, app, i) => expect(await contents(tree, app)).toEqual({ [`${app}/file`]: `${i % 10}` });
    expect(await commandsOf(each(read))).toEqual(['cat-file']);
    expect(await commandsOf(() => repository.fetch().then(() => repository.tree()))).toEqual(['ls-remote']);
  });

  test('old trees are forgotten', async () => {
    const repo = createRepo();
    const commits = Array.from({ length: 10 }, () => repo.commit());
    const repository = open(repo.remote);
    for (const commit of commits.toReversed()) await repository.tree(commit);
    expect(await commandsOf(() => repository.tree(commits[0]))).toEqual([]);
    expect(await commandsOf(() => repository.tree(commits[9]))).toContain('ls-tree');
  });

  test('a missing git is named as the cause', async () => {
    setEnv('PATH', tempDir());
    await expect(open(tempDir()).tree()).rejects.toThrow(/cannot run git.*installed/);
  });
});

describe('a ref', () => {
  const repo = createRepo();
  const first = repo.commit({ file: '1' });
  repo.git('tag', '-am', 'release', 'v1');
  repo.git('tag', 'both');
  const second = repo.commit({ file: '2' });
  repo.git('push', '-q', 'origin', '--tags', 'HEAD:refs/heads/both', `${first}:refs/heads/team/old`);
  repo.git('commit', '-qm', 'proposal', '--allow-empty');
  repo.git('push', '-q', 'origin', 'HEAD:refs/pull/1/head');
  const proposal = repo.git('rev-parse', 'HEAD');

  test.each([
    ['HEAD', second],
    ['team/old', first],
    ['v1', first],
    ['refs/tags/both', first],
    ['main~1', first],
    ['refs/pull/1/head', proposal],
  ])('%s is found', async (ref, commit) => {
    expect((await open(repo.remote, { ref: 'main' }).tree(ref)).commit).toBe(commit);
  });

  test('may be a commit: whole, short, or on no branch', async () => {
    for (const [ref, commit] of [
      [first, first],
      [first.slice(0, 8).toUpperCase(), first],
      [proposal, proposal],
    ]) {
      expect((await open(repo.remote, { ref }).tree()).commit).toBe(commit);
    }
  });

  test.each([
    ['mian', /no branch, tag or commit "mian" \(did you mean "main"\?\)/],
    ['1'.repeat(40), /has no commit 1{40}/],
    ['both', /both a branch and a tag/],
    ['main~9', /does not reach "main~9"/],
    ['--upload-pack=true', /not a valid name/],
    ['main:other', /not a valid name/],
    ['+main', /not a valid name/],
    ['refs/heads/*', /not a valid name/],
  ])('%s is refused', async (ref, message) => {
    await expect(open(repo.remote).tree(ref)).rejects.toThrow(message);
  });
});

describe('a remote that changes', () => {
  test('is followed at each fetch, through a force-push and a branch that becomes a folder', async () => {
    const repo = createRepo();
    repo.commit({ file: '1' });
    repo.git('push', '-q', 'origin', 'HEAD:refs/heads/a');
    const repository = open(repo.remote);
    await Promise.all([repository.tree(), repository.tree('a')]);
    writeFiles(repo.work, { file: '2' });
    repo.git('commit', '-qam', 'rewritten', '--amend');
    repo.git('push', '-q', 'origin', ':a');
    repo.git('push', '-qf', 'origin', 'main', 'HEAD:refs/heads/a/b');
    expect(await contents(repository.tree())).toEqual({ file: '1' });
    await repository.fetch();
    expect(await contents(repository.tree('a/b'))).toEqual({ file: '2' });
    expect(await contents(repository.tree())).toEqual({ file: '2' });
    await expect(repository.tree('a')).rejects.toThrow(/no branch, tag or commit "a"/);
  });

  test('is an error once it is gone, however full the cache', async () => {
    const [repo, cacheDir] = [createRepo(), tempDir()];
    repo.commit({ file: '1' });
    await open(repo.remote, {}, { cacheDir }).tree();
    writeFiles(repo.remote, { HEAD: null });
    await expect(open(repo.remote, {}, { cacheDir }).tree()).rejects.toMatchObject({ code: 'git-remote' });
  });
});

describe('a source', () => {
  test('with no commits, or no default branch, says so', async () => {
    const repo = createRepo();
    await expect(open(repo.remote).tree()).rejects.toThrow(/has no commits yet/);
    repo.git('checkout', '-qb', 'trunk');
    repo.commit();
    await expect(open(repo.remote).tree()).rejects.toThrow(/no default branch.*"trunk"/);
  });

  test('may be a shallow clone with a detached HEAD, as in CI', async () => {
    const [repo, clone] = [createRepo(), tempDir()];
    repo.commit({ file: '1' });
    repo.commit({ file: '2' });
    repo.git('clone', '-q', '--depth=1', `file://${repo.remote}`, clone);
    repo.git('-C', clone, 'checkout', '-q', '--detach');
    expect(await contents(open(clone).tree())).toEqual({ file: '2' });
    expect(await contents(open(clone).tree('origin/main'))).toEqual({ file: '2' });
  });

  test('may use SHA-256', async () => {
    const [repo, dir] = [createRepo(), writeFiles(tempDir(), { file: '1' })];
    for (const args of [
      ['init', '--object-format=sha256'],
      ['add', '.'],
      ['commit', '-m', 'first'],
    ])
      repo.git('-C', dir, ...args);
    expect(await contents(open(dir).tree())).toEqual({ file: '1' });
  });

  test.each(['--upload-pack=true', 'ext::true', 'ftp://127.0.0.1/repo', 'ssh://-v/repo', 'git@-v:repo', 'a\nb'])(
    'at %j is refused before git starts',
    async (url) => {
      const refused = () => expect(open(url).fetch()).rejects.toMatchObject({ code: 'git-url' });
      expect(await commandsOf(refused)).toEqual([]);
    },
  );

  test('is refused when a path in it would climb out of its folder', async () => {
    const repo = createRepo();
    repo.commit({ file: '1' });
    const input = `040000 tree ${repo.git('rev-parse', 'HEAD^{tree}')}\t..\n`;
    const tree = execFileSync('git', ['mktree'], { cwd: repo.work, input }).toString().trim();
    repo.git('branch', 'odd', repo.git('commit-tree', '-m', 'odd', tree));
    await expect(open(repo.work).tree('odd')).rejects.toMatchObject({ code: 'git-unsafe-path' });
  });
});
