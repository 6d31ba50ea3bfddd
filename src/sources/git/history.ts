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

export function historyOf(mirror: Mirror): History {
  return {
    async log(commit, paths) {
      return parseCommits(
        await mirror.withCommit({ commit }, () => mirror.run([...REV_LIST, commit, ...pathspecs(paths)])),
      );
    },
    async blame(commit, path) {
      const flags = ['--porcelain', '--no-textconv', '--no-ignore-revs-file'];
      return parseBlame(await mirror.run(['blame', ...flags, commit, '--', path]));
    },
    async isAncestor(older, commit) {
      if (!FULL_ID.test(older)) return false;
      return (await mirror.run(['merge-base', '--is-ancestor', older, commit]).catch(unlessRefused)) !== undefined;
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
