// Paths inside a tree.

export function byPath(a: { path: string }, b: { path: string }): number {
  return a.path < b.path ? -1 : a.path > b.path ? 1 : 0;
}

/** Without `./`, doubled or trailing slashes. */
export function cleanPath(path: string): string {
  return path
    .split('/')
    .filter((part) => part !== '' && part !== '.')
    .join('/');
}

function firstFrom(sorted: readonly { path: string }[], path: string): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((sorted[middle]?.path ?? '') < path) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** The items at or under a path, by binary search. */
export function within<T extends { path: string }>(sorted: readonly T[], path: string): T[] {
  if (path === '') return [...sorted];
  const exact = sorted[firstFrom(sorted, path)];
  // "0" is the character after "/".
  return exact?.path === path ? [exact] : sorted.slice(firstFrom(sorted, `${path}/`), firstFrom(sorted, `${path}0`));
}

/** True for a path with an empty, `.`, `..` or `.git` step. Written to disk, it could escape its folder or run hooks. */
export function isUnsafePath(path: string): boolean {
  return /(^|\/)(\.\.?|\.git|)(\/|$)/i.test(path);
}
