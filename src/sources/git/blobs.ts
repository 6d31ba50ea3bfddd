import { createHash, type Hash } from 'node:crypto';
import { posix } from 'node:path';
import type { CommitRequest } from './download.js';
import type { ListedFile, Listing } from './listing.js';
import type { Mirror } from './mirror.js';
import { catFile, GitFailure } from './run.js';

interface Blob {
  id: string;
  size: number;
}

// A command's whole output is held several times over.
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

/** Runs `work` once at a time. Whatever is asked for meanwhile goes into the next run. */
function batched<Item, Result>(work: (items: Item[]) => Promise<Result>): (items: readonly Item[]) => Promise<Result> {
  let running: Promise<unknown> = Promise.resolve();
  let next: { items: Item[]; done: Promise<Result> } | undefined;

  async function flush(items: Item[]): Promise<Result> {
    await running;
    await new Promise(setImmediate);
    next = undefined;
    return work(items);
  }

  return (more) => {
    if (!next) {
      const items: Item[] = [];
      next = { items, done: flush(items) };
      running = next.done.then(
        () => {},
        () => {},
      );
    }
    for (const item of more) next.items.push(item);
    return next.done;
  };
}

/** Files of one kind tend to be read together: `.yaml`, `.tpl`, `Dockerfile`, symlinks. */
function kindOf({ path, type }: ListedFile): string {
  return type === 'symlink' ? '/' : posix.extname(path) || posix.basename(path);
}

/** The folder so many steps above a path, with its slash. */
function above(path: string, steps: number): string {
  return path
    .split('/')
    .slice(0, -steps)
    .map((step) => `${step}/`)
    .join('');
}

/** The contents of one commit's files. From a partial mirror they are fetched as they are asked about. */
export class CommitBlobs {
  private readonly sizes: Map<string, number>;
  /** For each kind that has been looked up in the mirror, the number of fetches that it has needed. */
  private readonly fetches = new Map<string, number>();

  constructor(
    private readonly mirror: Mirror,
    private readonly request: CommitRequest,
    private readonly listing: Pick<Listing, 'files' | 'sizes'>,
  ) {
    this.sizes = listing.sizes;
  }

  async sizeOf(file: ListedFile): Promise<number> {
    if (!this.sizes.has(file.id)) await this.measure([file]);
    return this.sizes.get(file.id) as number;
  }

  async read(files: readonly ListedFile[]): Promise<Buffer[]> {
    if (files.length === 0) return [];
    const unknown = files.filter(({ id }) => !this.sizes.has(id));
    if (unknown.length > 0) await this.measure(unknown);
    const found = await this.readTogether(files);
    return files.map(({ id }) => found.get(id) as Buffer);
  }

  private readonly measure = batched((wanted: ListedFile[]) =>
    this.mirror.withCommit(this.request, async () => {
      const kinds = new Set(wanted.map(kindOf).filter((kind) => !this.fetches.has(kind)));
      const ofNewKinds = kinds.size > 0 ? this.listing.files.filter((file) => kinds.has(kindOf(file))) : [];
      this.note(await this.mirror.sizesOf(ofNewKinds.map(({ id }) => id)));
      for (const kind of kinds) this.fetches.set(kind, 0);
      await this.fetch(wanted.filter(({ id }) => !this.sizes.has(id)));
    }),
  );

  private readonly readTogether = batched(async (wanted: ListedFile[]) => {
    const { mirror, request, sizes } = this;
    const found = new Map<string, Buffer>();
    const blobs = [...new Set(wanted.map(({ id }) => id))].map((id) => ({ id, size: sizes.get(id) as number }));
    for (const batch of inBatches(blobs)) {
      const read = (): Promise<[string, Buffer][]> =>
        readBatch(mirror, batch).catch(async (error) => {
          if (!(error instanceof GitFailure && (await mirror.isPartial()))) throw error;
          // The mirror may have been replaced, by one that lacks what this tree has read so far.
          await mirror.fetchBlobs(request, [...sizes.keys()]);
          return readBatch(mirror, batch);
        });
      for (const [id, bytes] of await mirror.withCommit(request, read)) found.set(id, bytes);
    }
    return found;
  });

  /**
   * A rendering learns of its files one after another, so to fetch just those could take a request for each. The first
   * fetch of a kind does take just those. The next adds all of that kind in their folders, and each later one goes a
   * folder higher. A kind thus needs at most one request more than the tree has levels.
   */
  private async fetch(wanted: ListedFile[]): Promise<void> {
    if (wanted.length === 0) return;
    const stepsFor = (file: ListedFile): number => this.fetches.get(kindOf(file)) ?? 0;
    const widened = wanted.filter((file) => stepsFor(file) > 0);
    const scopes = new Set(widened.map((file) => `${kindOf(file)}\0${above(file.path, stepsFor(file))}`));
    const kinds = new Set(widened.map(kindOf));
    const isNear = (file: ListedFile): boolean =>
      kinds.has(kindOf(file)) &&
      file.path.split('/').some((_, i) => scopes.has(`${kindOf(file)}\0${above(file.path, i + 1)}`));
    const near = kinds.size > 0 ? this.listing.files.filter((file) => !this.sizes.has(file.id) && isNear(file)) : [];
    const ids = [...wanted, ...near].map(({ id }) => id);
    this.note(await this.mirror.fetchBlobs(this.request, ids));
    for (const kind of new Set(wanted.map(kindOf))) this.fetches.set(kind, (this.fetches.get(kind) ?? 0) + 1);
  }

  private note(sizes: Map<string, number>): void {
    for (const [id, size] of sizes) this.sizes.set(id, size);
  }
}
