import { createHash, randomUUID } from 'node:crypto';
import { mkdir, readdir, readFile, rename, rm, stat, utimes, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

const FORMAT = 'trueup-render 1';
const MAX_BYTES = 256 * 2 ** 20;

/** Bytes by key, on disk. Whatever goes wrong with it is a miss, so it can never change a result. */
export interface Store {
  get(key: string): Promise<Buffer | undefined>;
  put(key: string, bytes: Buffer): Promise<void>;
}

/** The checksum covers the key too, so that a renamed file is a miss. */
function headerFor(key: string, bytes: Buffer): string {
  return `${FORMAT} ${createHash('sha256').update(key).update(bytes).digest('hex')}\n`;
}

/** Drops what was used least recently. */
async function trim(folder: string, maxBytes: number): Promise<void> {
  const files = await Promise.all(
    (await readdir(folder)).map(async (name) => {
      const { size = 0, mtimeMs = 0 } = (await stat(join(folder, name)).catch(() => undefined)) ?? {};
      return { name, size, mtimeMs };
    }),
  );
  let total = 0;
  for (const { name, size } of files.sort((a, b) => b.mtimeMs - a.mtimeMs)) {
    total += size;
    if (total > maxBytes) await rm(join(folder, name), { force: true });
  }
}

/** Keys are hex digests. */
export function openStore(folder: string, maxBytes = MAX_BYTES): Store {
  // Trimming reads the whole folder, so it runs after the first write, and then after each 64th of the limit.
  let untrimmed = maxBytes;
  return {
    async get(key) {
      const stored = await readFile(join(folder, key)).catch(() => Buffer.alloc(0));
      const start = stored.indexOf('\n') + 1;
      const bytes = stored.subarray(start);
      if (stored.toString('latin1', 0, start) !== headerFor(key, bytes)) return undefined;
      await utimes(join(folder, key), new Date(), new Date()).catch(() => {});
      return bytes;
    },
    async put(key, bytes) {
      const draft = join(folder, `${key}.${randomUUID()}`);
      try {
        await mkdir(folder, { recursive: true, mode: 0o700 });
        await writeFile(draft, [headerFor(key, bytes), bytes], { mode: 0o600 });
        await rename(draft, join(folder, key));
        untrimmed += Math.max(bytes.length, 4096);
        if (untrimmed * 64 < maxBytes) return;
        untrimmed = 0;
        await trim(folder, maxBytes);
      } catch {
        await rm(draft, { force: true }).catch(() => {});
      }
    },
  };
}
