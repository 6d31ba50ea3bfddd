import { serialize } from '../../manifest/json.js';
import { parseDocuments } from '../../manifest/parse.js';
import { decodeText } from '../../manifest/text.js';
import { TrueupError } from '../../model/problem.js';
import { openEncrypted } from '../sops/open.js';
import { fillIn, withFilledIn } from '../substitute.js';
import type { RenderRequest } from '../types.js';
import { markUnquoted } from '../unquoted.js';

/** A values file as helm gets it: UTF-8, decrypted, with variables filled in. */
export async function valuesOf(
  stored: Buffer,
  file: string,
  { keys, vars }: RenderRequest,
): Promise<{ bytes: Buffer; secrets?: string[] }> {
  const opened = await openEncrypted(stored, file, keys);
  const secrets = opened?.hidden.filter(({ role }) => role !== 'incidental').map(({ text }) => text);
  const text = decodeText(opened?.bytes ?? stored, file);
  if (!vars || !text.includes('${')) return { bytes: Buffer.from(text), secrets };

  const errors: TrueupError[] = [];
  const complain = (message: string): void => void errors.push(new TrueupError('undefined-variable', message, file));
  const { documents } = await parseDocuments(markUnquoted(text, vars), file);
  const filled = documents.map(({ value }) => serialize(fillIn(value, { vars, secrets: secrets ?? [] }, complain)));
  if (errors.length > 0) throw new AggregateError(errors);
  return { bytes: Buffer.from(filled.join('\n---\n')), secrets: secrets && withFilledIn(secrets, vars) };
}
