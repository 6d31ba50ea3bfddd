import { rmSync } from 'node:fs';
import { mkdir, mkdtemp, realpath, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import pLimit from 'p-limit';
import { messageOf, TrueupError } from '../model/problem.js';

const MEMORY_BACKED = '/dev/shm';

// Each folder in use has a program running in it, which can fill a core and take hundreds of MiB.
const MAX_IN_USE = 4;

async function makeFolder(holdsSecrets: boolean): Promise<string> {
  const inMemory = holdsSecrets && (await mkdtemp(join(MEMORY_BACKED, 'trueup-render-')).catch(() => undefined));
  return realpath(inMemory || (await mkdtemp(join(tmpdir(), 'trueup-render-'))));
}

async function fill(folder: string, files: ReadonlyMap<string, Buffer>): Promise<void> {
  for (const [path, bytes] of files) {
    await mkdir(dirname(join(folder, path)), { recursive: true });
    // Where the file system ignores case, a file must not replace another that was checked.
    await writeFile(join(folder, path), bytes, { flag: 'wx', mode: 0o600 });
  }
}

function unwritable(error: unknown): never {
  throw new TrueupError('scratch-folder', `cannot write a temporary folder to render in: ${messageOf(error)}`);
}

/** Temporary folders for programs to run in, a few at a time. */
export class ScratchFolders {
  private readonly limit = pLimit(MAX_IN_USE);

  /** Runs `work` in a private folder that holds these regular files and nothing else, and then removes it. */
  use<T>(files: ReadonlyMap<string, Buffer>, holdsSecrets: boolean, work: (folder: string) => Promise<T>): Promise<T> {
    return this.limit(async () => {
      const folder = await makeFolder(holdsSecrets).catch(unwritable);
      const removeNow = (): void => rmSync(folder, { recursive: true, force: true });
      process.once('exit', removeNow);
      try {
        await fill(folder, files).catch(unwritable);
        return await work(folder);
      } finally {
        await rm(folder, { recursive: true, force: true });
        process.off('exit', removeNow);
      }
    });
  }
}
