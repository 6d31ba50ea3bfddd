import { type Document, parseDocuments } from '../../manifest/parse.js';
import { decodeText } from '../../manifest/text.js';
import { equal, type Json } from '../../model/json.js';
import { TrueupError } from '../../model/problem.js';
import { styleOf } from './format.js';
import { applyStep } from './splice.js';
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

function editText({ text, documents }: YamlFile, index: number, wanted: Json): string {
  const { value, line } = documents[index] as Document;
  const lines = text.split(/(?<=\n)/);
  const end = (documents[index + 1]?.line ?? Number.POSITIVE_INFINITY) - 1;
  const old = lines.slice(line - 1, end).join('');
  const style = styleOf(old);
  const edited = stepsBetween(value, wanted).reduce((result, step) => applyStep(result, step, style), old);
  return [...lines.slice(0, line - 1), edited, ...lines.slice(end)].join('');
}

/** The file with one document changed and all else as it was. It is read again as a sync would, and refused if it differs. */
export async function rewrite(file: YamlFile, index: number, wanted: Json): Promise<YamlFile> {
  const encode = ENCODERS.find((encoder) => encoder(file.text).equals(file.bytes));
  const edited = encode && (await parseFile(file.path, encode(editText(file, index, wanted))).catch(() => undefined));
  const expected = file.documents.map(({ value }, i) => (i === index ? wanted : value));
  if (
    edited &&
    equal(
      expected,
      edited.documents.map(({ value }) => value),
    )
  )
    return edited;
  const cause = /(^|[\s,[{])\*[\w-]/.test(file.text)
    ? 'a YAML anchor shares these lines with another place'
    : 'its layout is one that trueup cannot change safely';
  throw new TrueupError(
    'not-editable',
    `edit ${file.path} by hand: ${cause}`,
    `${file.path}:${file.documents[index]?.line}`,
  );
}
