import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createRepo, tempDir } from '../../support/index.js';
import { contents, open } from './support.js';

test('a blobless clone gives the commits whose files it has, and says how to get the others', async () => {
  const [repo, cacheDir, clone] = [createRepo(), tempDir(), join(tempDir(), 'clone')];
  const first = repo.commit({ file: 'first' });
  repo.commit({ file: 'second' });
  const git = (...args) =>
    execFileSync('git', args, { stdio: 'pipe', env: { ...process.env, GIT_NO_LAZY_FETCH: '0' } });
  git('-C', repo.remote, 'config', 'uploadpack.allowFilter', 'true');
  git('clone', '--filter=blob:none', `file://${repo.remote}`, clone);
  const read = (ref?) => contents(open(clone, {}, { cacheDir }).tree(ref));
  expect(await read()).toEqual({ file: 'second' });

  repo.commit({ file: 'third' });
  git('-C', clone, 'pull');
  expect(await read()).toEqual({ file: 'third' });

  await expect(read(first)).rejects.toThrow(/is a partial clone that lacks files .* "git archive/);
  git('-C', clone, 'archive', first);
  expect(await read(first)).toEqual({ file: 'first' });
});
