// The addresses that a kustomization may have in place of a path, read as kustomize 5 reads them.
import { TrueupError } from '../../model/problem.js';

const REMOTE =
  /^\s*([a-z][\w+.-]*:\/\/|git::|[\w.-]+@[\w.-]+:|[a-z][\w-]*@[\w-]+\.[\w.-]+\/|github\.com[/:])|\.git\/\/|\?(ref|version)=/i;

export function isRemote(reference: string): boolean {
  return REMOTE.test(reference);
}

export interface GitAddress {
  url: string;
  /** The folder in the repository. */
  path: string;
  ref?: string;
}

/** Where the repository's name ends: after Azure's `_git/NAME`, at `//`, after `.git`, or else after two steps. */
function splitRepository(path: string): [repository: string, folder: string] {
  const ends = [/^(.*?_git\/[^/]+)(.*)$/, /^(.*?)\/\/(.*)$/, /^(.*?\.git)(\/.*|)$/, /^([^/]*\/?[^/]*)(.*)$/];
  const [, repository = '', folder = ''] = ends.map((end) => end.exec(path)).find(Boolean) ?? [];
  return [repository, folder.replace(/^\/+/, '')];
}

function splitHost(address: string): [host: string, path: string] | undefined {
  const github = /^(ssh:\/\/|https?:\/\/)?([a-z][\w-]*@)?github\.com[/:](.*)$/i.exec(address);
  if (github) {
    const [, scheme = '', user, path = ''] = github;
    const overSsh = /^ssh/i.test(scheme) || (user && !scheme);
    return [overSsh ? `${user ?? 'git@'}github.com:` : `https://${user ?? ''}github.com/`, path];
  }
  const [, host, path = ''] = /^((?:ssh|https?):\/\/[^/]+\/)(.*)$/i.exec(address) ?? [];
  if (host) return [host, path];
  const [, login, rest = ''] = /^([\w.-]+@[^/:]+)[/:](.*)$/.exec(address) ?? [];
  return login ? [`${login}:`, rest] : undefined;
}

export function gitAddressOf(reference: string): GitAddress {
  const [address = '', query] = reference.replace(/^git::/i, '').split(/\?(.*)/s);
  const [host, rest = ''] = splitHost(address) ?? [];
  const [repository, path] = splitRepository(rest);
  if (!host || !repository) {
    const shown = address.replace(/\/\/[^/]*@/, '//');
    throw new TrueupError('remote-reference', `"${shown}" is no https, http or ssh address of a git repository`);
  }
  const parameters = new URLSearchParams(query);
  return { url: host + repository, path, ref: parameters.get('ref') || parameters.get('version') || undefined };
}

/** Kustomize downloads any http address, and clones it if that gives no manifests. Most tell by their form which it will be. */
export function kindOf(reference: string): 'file' | 'repository' | 'either' {
  const [, host, path = ''] = /^https?:\/\/([^/]+)\/([^?#]*)/i.exec(reference) ?? [];
  if (!host) return 'repository';
  if (/\.(ya?ml|json)$/i.test(path)) return 'file';
  if (/^github\.com$/i.test(host)) return /^[^/]+\/[^/]+\/(releases|raw)\//.test(path) ? 'file' : 'repository';
  return /\/\/|\.git(\/|$)|_git\//.test(path) ? 'repository' : 'either';
}
