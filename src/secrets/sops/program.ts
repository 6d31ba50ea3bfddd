import { type Json, listAt, stringAt } from '../../model/json.js';
import { TrueupError } from '../../model/problem.js';
import { findProgram, runProgram } from '../../programs/run.js';
import type { ScratchFolders } from '../../programs/scratch.js';

/** sops sends its token to whichever server the file names, and a commit chooses that. */
function refuseForeignVaults(metadata: Json | undefined, file: string): void {
  const trim = (address = ''): string => address.replace(/\/+$/, '');
  for (const group of [metadata, ...listAt(metadata, 'key_groups')]) {
    for (const key of listAt(group, 'hc_vault')) {
      const address = stringAt(key, 'vault_address');
      if (address && trim(address) === trim(process.env.VAULT_ADDR)) continue;
      throw new TrueupError('sops-key', `it names the Vault at ${address}, and only VAULT_ADDR is trusted`, file);
    }
  }
}

/** For keys other than age's. The program gets trueup's whole environment, which is where those keys are found. */
export async function decryptWithProgram(
  text: string,
  type: string,
  metadata: Json | undefined,
  file: string,
  scratch: ScratchFolders,
): Promise<Buffer> {
  const sops = await findProgram('sops');
  if (!sops) {
    const message =
      'it is encrypted with SOPS and no age key fits. Set sops_key_file, or for other kinds of key put the sops program on PATH';
    throw new TrueupError('sops-key', message, file);
  }
  refuseForeignVaults(metadata, file);
  return scratch.use(new Map([['encrypted', Buffer.from(text)]]), false, async (cwd) => {
    const args = ['--decrypt', '--input-type', type, '--output-type', type, 'encrypted'];
    const result = await runProgram(sops, args, { cwd, env: process.env, source: file });
    if (result.ok) return result.stdout;
    throw new TrueupError(
      'sops-key',
      `no key fits; the app may need a sops_key_file. sops says: ${result.stderr.replace(/[\s|]+/g, ' ')}`,
      file,
    );
  });
}
