import { serialize } from '../../manifest/json.js';
import { parseDocuments } from '../../manifest/parse.js';
import { decodeText } from '../../manifest/text.js';
import { toPointer } from '../../model/json.js';
import { eachLeaf } from '../../model/leaves.js';
import { withValue } from '../../model/paths.js';
import { TrueupError } from '../../model/problem.js';
import type { StringMap } from '../../model/resource.js';
import { type AlteredCopies, mapAlteredCopies, shifted } from '../../secrets/sops/derived.js';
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
  const report = (message: string): void => void errors.push(new TrueupError('undefined-variable', message, file));
  const { documents } = await parseDocuments(markUnquoted(text, vars), file);
  const filled = documents.map(({ value }) => serialize(fillIn(value, { vars, secrets }, report)));
  if (errors.length > 0) throw new AggregateError(errors);
  return Buffer.from(filled.join('\n---\n'));
}

/** Values that hold secrets, as a file for helm. Without `paths`, every string is one. */
export function secretValuesOf({ values, paths }: NonNullable<RenderRequest['secretValues']>): {
  bytes: Buffer;
  secrets: string[];
  altered: AlteredCopies;
} {
  const secrets: string[] = [];
  const chosen = paths && new Set(paths.map(toPointer));
  let other = values;
  eachLeaf(values, (value, path) => {
    if (chosen ? !chosen.has(toPointer(path)) || typeof value === 'boolean' : typeof value !== 'string') return;
    const text = String(value);
    secrets.push(text);
    other = withValue(other, path, typeof value === 'string' ? shifted(text) : Number(text.replace(/\d/g, shifted)));
  });
  return { bytes: Buffer.from(serialize(values)), secrets, altered: { text: Buffer.from(serialize(other)) } };
}

/** A values file as helm gets it: UTF-8, decrypted, with variables filled in. */
export async function valuesOf(
  stored: Buffer,
  file: string,
  request: RenderRequest,
): Promise<{ bytes: Buffer; secrets?: string[]; altered: AlteredCopies }> {
  const { vars } = request;
  const opened = await openEncrypted(stored, file, request);
  const secrets = opened?.hidden.filter(({ role }) => role !== 'incidental').map(({ text }) => text);
  return {
    bytes: await filledIn(opened?.bytes ?? stored, file, vars, secrets),
    secrets: secrets && withFilledIn(secrets, vars),
    // Altering a secret also alters any variable's name in it. Such a copy is used with its variables unfilled.
    altered: await mapAlteredCopies(opened?.altered?.() ?? {}, (copy) => filledIn(copy, file, vars).catch(() => copy)),
  };
}
