import { devNull } from 'node:os';
import { TrueupError } from '../../model/problem.js';
import type { Address } from './address.js';
import { accessTo, type CredentialFiles } from './credentials.js';
import { GitFailure, git } from './run.js';

/** A repository that we talk to, and how. */
export interface Remote extends CredentialFiles {
  address: Address;
  timeoutMs: number;
  /** A commit chose this address, not the user. */
  untrusted?: boolean;
}

const ADVICE: [RegExp, code: string, advice: string][] = [
  [/Host key verification failed/, 'git-host-key', "put the server's key in known_hosts_file"],
  [/invalid format|error in libcrypto/, 'git-credentials', 'ssh_key_file must be a private key that ends in a newline'],
  [/Permission denied \(/, 'git-credentials', 'check ssh_key_file, which must need no passphrase, or your ssh agent'],
  [
    /Authentication failed|could not read (Username|Password)|returned error: 40[13]/,
    'git-credentials',
    'check token_file, or your git credential helper',
  ],
  [
    /does not appear to be a git repository/,
    'git-remote',
    "give the repository's top folder; one inside it goes in the app's path",
  ],
];

/** Git's words about a remote, with what we were doing and what to try. */
export function remoteError(doing: string, remote: Remote, error: unknown): unknown {
  if (!(error instanceof TrueupError) || ['interrupted', 'git-missing'].includes(error.code)) return error;
  const [, code, advice] = ADVICE.find(([sign]) => error instanceof GitFailure && sign.test(error.stderr)) ?? [];
  return new TrueupError(
    code ?? (error.code === 'git' ? 'git-remote' : error.code),
    `cannot ${doing} ${remote.address.url}: ${error.message}${advice ? ` (${advice})` : ''}`,
  );
}

/** Runs `git COMMAND... URL REFSPEC...` with the remote's credentials; outside any repository unless given one. */
export async function talk(
  remote: Remote,
  command: string[],
  refspecs: string[],
  { gitDir = devNull, signal }: { gitDir?: string; signal?: AbortSignal },
): Promise<string> {
  const { address, timeoutMs } = remote;
  const access = await accessTo(address, remote);
  const protocols = remote.untrusted ? `https:ssh:${address.transport}` : 'https:http:ssh:git:file';
  return git([...command, '--', address.url, ...refspecs], {
    env: { ...access.env, GIT_DIR: gitDir, GIT_ALLOW_PROTOCOL: protocols },
    config: [
      ...access.config,
      // One pack appears whole or not at all, which loose objects do not.
      ['fetch.unpackLimit', '1'],
      ['http.lowSpeedLimit', '1'],
      ['http.lowSpeedTime', String(Math.ceil(timeoutMs / 1000) * 2)],
    ],
    signal,
    idleMs: timeoutMs,
  });
}
