import { serialize } from '../../manifest/json.js';
import { parseDocuments } from '../../manifest/parse.js';
import { decodeText } from '../../manifest/text.js';
import { TrueupError } from '../../model/problem.js';
import { openEncrypted } from '../sops/open.js';
import { fillIn } from '../substitute.js';
import type { RenderRequest } from '../types.js';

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
  const { documents } = await parseDocuments(text, file);
  const filled = documents.map(({ value }) => serialize(fillIn(value, vars, () => opened !== undefined, complain)));
  if (errors.length > 0) throw new AggregateError(errors);
  const changed = secrets?.map((secret) => String(fillIn(secret, vars, () => true, complain)));
  return { bytes: Buffer.from(filled.join('\n---\n')), secrets: changed };
}
