import {
  chmodSync,
  existsSync,
  readdirSync,
  readFileSync,
  rmSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createRepo, tempDir } from '../../support/index.js';
import { contents, filesUnder, fileWith, open } from './support.js';

async function filledCache() {
  const [repo, cacheDir] = [createRepo(), tempDir()];
  repo.commit({ file: 'first' });
  const reopen = () => open(repo.remote, {}, { cacheDir });
  const tree = await reopen().tree();
  const mirror = join(cacheDir, 'git-v1', readdirSync(join(cacheDir, 'git-v1'))[0]);
  const find = (pattern) => filesUnder(mirror).find((file) => pattern.test(file));
  for (const file of filesUnder(mirror)) chmodSync(file, 0o600);
  return { repo, reopen, tree, mirror, find };
}

const DAMAGE = {
  'a garbled HEAD': ({ mirror }) => writeFileSync(join(mirror, 'HEAD'), '\0'),
  'a garbled config': ({ mirror }) => writeFileSync(join(mirror, 'config'), '[['),
  'a cut pack': ({ find }) => truncateSync(find(/\.pack$/), 40),
  'lost objects': ({ find }) => rmSync(find(/\.pack$/)),
  'a flipped bit in a blob': ({ find }) => {
    const bytes = readFileSync(find(/\.pack$/));
    bytes[bytes.length - 27] ^= 1;
    writeFileSync(find(/\.pack$/), bytes);
  },
  'a ref to nowhere': ({ find }) => writeFileSync(find(/refs\/kept/), `${'1'.repeat(40)}\n`),
  'a lock that was just taken': ({ find }) => writeFileSync(`${find(/refs\/kept/)}.lock`, ''),
  'a file in its place': ({ mirror }) => {
    rmSync(mirror, { recursive: true });
    writeFileSync(mirror, '');
  },
};

test.each(Object.keys(DAMAGE))('a cache with %s still gives the old commit and the next', async (name) => {
  const cache = await filledCache();
  DAMAGE[name](cache);
  expect(await contents(cache.reopen().tree())).toEqual({ file: 'first' });
  cache.repo.commit({ file: 'second' });
  expect(await contents(cache.reopen().tree())).toEqual({ file: 'second' });
});

test('a tree that a daemon holds outlives the deletion of the cache', async () => {
  const { tree, mirror } = await filledCache();
  rmSync(mirror, { recursive: true });
  expect(await contents(tree)).toEqual({ file: 'first' });
});

test('the lock of a process that died long ago is cleared', async () => {
  const { repo, reopen, find } = await filledCache();
  const lock = `${find(/refs\/kept/)}.lock`;
  writeFileSync(lock, '');
  utimesSync(lock, 0, 0);
  repo.commit();
  await reopen().tree();
  expect(existsSync(lock)).toBe(false);
});

test('a mistyped commit does not cost the cache', async () => {
  const { reopen, mirror } = await filledCache();
  writeFileSync(join(mirror, 'witness'), '');
  await expect(reopen().tree('abcdef12')).rejects.toThrow(/has no commit abcdef12/);
  expect(existsSync(join(mirror, 'witness'))).toBe(true);
});

test('readers that share nothing but the folder can fill, update and mend it at once', async () => {
  const { repo, reopen, mirror } = await filledCache();
  const upsets = [() => rmSync(mirror, { recursive: true }), () => {}, () => writeFileSync(join(mirror, 'HEAD'), '')];
  for (const [round, upset] of upsets.entries()) {
    upset();
    repo.commit({ file: `${round}` });
    const seen = await Promise.all(Array.from({ length: 4 }, () => contents(reopen().tree())));
    expect(seen).toEqual(Array(4).fill({ file: `${round}` }));
  }
});

test('a cache folder that cannot be made is named as the cause', async () => {
  const repo = createRepo();
  repo.commit();
  await expect(open(repo.remote, {}, { cacheDir: fileWith('') }).tree()).rejects.toThrow(/cache_dir/);
});
