import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { type Json, listAt, stringAt } from '../../model/json.js';
import { messageOf, TrueupError } from '../../model/problem.js';

export function identitiesIn(text: string): string[] {
  return text.match(/^AGE-SECRET-KEY-\S+/gm) ?? [];
}

/** Read at each use, so that a rotated key needs no restart. */
export async function identitiesFromFile(keyFile: string, file: string): Promise<string[]> {
  const text = await readFile(keyFile, 'utf8').catch((error) => {
    throw new TrueupError('sops-key', `cannot read sops_key_file: ${messageOf(error)}`, file);
  });
  const identities = identitiesIn(text.replace(/^\ufeff/, ''));
  if (identities.length > 0) return identities;
  throw new TrueupError('sops-key', `sops_key_file ${keyFile} holds no AGE-SECRET-KEY line`, file);
}

/** From where the sops program looks. */
export async function ambientIdentities(env: NodeJS.ProcessEnv): Promise<string[]> {
  const files = [env.SOPS_AGE_KEY_FILE, join(env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'sops/age/keys.txt')];
  const texts = await Promise.all(files.map((file) => (file ? readFile(file, 'utf8').catch(() => '') : '')));
  return [env.SOPS_AGE_KEY ?? '', ...texts].flatMap(identitiesIn);
}

/** The key that the file's values are encrypted with, if one of the identities is a recipient. */
export async function dataKeyOf(metadata: Json | undefined, identities: string[]): Promise<Uint8Array | undefined> {
  if (identities.length === 0) return undefined;
  const { armor, Decrypter } = await import('age-encryption');
  const decrypter = new Decrypter();
  try {
    for (const identity of identities) decrypter.addIdentity(identity);
  } catch {
    // The library's message quotes the key.
    throw new TrueupError('sops-key', 'an AGE-SECRET-KEY line of the key file is damaged');
  }
  for (const recipient of listAt(metadata, 'age')) {
    try {
      return await decrypter.decrypt(armor.decode(stringAt(recipient, 'enc') ?? ''));
    } catch {
      // It is for someone else.
    }
  }
  return undefined;
}
