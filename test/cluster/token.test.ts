import { join } from 'node:path';
import { afterEach, expect, it, vi } from 'vitest';
import { bearer, tokenFile } from '../../src/cluster/access/token.js';
import { redact } from '../../src/log/secrets.js';
import { tempDir, writeFiles } from '../support/index.js';

afterEach(() => vi.useRealTimers());

it('remembers the tokens that are in use, and not every one that a file ever held', async () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  const dir = tempDir();
  bearer('lasting-token', 'a user');
  for (const token of ['oldest-token', 'previous-token', 'current-token']) {
    vi.advanceTimersByTime(48 * 60_000);
    writeFiles(dir, { token });
    await tokenFile(join(dir, 'token'))();
  }
  expect(redact('lasting-token oldest-token previous-token current-token')).toBe('*** oldest-token *** ***');
});
