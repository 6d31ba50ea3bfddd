import { existsSync, readdirSync, renameSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { runProgram, scrubbedEnvironment } from '../../src/programs/run.js';
import { ScratchFolders } from '../../src/programs/scratch.js';
import { openStore } from '../../src/sources/store.js';
import { tempDir } from '../support/index.js';

const options = { cwd: tmpdir(), env: scrubbedEnvironment(tmpdir()), source: 'app' };

describe('a program', () => {
  test.each([
    ['sleep 60 & wait', { seconds: 0.1 }, 'ran for more than 0.1 s'],
    ['yes', { outputMiB: 1 }, 'printed more than 1 MiB'],
    ...(process.platform === 'linux' ? [['sleep 60', { memoryMiB: 0 }, 'took more than 0 MiB']] : []),
  ])('is stopped, with all that it started, past a limit: %s', async (script, limits, says) => {
    await expect(runProgram('/bin/sh', ['-c', script], { ...options, limits })).rejects.toThrow(says);
  });

  test('that complains at length is cut between words, so that no half of a secret is left', async () => {
    const complaint = `a-made-up-password ${'x'.repeat(3990)}`;
    const { stderr } = await runProgram('/bin/sh', ['-c', `printf %s '${complaint}' >&2`], options);
    expect(stderr).toBe(complaint.replace('a-made-up-password', '...'));
  });

  test("sees none of trueup's credentials", async () => {
    vi.stubEnv('SOPS_AGE_KEY', 'not-for-you');
    onTestFinished(() => void vi.unstubAllEnvs());
    const { stdout } = await runProgram('/bin/sh', ['-c', 'env'], { ...options, env: scrubbedEnvironment(tmpdir()) });
    expect(String(stdout)).toContain('PATH=');
    expect(String(stdout)).not.toContain('not-for-you');
  });

  test('works in a private folder that is gone even after a failure', async () => {
    let used = '';
    const work = async (folder: string) => {
      used = folder;
      expect(statSync(folder).mode & 0o777).toBe(0o700);
      throw new Error('failed');
    };
    await expect(new ScratchFolders().use(new Map([['a/b', Buffer.from('x')]]), true, work)).rejects.toThrow('failed');
    expect(existsSync(used)).toBe(false);
  });
});

describe('the store', () => {
  test("misses on an entry under another's name, and on one from another version", async () => {
    const cacheDir = tempDir();
    const store = openStore(join(cacheDir, 'render'));
    await store.put('a', Buffer.from('one\ntwo'));
    expect(String(await store.get('a'))).toBe('one\ntwo');
    renameSync(join(cacheDir, 'render/a'), join(cacheDir, 'render/b'));
    writeFileSync(join(cacheDir, 'render/a'), 'trueup-render 2 00\nnew');
    expect([await store.get('a'), await store.get('b')]).toEqual([undefined, undefined]);
  });

  test('drops what was used least recently to stay within its size', async () => {
    const cacheDir = tempDir();
    const store = openStore(join(cacheDir, 'render'), 2500);
    for (const [i, key] of ['a', 'b'].entries()) {
      await store.put(key, Buffer.alloc(1000));
      utimesSync(join(cacheDir, 'render', key), i, i);
    }
    await store.get('a');
    await store.put('c', Buffer.alloc(1000));
    expect(readdirSync(join(cacheDir, 'render'))).toEqual(['a', 'c']);
  });

  test('that cannot be written is only ever a miss', async () => {
    const file = join(tempDir(), 'file');
    writeFileSync(file, '');
    await openStore(file).put('a', Buffer.from('x'));
    expect(await openStore(file).get('a')).toBeUndefined();
  });
});
