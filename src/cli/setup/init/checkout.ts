import { UsageError } from '../../../model/problem.js';
import { withoutCredentials } from '../../../sources/git/address.js';
import { git, unlessRefused } from '../../../sources/git/run.js';

export interface Checkout {
  root: string;
  /** Absent while nothing has been pushed. */
  remote?: string;
  branch?: string;
  /** The files that have an apiVersion and a kind, and every chart's and kustomization's own. */
  files: string[];
  /** The YAML files that name a repository as Argo CD or the Flux Operator's chart does, such as a chart's values. */
  withAddresses: string[];
}

/** What git knows of the working folder. Files that are not yet committed count too. */
export async function readCheckout(cwd: string): Promise<Checkout> {
  const root = (await git(['rev-parse', '--show-toplevel'], { cwd }).catch(unlessRefused))?.replace(/\n$/, '');
  if (!root) throw new UsageError('no-repository', `${cwd} is not in a git repository; run "git init" first`);
  const ask = async (...args: string[]): Promise<string | undefined> =>
    (await git(args, { cwd: root, env: { GIT_LITERAL_PATHSPECS: '0' } }).catch(unlessRefused))?.trim() || undefined;

  const [url, pushed, usual, current, manifests, markers, naming] = await Promise.all([
    ask('config', '--get', 'remote.origin.url'),
    ask('for-each-ref', '--format=%(refname:lstrip=3)', 'refs/remotes/origin'),
    ask('symbolic-ref', 'refs/remotes/origin/HEAD'),
    ask('branch', '--show-current'),
    ask(
      ...['grep', '--untracked', '-lzE', '--all-match', '-e', '^apiVersion:|"apiVersion" *:', '-e', '^kind:|"kind" *:'],
      ...['--', '*.yaml', '*.yml', '*.json'],
    ),
    ask('ls-files', '-z', '--cached', '--others', '--exclude-standard', '--', '*Chart.yaml', '*[kK]ustomization*'),
    ask('grep', '--untracked', '-lzE', 'repoURL|^instance:', '--', '*.yaml', '*.yml'),
  ]);
  const files = [...new Set(`${manifests ?? ''}\0${markers ?? ''}`.split('\0'))].filter(Boolean).sort();
  const withAddresses = naming?.split('\0').filter(Boolean) ?? [];
  if (!url || !pushed) return { root, branch: current, files, withAddresses };
  const wanted = [usual?.replace('refs/remotes/origin/', ''), 'main', 'master', current];
  const branch = wanted.find((name) => name && pushed.split('\n').includes(name));
  return { root, remote: withoutCredentials(url), branch, files, withAddresses };
}
