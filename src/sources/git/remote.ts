import { devNull } from 'node:os';
import { TrueupError } from '../../model/problem.js';
import type { Address } from './address.js';
import { type CredentialFiles, credentialsFor, type GitCredentials } from './credentials.js';
import { type FailureReason, GitFailure, git, type RunOptions } from './run.js';

/** A remote repository, with its credentials. */
export interface Remote extends CredentialFiles {
  address: Address;
  timeoutMs: number;
  /** The address comes from .gitmodules, which anyone who can commit controls. */
  untrusted?: boolean;
  /** For an address that a file names. It takes the place of the credential files and of the rules for submodules. */
  gated?: {
    withAccess(run: (access: GitCredentials) => Promise<string>): Promise<string>;
    submodule(url: string): Remote;
  };
}

const ADVICE: Partial<Record<FailureReason, [code: string, advice: string]>> = {
  'unknown-host-key': ['git-host-key', "put the server's key in known_hosts_file"],
  'unreadable-ssh-key': ['git-credentials', 'ssh_key_file must be a private key that ends in a newline'],
  'ssh-key-refused': ['git-credentials', 'check ssh_key_file, which must need no passphrase, or your ssh agent'],
  'login-refused': ['git-credentials', 'check token_file, or your git credential helper'],
  redirected: ['git-redirect', 'it redirects, and not to another repository'],
  'not-a-repository': ['git-remote', "give the repository's top folder; one inside it goes in the app's path"],
};

/** Adds to git's error what we were doing, with which remote, and what to try. */
export function remoteError(doing: string, remote: Remote, error: unknown): unknown {
  if (!(error instanceof TrueupError) || ['interrupted', 'git-missing'].includes(error.code)) return error;
  const [code, advice] = (error instanceof GitFailure && error.reason && ADVICE[error.reason]) || [];
  const setting = remote.gated ? advice?.replace('token_file', 'password_file in [[remotes]]') : advice;
  return new TrueupError(
    code ?? (error.code === 'git' ? 'git-remote' : error.code),
    `cannot ${doing} ${remote.address.url}: ${error.message}${setting ? ` (${setting})` : ''}`,
  );
}

interface RemoteRunOptions extends Omit<RunOptions, 'cwd' | 'env'> {
  /** Default: outside any repository. */
  gitDir?: string;
}

/** Runs a command that may connect to the remote, with its credentials and limits. */
export async function runWithAccess(
  remote: Remote,
  args: string[],
  { gitDir = devNull, config = [], ...options }: RemoteRunOptions,
): Promise<string> {
  const { address, timeoutMs } = remote;
  const protocols = remote.untrusted ? `https:ssh:${address.transport}` : 'https:http:ssh:git:file';
  const run = (access: GitCredentials): Promise<string> =>
    git(args, {
      idleMs: timeoutMs,
      ...options,
      env: { ...access.env, GIT_DIR: gitDir, GIT_ALLOW_PROTOCOL: protocols },
      config: [
        ...access.config,
        ...config,
        // Keep what is fetched as a pack. An interrupted fetch then leaves nothing, where loose objects would leave a part.
        ['fetch.unpackLimit', '1'],
        ['http.lowSpeedLimit', '1'],
        ['http.lowSpeedTime', String(Math.ceil(timeoutMs / 1000) * 2)],
      ],
    });
  return remote.gated ? remote.gated.withAccess(run) : run(await credentialsFor(address, remote));
}
