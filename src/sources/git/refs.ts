import { TrueupError } from '../../model/problem.js';
import { didYouMean } from '../../model/suggest.js';
import { type Remote, remoteError, runWithAccess } from './remote.js';

/** The result of one ls-remote. */
export interface Refs {
  /** Full name to commit; tags are peeled. */
  commits: Map<string, string>;
  /** The ref that HEAD follows. */
  head?: string;
  /** False: only branches and tags were listed, since a forge may hold a ref for every pull request ever made. */
  complete: boolean;
}

export interface Tip {
  /** The full name, such as `refs/heads/main`. */
  name: string;
  commit: string;
}

export const FULL_ID = /^([0-9a-f]{40}|[0-9a-f]{64})$/;
// Any shorter, and a deleted branch called "2024" could turn into a commit.
export const SHORT_ID = /^[0-9a-f]{7,64}$/;

/** Git's rules for a ref's name, and no leading character that a command or a refspec would act on. */
export function checkRefName(name: string): void {
  if (/^$|^[-+/.]|^@$|[\p{Cc} ~^:?*[\\]|\.\.|@\{|\/[/.]|\.lock(\/|$)|[/.]$/u.test(name)) {
    throw new TrueupError('git-ref', `${JSON.stringify(name)} is not a valid name for a branch, tag or commit`);
  }
}

export async function listRefs(remote: Remote, complete: boolean, signal?: AbortSignal): Promise<Refs> {
  const flags = complete ? ['--symref'] : ['--heads', '--tags'];
  const text = await runWithAccess(remote, ['ls-remote', ...flags, '--', remote.address.url], { signal }).catch(
    (error) => {
      throw remoteError('read', remote, error);
    },
  );
  const refs: Refs = { commits: new Map(), complete };
  for (const line of text.split('\n')) {
    const [value = '', name = ''] = line.split('\t');
    if (value.startsWith('ref: ') && name === 'HEAD') refs.head = value.slice('ref: '.length);
    // A peeled tag follows the tag itself.
    else if (FULL_ID.test(value)) refs.commits.set(name.replace(/\^\{\}$/, ''), value);
  }
  return refs;
}

export function findTip(refs: Refs, ref: string, url: string): Tip | undefined {
  const tips = (names: string[]): Tip[] =>
    names.flatMap((name) => {
      const commit = refs.commits.get(name);
      return commit ? [{ name, commit }] : [];
    });
  if (ref === 'HEAD') return tips([refs.head ?? ref, ref])[0];
  const [branch, tag] = tips(ref.startsWith('refs/') ? [ref] : [`refs/heads/${ref}`, `refs/tags/${ref}`]);
  // Git would take the tag, which lets whoever may push tags get round a protected branch.
  if (branch && tag && branch.commit !== tag.commit) {
    throw new TrueupError(
      'git-ref',
      `"${ref}" is both a branch and a tag in ${url}: write ${branch.name} or ${tag.name}`,
    );
  }
  return branch ?? tips([`refs/${ref}`, `refs/remotes/${ref}`])[0];
}

export function unknownRef(refs: Refs, ref: string, url: string): TrueupError {
  const names = [...refs.commits.keys()].flatMap((name) => /^refs\/(?:heads|tags)\/(.*)/.exec(name)?.[1] ?? []);
  if (refs.commits.size === 0) return new TrueupError('git-ref', `${url} has no commits yet`);
  if (ref !== 'HEAD') {
    const hint = didYouMean(ref, names) || (url.startsWith('/') ? '' : ' (is it pushed?)');
    return new TrueupError('git-ref', `${url} has no branch, tag or commit "${ref}"${hint}`);
  }
  return new TrueupError('git-ref', `${url} has no default branch: name a ref, such as "${names[0]}"`);
}
