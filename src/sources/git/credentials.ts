import { readFile } from 'node:fs/promises';
import type { SourceSettings } from '../../config/settings.js';
import { registerSecret } from '../../log/secrets.js';
import { messageOf, TrueupError } from '../../model/problem.js';
import type { Address } from './address.js';
import type { Environment, GitConfig } from './environment.js';

export type CredentialFiles = Pick<SourceSettings, 'tokenFile' | 'sshKeyFile' | 'knownHostsFile'>;

export interface GitCredentials {
  env: Environment;
  config: GitConfig;
}

// printf is built into the shell, so the token is in no process's arguments.
const HELPER = `!f() { test "$1" != get || printf 'username=%s\\npassword=%s\\n' "$TRUEUP_GIT_USER" "$TRUEUP_GIT_TOKEN"; }; f`;

export async function readSetting(key: string, file: string): Promise<string> {
  try {
    return await readFile(file, 'utf8');
  } catch (error) {
    throw new TrueupError('git-credentials', `cannot read ${key}: ${messageOf(error)}`);
  }
}

async function readToken(file: string): Promise<string> {
  const token = (await readSetting('token_file', file)).trim();
  registerSecret(token);
  if (token === '' || /\p{Cc}/u.test(token)) {
    throw new TrueupError('git-credentials', `token_file ${file} must hold the token alone, on one line`);
  }
  return token;
}

/** A helper bound to the host, not a header: git would carry a header along a redirect. */
async function httpCredentials(address: Address, { tokenFile }: CredentialFiles): Promise<GitCredentials> {
  const token = tokenFile ? await readToken(tokenFile) : address.password;
  if (token === undefined && address.username === undefined) return { env: {}, config: [] };
  const user = address.username ?? 'x-access-token';
  const scope = `credential.${address.transport}://${address.host}`;
  registerSecret(`${user}:${token ?? ''}`);
  return {
    env: { TRUEUP_GIT_USER: user, TRUEUP_GIT_TOKEN: token ?? '' },
    config: [
      // Emptying the list keeps the user's helpers from answering first, and from storing our token.
      token === undefined ? [`${scope}.username`, user] : ['credential.helper', ''],
      [`${scope}.helper`, HELPER],
    ],
  };
}

/** Quoted once for ssh's config syntax and once for the shell. */
function sshPath(option: string, file: string): string {
  const value = `${option}="${file.replace(/["\\]/g, '\\$&').replaceAll('%', '%%')}"`;
  return `'${value.replaceAll("'", `'\\''`)}'`;
}

async function sshCredentials({ sshKeyFile, knownHostsFile }: CredentialFiles): Promise<GitCredentials> {
  const options: string[] = [];
  if (sshKeyFile) {
    // ssh itself only warns about a missing file, and then blames the server.
    await readSetting('ssh_key_file', sshKeyFile);
    options.push(sshPath('IdentityFile', sshKeyFile), 'IdentitiesOnly=yes');
  }
  if (knownHostsFile) {
    await readSetting('known_hosts_file', knownHostsFile);
    options.push(sshPath('UserKnownHostsFile', knownHostsFile), 'GlobalKnownHostsFile=/dev/null');
    options.push('StrictHostKeyChecking=yes', 'UpdateHostKeys=no');
  }
  if (options.length === 0) return { env: {}, config: [] };
  const flags = [...options, 'BatchMode=yes', 'ServerAliveInterval=30'].map((option) => `-o ${option}`);
  return { env: { GIT_SSH_COMMAND: `${process.env.GIT_SSH_COMMAND ?? 'ssh'} ${flags.join(' ')}` }, config: [] };
}

/** Read afresh for every request, so that a rotated file takes effect. */
export function credentialsFor(address: Address, files: CredentialFiles): Promise<GitCredentials> {
  return address.transport.startsWith('http') ? httpCredentials(address, files) : sshCredentials(files);
}
