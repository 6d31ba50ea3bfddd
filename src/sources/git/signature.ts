import { TrueupError } from '../../model/problem.js';
import { readSetting } from './credentials.js';
import type { Mirror } from './mirror.js';
import { GitFailure } from './run.js';

const MAX_VERIFIED = 256;

/** Gives a check that rejects any commit that no key in the file signed. A change to the file counts at once. */
export function signatureCheck(mirror: Mirror, file: string): (commit: string) => Promise<void> {
  let signers = '';
  const verdicts = new Map<string, Promise<void>>();

  async function verify(commit: string): Promise<void> {
    await mirror.withCommit({ commit }, () => mirror.run(['cat-file', '-e', `${commit}^{commit}`]));
    try {
      await mirror.run(['verify-commit', commit], {
        config: [
          ['gpg.ssh.allowedSignersFile', file],
          ['gpg.minTrustLevel', 'fully'],
          // Otherwise any key in the user's GPG keyring would do.
          ['gpg.openpgp.program', 'false'],
          ['gpg.x509.program', 'false'],
        ],
      });
    } catch (error) {
      if (!(error instanceof GitFailure)) throw error;
      const why = error.stderr.trim() ? error.message : 'it has no SSH signature';
      throw new TrueupError('git-signature', `commit ${commit.slice(0, 12)} is not signed by a key in ${file}: ${why}`);
    }
  }

  return async (commit) => {
    const current = await readSetting('allowed_signers_file', file);
    if (current !== signers || verdicts.size > MAX_VERIFIED) verdicts.clear();
    signers = current;
    const verdict = verdicts.get(commit) ?? verify(commit);
    verdicts.set(commit, verdict);
    verdict.catch(() => verdicts.delete(commit));
    return verdict;
  };
}
