import { createHash, type Hash } from 'node:crypto';
import type { TreeEntry } from '../tree.js';
import type { CommitRequest, Mirror } from './mirror.js';
import { catFile, GitFailure } from './run.js';

type Blob = Pick<TreeEntry, 'id' | 'size'>;
type BlobReader = (blobs: readonly Blob[]) => Promise<Buffer[]>;

// simple-git holds a command's whole output twice over.
const BATCH_BYTES = 8 << 20;

/** Feed it the content to get git's id for it. `like` is any id of the same repository. */
export function blobHash(size: number, like: string): Hash {
  return createHash(like.length === 64 ? 'sha256' : 'sha1').update(`blob ${size}\0`);
}

async function readBatch(mirror: Mirror, blobs: Blob[]): Promise<[string, Buffer][]> {
  const input = blobs.map(({ id }) => `${id}\n`).join('');
  const output = await catFile(['--batch', '--buffer'], { env: { GIT_DIR: mirror.dir }, input });
  let offset = 0;
  return blobs.map(({ id, size }) => {
    const start = output.indexOf('\n', offset) + 1;
    const bytes = output.subarray(start, start + size);
    offset = start + size + 1;
    // Git does not check what it reads from its own store.
    if (blobHash(size, id).update(bytes).digest('hex') !== id) throw new GitFailure(1, `blob ${id} is damaged`, '');
    return [id, bytes];
  });
}

function inBatches(blobs: Iterable<Blob>): Blob[][] {
  const batches: Blob[][] = [];
  let room = 0;
  for (const blob of blobs) {
    if (batches.length === 0 || blob.size > room) {
      batches.push([]);
      room = BATCH_BYTES;
    }
    batches.at(-1)?.push(blob);
    room -= blob.size;
  }
  return batches;
}

/** One git process at a time; whatever is asked for meanwhile goes into the next. */
export function blobReader(mirror: Mirror, request: CommitRequest): BlobReader {
  let running: Promise<unknown> = Promise.resolve();
  let next: { wanted: Map<string, Blob>; done: Promise<Map<string, Buffer>> } | undefined;

  async function flush(wanted: Map<string, Blob>): Promise<Map<string, Buffer>> {
    await running;
    await new Promise(setImmediate);
    next = undefined;
    const found = new Map<string, Buffer>();
    for (const batch of inBatches(wanted.values())) {
      for (const [id, bytes] of await mirror.withCommit(request, () => readBatch(mirror, batch))) found.set(id, bytes);
    }
    return found;
  }

  return async (blobs) => {
    if (blobs.length === 0) return [];
    if (!next) {
      const wanted = new Map<string, Blob>();
      next = { wanted, done: flush(wanted) };
      running = next.done.then(
        () => {},
        () => {},
      );
    }
    for (const blob of blobs) next.wanted.set(blob.id, blob);
    const found = await next.done;
    return blobs.map(({ id }) => found.get(id) as Buffer);
  };
}
