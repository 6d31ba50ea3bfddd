import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { lstat, readFile, readlink, realpath } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import pLimit from 'p-limit';
import { messageOf, TrueupError, UsageError } from '../../model/problem.js';
import { byPath, cleanPath, within } from '../paths.js';
import type { Tree, TreeEntry } from '../tree.js';
import { type Address, hostAndPath } from './address.js';
import { blobHash } from './blobs.js';
import { git, unlessRefused } from './run.js';

const OPEN_FILES = 16;
const NO_COMMIT = '0'.repeat(40);

/** A file that cannot be looked at is not a deleted one. */
function unlessMissing(error: NodeJS.ErrnoException): undefined {
  if (['ENOENT', 'ENOTDIR', 'ELOOP'].includes(error.code ?? '')) return undefined;
  throw error;
}

/** Tracked and untracked files but not ignored ones, with those of submodules that are checked out. */
async function pathsIn(dir: string): Promise<string[]> {
  const list = async (...flags: string[]): Promise<string[]> =>
    (await git(['ls-files', '-z', ...flags], { cwd: dir, config: [['core.fsmonitor', 'false']] }))
      .split('\0')
      .filter(Boolean);
  const [staged, others] = await Promise.all([list('--stage'), list('--others', '--exclude-standard')]);
  const paths = new Set(others);
  for (const line of staged) {
    const path = line.slice(line.indexOf('\t') + 1);
    paths.add(path);
    if (!line.startsWith('160000') || !(await lstat(join(dir, path, '.git')).catch(unlessMissing))) continue;
    paths.delete(path);
    for (const inner of await pathsIn(join(dir, path))) paths.add(`${path}/${inner}`);
  }
  return [...paths].filter((path) => !path.endsWith('/'));
}

/** Undefined for a file that was deleted, or whose folder has become a link. */
async function entryAt(root: string, path: string, commit: string): Promise<TreeEntry | undefined> {
  const file = join(root, path);
  const stats = await lstat(file).catch(unlessMissing);
  if (!stats || (await realpath(dirname(file))) !== dirname(file)) return undefined;
  if (stats.isDirectory() && (await git(['ls-files', '--stage', '--', path], { cwd: root })).startsWith('160000')) {
    throw new TrueupError('git-submodule', `submodule ${path} is not checked out: run git submodule update --init`);
  }
  if (!stats.isFile() && !stats.isSymbolicLink()) return undefined;
  const hash = blobHash(stats.size, commit);
  if (stats.isSymbolicLink()) hash.update(await readlink(file, 'buffer'));
  else for await (const chunk of createReadStream(file)) hash.update(chunk);
  return { path, type: stats.isFile() ? 'file' : 'symlink', id: hash.digest('hex'), size: async () => stats.size };
}

async function bytesOf(root: string, entry: TreeEntry): Promise<Buffer> {
  const file = join(root, entry.path);
  const bytes = await (entry.type === 'symlink' ? readlink(file, 'buffer') : readFile(file));
  if (blobHash(bytes.length, entry.id).update(bytes).digest('hex') === entry.id) return bytes;
  throw new Error('it changed while it was being read; run again');
}

/** The checkout that holds the working folder, if one of its remotes is this repository. */
async function cloneOf(url: string): Promise<string | undefined> {
  const ask = async (...args: string[]): Promise<string> =>
    (await git(args, { cwd: process.cwd() }).catch(unlessRefused)) ?? '';
  const root = (await ask('rev-parse', '--show-toplevel')).replace(/\n$/, '');
  const remotes = (await ask('config', '--get-regexp', '^remote\\..*\\.url$'))
    .split('\n')
    .map((line) => line.replace(/^\S+ /, ''));
  const isIt = (remote: string): boolean =>
    hostAndPath(/^[^/]+:/.test(remote) ? remote : resolve(root, remote)) === hostAndPath(url);
  return root && remotes.filter(Boolean).some(isIt) ? root : undefined;
}

async function rootOf({ url, transport }: Address): Promise<string> {
  const isCheckout = transport === 'file' && (await lstat(join(url, '.git')).catch(unlessMissing));
  const root = isCheckout ? url : await cloneOf(url);
  if (root) return realpath(root);
  throw new UsageError('git-worktree', `--worktree needs a checkout of ${url}: run the command in a clone of it`);
}

/** Its `commit` is the checkout's HEAD. Files are hashed as they are asked about. */
export async function openWorktree(address: Address): Promise<Tree> {
  const root = await rootOf(address);
  const head = await git(['rev-parse', '--verify', '--quiet', 'HEAD'], { cwd: root }).catch(unlessRefused);
  const commit = head?.trim() ?? NO_COMMIT;
  const limit = pLimit(OPEN_FILES);
  const guarded = <T>(path: string, work: () => Promise<T>): Promise<T> =>
    limit(work).catch((error) => {
      throw error instanceof TrueupError
        ? error
        : new TrueupError('git-worktree', `cannot read ${path}: ${messageOf(error)}`, path);
    });
  const files: { path: string; entry?: Promise<TreeEntry | undefined> }[] = (await pathsIn(root))
    .map((path) => ({ path }))
    .sort(byPath);

  async function list(given: string): Promise<TreeEntry[]> {
    const path = cleanPath(given);
    const entries = within(files, path).map((file) => {
      file.entry ??= guarded(file.path, () => entryAt(root, file.path, commit));
      return file.entry;
    });
    const found = (await Promise.all(entries)).filter((entry) => entry !== undefined);
    // The index may still call it a file, though it has become a folder.
    if (found.length > 0 || entries.length !== 1) return found;
    const below = files.filter((file) => file.path.startsWith(`${path}/`));
    return (await Promise.all(below.map((file) => list(file.path)))).flat();
  }

  return {
    commit,
    list,
    async idOf(path) {
      const entries = await list(path);
      if (entries[0]?.path === cleanPath(path)) return entries[0].id;
      return entries.length === 0 ? undefined : createHash('sha1').update(JSON.stringify(entries)).digest('hex');
    },
    read: (entries) => Promise.all(entries.map((entry) => guarded(entry.path, () => bytesOf(root, entry)))),
  };
}
