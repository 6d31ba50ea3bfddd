import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createRepo, writeFiles } from '../../support/index.js';
import { contents, fileWith, open, serveHttps, setEnv } from './support.js';

async function drafted(repo = createRepo(), url = repo.remote, source = {}) {
  writeFiles(repo.work, { 'run.sh': 'old', other: 'kept' });
  chmodSync(join(repo.work, 'run.sh'), 0o755);
  const parent = repo.commit();
  const repository = open(url, source);
  await repository.tree();
  const commit = await repository.author().commit(parent, [{ path: 'run.sh', bytes: Buffer.from('new\r\n') }], 'Edit');
  return { repo, repository, commit, push: () => repository.author().push(commit, 'main') };
}

test('a commit can be read before it is pushed, and keeps modes and line ends', async () => {
  setEnv('GIT_CONFIG_GLOBAL', fileWith('[core]\nautocrlf = true\n'));
  const { repo, repository, commit, push } = await drafted();
  expect(await contents(repository.tree(commit))).toEqual({ 'run.sh': 'new\r\n', other: 'kept' });
  expect(repo.git('ls-remote', 'origin')).not.toContain(commit);
  expect(await push()).toBe(true);
  repo.pull();
  expect(repo.git('ls-tree', 'HEAD', 'run.sh')).toMatch(/^100755/);
  expect(repo.git('log', '-1', '--format=%H %an %s')).toBe(`${commit} test Edit`);
});

test('a push to a branch that has moved changes nothing', async () => {
  const { repo, push } = await drafted();
  const theirs = repo.commit({ other: 'theirs' });
  expect(await push()).toBe(false);
  expect(repo.git('ls-remote', 'origin', 'main')).toContain(theirs);
});

test("a refusal carries the server's own words", async () => {
  const { repo, push } = await drafted();
  writeFiles(repo.remote, { 'hooks/pre-receive': '#!/bin/sh\necho main is protected >&2\nexit 1\n' });
  chmodSync(join(repo.remote, 'hooks/pre-receive'), 0o755);
  await expect(push()).rejects.toThrow(/refused the push to main.*main is protected/);
});

test('a push to a branch that is checked out says how to allow it, and that works', async () => {
  const repo = createRepo();
  const { push } = await drafted(repo, repo.work);
  await expect(push()).rejects.toThrow(/main is checked out.*receive.denyCurrentBranch updateInstead/);
  repo.git('config', 'receive.denyCurrentBranch', 'updateInstead');
  expect(await push()).toBe(true);
});

test('a push whose answer is lost still counts, as it arrived', async () => {
  const repo = createRepo();
  const server = await serveHttps(repo, 'x-access-token:may-write');
  const { push } = await drafted(repo, server.url, { tokenFile: fileWith('may-write') });
  server.intercept = (request, response) => {
    if (request.url.endsWith('/git-receive-pack')) response.end = () => request.socket.destroy();
  };
  expect(await push()).toBe(true);
});

test('a folder is put back whole, and the past is told by path and by line', async () => {
  const repo = createRepo();
  const first = repo.commit({ 'app/a': '1\n2\n', 'app/gone': 'x' }, 'First');
  const second = repo.commit({ 'app/a': '1\nb\n', 'app/gone': null, 'app/new': 'x' }, 'Second');
  const third = repo.commit({ other: 'x' });
  const repository = open(repo.remote);
  await repository.tree();
  const history = repository.history();
  expect(await history.log(third, ['app'])).toMatchObject([
    { commit: second, parent: first, author: 'test', subject: 'Second' },
    { commit: first },
  ]);

  expect(await history.blame(third, 'app/a')).toMatchObject([{ commit: first, author: 'test' }, { commit: second }]);
  const commit = await repository.author().commit(third, [{ path: 'app', from: first }], 'Go back');
  expect(await history.changedFiles(third, commit)).toEqual([
    { path: 'app/a', change: 'modified' },
    { path: 'app/gone', change: 'added' },
    { path: 'app/new', change: 'deleted' },
  ]);
});
