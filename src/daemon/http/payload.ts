import type { SourceSettings } from '../../config/settings.js';
import { type Json, stringAt } from '../../model/json.js';
import { hostAndPath } from '../../sources/git/address.js';

/** Where GitHub, Gitea, GitLab and Bitbucket Cloud put the repository's addresses. */
const ADDRESSES = [
  ['repository', 'clone_url'],
  ['repository', 'ssh_url'],
  ['project', 'git_http_url'],
  ['project', 'git_ssh_url'],
  ['repository', 'links', 'html', 'href'],
];

function parsed(text: string): Json {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

/** The configured sources that a push is about. When it names none, as behind a mirror, that is all of them. */
export function sourcesNamedBy(payload: string, sources: SourceSettings[]): string[] {
  const push = parsed(payload);
  const named = ADDRESSES.flatMap((path) => stringAt(push, ...path)?.slice(0, 1000) ?? []).map(hostAndPath);
  const matching = sources.filter(({ url, aliases = [] }) =>
    [url, ...aliases].some((each) => named.includes(hostAndPath(each))),
  );
  return (matching.length > 0 ? matching : sources).map(({ name }) => name);
}
