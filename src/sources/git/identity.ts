import { devNull, hostname, userInfo } from 'node:os';
import { git } from './run.js';

function login(): string {
  try {
    return userInfo().username;
  } catch {
    // A container's user may have no entry in /etc/passwd.
    return process.env.USER ?? 'trueup';
  }
}

/** The user's git identity. Without one, or without git, their login name on this machine. */
export async function whoAmI(role: 'AUTHOR' | 'COMMITTER' = 'AUTHOR'): Promise<{ name: string; email: string }> {
  const ident = await git(['var', `GIT_${role}_IDENT`], { env: { GIT_DIR: devNull } }).catch(() => '');
  const [, name = login(), email = `${login()}@${hostname()}`] = /^(.+) <(.*)>/.exec(ident) ?? [];
  return { name, email };
}
