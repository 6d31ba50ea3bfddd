import type { Mirror } from './mirror.js';
import { FULL_ID } from './refs.js';
import { unlessRefused } from './run.js';
import type { ChangedFile, CommitInfo, History } from './types.js';

// Only plumbing commands, whose output the user's log and diff settings do not change.
const REV_LIST = ['rev-list', '--first-parent', '--encoding=UTF-8', '--format=%x00%H %P%x00%an%x00%at%x00%s'];
const CHANGES: Record<string, ChangedFile['change']> = { A: 'added', D: 'deleted' };

export function pathspecs(paths: readonly string[]): string[] {
  return paths.includes('') ? [] : ['--', ...paths];
}

function timeOf(seconds: string): string {
  return new Date(Number(seconds) * 1000).toISOString().replace('.000', '');
}

function parseCommits(text: string): CommitInfo[] {
  return [...text.matchAll(/\0(\w+) (\w+)?[\w ]*\0([^\0]*)\0(\d*)\0([^\n]*)/g)].map(
    ([, commit = '', parent, author = '', seconds = '', subject = '']) => ({
      commit,
      parent,
      author,
      time: timeOf(seconds),
      subject,
    }),
  );
}

/** Porcelain output describes a commit only the first time that it names it. */
function parseBlame(text: string): CommitInfo[] {
  const known = new Map<string, CommitInfo>();
  const lines: CommitInfo[] = [];
  for (const line of text.split('\n')) {
    const [key = ''] = line.split(' ', 1);
    const value = line.slice(key.length + 1);
    const current = lines.at(-1);
    if (/^[0-9a-f]{40,64}$/.test(key)) {
      const info = known.get(key) ?? { commit: key, author: '', time: '', subject: '' };
      known.set(key, info);
      lines.push(info);
    } else if (current && key === 'author') current.author = value;
    else if (current && key === 'author-time') current.time = timeOf(value);
    else if (current && key === 'summary') current.subject = value;
  }
  return lines;
}

/** One line of `diff-tree --raw`. */
interface RawChange {
  commit: string;
  status: string;
  /** The blobs before and after. */
  ids: string[];
  /** Two for a rename. */
  paths: string[];
}

/** Each commit against each of its parents. It takes the commits from stdin. */
const DIFF_EACH = ['diff-tree', '--stdin', '-r', '-m', '--root', '-z'];

function parseChanges(text: string): RawChange[] {
  const changes: RawChange[] = [];
  const fields = text.split('\0');
  let commit = '';
  for (let at = 0; at < fields.length; ) {
    const field = fields[at++] as string;
    if (!field.startsWith(':')) {
      commit = field;
      continue;
    }
    const [oldMode, newMode, oldId = '', newId = '', [status = ''] = ''] = field.slice(1).split(' ');
    const ids = [...(/^1[02]/.test(oldMode ?? '') ? [oldId] : []), ...(/^1[02]/.test(newMode ?? '') ? [newId] : [])];
    const paths = fields.slice(at, at + (status === 'R' ? 2 : 1));
    at += paths.length;
    changes.push({ commit, status, ids, paths });
  }
  return changes;
}

function asLines(items: Iterable<string>): string {
  return [...new Set(items)].map((item) => `${item}\n`).join('');
}

/** Every version of a file, in one request for each name that it has had. Left to itself, blame makes one for each version. */
async function fetchVersionsOf(mirror: Mirror, commit: string, path: string): Promise<void> {
  const pending = [{ from: commit, name: path }];
  for (const { from, name } of pending) {
    const input = await mirror.run(['rev-list', from, '--', name]);
    const changes = parseChanges(await mirror.run([...DIFF_EACH, '--', name], { input }));
    const ids = changes.flatMap((change) => change.ids);
    await mirror.fetchBlobs({ commit }, ids);
    const adding = changes.filter((change) => change.status === 'A');
    if (adding.length === 0) continue;
    const renames = await mirror.runFetching(
      [...DIFF_EACH, '-M', '--diff-filter=R'],
      asLines(adding.map((change) => change.commit)),
    );
    for (const {
      commit: renaming,
      paths: [before = '', after],
    } of parseChanges(renames))
      if (after === name) pending.push({ from: `${renaming}^@`, name: before });
  }
}

export function historyOf(mirror: Mirror): History {
  /** A shallow mirror would credit its oldest commit with all that came before. */
  function withPast<T>(commit: string, read: () => Promise<T>): Promise<T> {
    return mirror.withCommit({ commit }, async () => {
      await mirror.run(['cat-file', '-t', commit]);
      await mirror.deepen();
      return read();
    });
  }

  const reaches = async (commit: string, older: string): Promise<boolean> =>
    (await mirror.run(['merge-base', '--is-ancestor', older, commit]).catch(unlessRefused)) !== undefined;

  return {
    async log(commit, paths) {
      return parseCommits(await withPast(commit, () => mirror.run([...REV_LIST, commit, ...pathspecs(paths)])));
    },
    async prefetch(commits, paths) {
      const [newest] = commits;
      if (!newest || !(await mirror.isPartial())) return;
      const input = asLines(commits.map(({ commit, parent }) => (parent ? `${commit} ${parent}` : commit)));
      const changes = parseChanges(await mirror.run([...DIFF_EACH, ...pathspecs(paths)], { input }));
      const ids = changes.flatMap((change) => (/\.(ya?ml|json)$/.test(change.paths[0] ?? '') ? change.ids : []));
      await mirror.fetchBlobs({ commit: newest.commit }, ids);
    },
    async blame(commit, path) {
      if (!(await withPast(commit, () => mirror.run(['ls-tree', '--full-tree', commit, '--', path])))) return [];
      if (await mirror.isPartial()) await fetchVersionsOf(mirror, commit, path);
      const flags = ['--porcelain', '--no-textconv', '--no-ignore-revs-file'];
      return parseBlame(await mirror.runFetching(['blame', ...flags, commit, '--', path]));
    },
    async isAncestor(older, commit) {
      if (!FULL_ID.test(older)) return false;
      const wasShallow = await mirror.isShallow();
      if (await reaches(commit, older)) return true;
      // In a shallow mirror, "no" is certain only if the two are the other way round.
      if (!wasShallow || (await reaches(older, commit))) return false;
      await mirror.deepen();
      return reaches(commit, older);
    },
    async changedFiles(from, to, paths = ['']) {
      const text = await mirror.run(['diff-tree', '-r', '-z', '--name-status', from, to, ...pathspecs(paths)]);
      return [...text.matchAll(/(\w)\0([^\0]+)\0/g)].map(([, letter = '', path = '']) => ({
        path,
        change: CHANGES[letter] ?? 'modified',
      }));
    },
  };
}
