import { type Document, parseDocuments } from '../../manifest/parse.js';
import { decodeText } from '../../manifest/text.js';
import { at, equal, type Json } from '../../model/json.js';
import { changedPaths } from '../../model/paths.js';
import { TrueupError } from '../../model/problem.js';
import { formatBlock, type Style, styleOf } from './format.js';
import { applySteps } from './splice.js';
import { stepsBetween } from './steps.js';

export interface YamlFile {
  path: string;
  bytes: Buffer;
  text: string;
  documents: Document[];
}

const ENCODERS: ((text: string) => Buffer)[] = ['', '\ufeff'].flatMap((mark) => [
  (text) => Buffer.from(mark + text),
  (text) => Buffer.from(mark + text, 'utf16le'),
  (text) => Buffer.from(mark + text, 'utf16le').swap16(),
]);

export async function parseFile(path: string, bytes: Buffer): Promise<YamlFile> {
  const text = decodeText(bytes, path);
  return { path, bytes, text, documents: (await parseDocuments(text, path)).documents };
}

/** A document that is `{}`, or not there at all, has no entry to write beside. */
function startText(text: string, wanted: Json, style: Style): string {
  const rest = text.replace(/^\{\s*\}[ \t]*(\r?\n)?/m, '');
  return (/[^\n]$/.test(rest) ? rest + style.eol : rest) + formatBlock(wanted, style, '') + style.eol;
}

function editText({ text, documents }: YamlFile, index: number, wanted: Json, blocks: boolean): string {
  const { value, line } = documents[index] ?? { value: {}, line: 1 };
  const lines = text.split(/(?<=\n)/);
  const end = (documents[index + 1]?.line ?? Number.POSITIVE_INFINITY) - 1;
  const old = lines.slice(line - 1, end).join('');
  const style = { ...styleOf(old), blocks };
  const edited = equal(value, {}) ? startText(old, wanted, style) : applySteps(old, stepsBetween(value, wanted), style);
  return [...lines.slice(0, line - 1), edited, ...lines.slice(end)].join('');
}

/**
 * The file with one document changed and all else as it was. It is read again as a sync would, and refused if it differs.
 * With `aliasesFollow`, what refers to an edited anchor may change with it.
 */
export async function rewrite(
  file: YamlFile,
  index: number,
  wanted: Json,
  { aliasesFollow = false } = {},
): Promise<YamlFile> {
  const encode = ENCODERS.find((encoder) => encoder(file.text).equals(file.bytes));
  const values = file.documents.map(({ value }) => value);
  const hasAliases = /(^|[\s,[{])\*[\w-]/.test(file.text);
  const isRight = (found: Json[]): boolean =>
    equal(found.toSpliced(index, 1), values.toSpliced(index, 1)) &&
    (aliasesFollow && hasAliases
      ? changedPaths(values[index], wanted).every((path) => equal(at(found[index], ...path), at(wanted, ...path)))
      : equal(found[index], wanted));
  // Not every text can be a block, as one that starts with a space. Quotes can hold any.
  for (const blocks of encode ? [true, false] : []) {
    const bytes = encode?.(editText(file, index, wanted, blocks)) as Buffer;
    const edited = await parseFile(file.path, bytes).catch(() => undefined);
    if (edited && isRight(edited.documents.map(({ value }) => value))) return edited;
  }
  const cause = hasAliases
    ? 'a YAML anchor shares these lines with another place'
    : 'its layout is one that trueup cannot change safely';
  throw new TrueupError(
    'not-editable',
    `edit ${file.path} by hand: ${cause}`,
    `${file.path}:${file.documents[index]?.line ?? 1}`,
  );
}
