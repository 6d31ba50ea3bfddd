import { serialize } from '../../manifest/json.js';
import { parseDocuments } from '../../manifest/parse.js';
import { decodeText } from '../../manifest/text.js';
import { TrueupError } from '../../model/problem.js';
import type { StringMap } from '../../model/resource.js';
import { type Decoys, mapDecoys } from '../../secrets/sops/derived.js';
import { openEncrypted } from '../../secrets/sops/open.js';
import { fillIn, withFilledIn } from '../substitute.js';
import type { RenderRequest } from '../types.js';
import { markUnquoted } from '../unquoted.js';

async function filledIn(
  bytes: Buffer,
  file: string,
  vars: StringMap | undefined,
  secrets: string[] = [],
): Promise<Buffer> {
  const text = decodeText(bytes, file);
  if (!vars || !text.includes('${')) return Buffer.from(text);
  const errors: TrueupError[] = [];
  const complain = (message: string): void => void errors.push(new TrueupError('undefined-variable', message, file));
  const { documents } = await parseDocuments(markUnquoted(text, vars), file);
  const filled = documents.map(({ value }) => serialize(fillIn(value, { vars, secrets }, complain)));
  if (errors.length > 0) throw new AggregateError(errors);
  return Buffer.from(filled.join('\n---\n'));
}

/** A values file as helm gets it: UTF-8, decrypted, with variables filled in. */
export async function valuesOf(
  stored: Buffer,
  file: string,
  { keys, vars, scratch }: RenderRequest,
): Promise<{ bytes: Buffer; secrets?: string[]; decoys: Decoys }> {
  const opened = await openEncrypted(stored, file, keys, scratch);
  const secrets = opened?.hidden.filter(({ role }) => role !== 'incidental').map(({ text }) => text);
  return {
    bytes: await filledIn(opened?.bytes ?? stored, file, vars, secrets),
    secrets: secrets && withFilledIn(secrets, vars),
    // A variable's name in a decoy has changed too, and then it stays as it is.
    decoys: await mapDecoys(opened?.decoys?.() ?? {}, (decoy) => filledIn(decoy, file, vars).catch(() => decoy)),
  };
}
