// A definition's fields are checked strictly: one that trueup passed over would change the result in silence.
import * as z from 'zod/mini';
import { keyName } from '../../config/faults.js';
import { lineFinder, parseDocuments } from '../../manifest/parse.js';
import { decodeText } from '../../manifest/text.js';
import { at, entriesOf, isObject, type Json, type Path, stringAt } from '../../model/json.js';
import { placeOf, TrueupError } from '../../model/problem.js';
import { describe } from '../../model/resource.js';
import { didYouMean } from '../../model/suggest.js';
import { locate, readOne } from '../../render/files.js';
import { FetchError } from '../../sources/fetcher.js';
import type { Definition } from './types.js';

const MAX_ERRORS = 20;

type Located = Pick<Definition, 'written' | 'line'>;

/** A mapping with no other keys than these, all of them optional. For an unknown key, its message lists the known ones. */
export function fields<Shape extends z.core.$ZodLooseShape>(
  shape: Shape,
): z.ZodMiniObject<{ [Key in keyof Shape]: z.ZodMiniOptional<Shape[Key]> }, z.core.$strict> {
  const optionals = Object.fromEntries(Object.entries(shape).map(([key, type]) => [key, z.optional(type)]));
  return z.strictObject(optionals as { [Key in keyof Shape]: z.ZodMiniOptional<Shape[Key]> }, {
    error: (issue) => (issue.code === 'unrecognized_keys' ? Object.keys(shape).join(' ') : undefined),
  });
}

/** A field that the tool has, and that trueup cannot honour. */
export function refused(why: string): z.ZodMiniNever {
  return z.never(`is not supported: ${why}`);
}

/** The line of the field, or of the nearest field around it that the file has: a patch may have added the rest. */
async function lineOf({ written, line }: Located, field: Path): Promise<number | undefined> {
  const entry = written.tree && (await locate(written.tree, written.file))?.file;
  if (!written.tree || !entry) return line;
  const text = decodeText(await readOne(written.tree, entry), written.file);
  // A chart's template is no YAML.
  const { documents = [] } = (await parseDocuments(text, written.file).catch(() => undefined)) ?? {};
  const ofKind = documents.filter(({ value }) => stringAt(value, 'kind') === written.kind);
  const document =
    ofKind.find((each) => each.line === line) ??
    ofKind.find(({ value }) => stringAt(value, 'metadata', 'name') === written.name) ??
    ofKind.find(({ value }) => written.name.includes(stringAt(value, 'metadata', 'name') ?? '')) ??
    (ofKind.length === 1 ? ofKind[0] : undefined);
  if (!document) {
    const key = field.findLast((step) => typeof step === 'string');
    return text.split('\n').findIndex((each) => each.trimStart().startsWith(`${key}:`)) + 1 || line;
  }
  const find = await lineFinder(text);
  const path = [...written.path, ...field];
  while (path.length > 0 && at(document.value, ...path) === undefined) path.pop();
  return find(documents.indexOf(document), path) ?? document.line;
}

/** `file:line` of a field. */
export async function placeOfField(definition: Located, path: Path): Promise<string> {
  return placeOf({ source: definition.written.file, line: await lineOf(definition, path) });
}

/** A rejection handler that gives an error about the definition the line of this field. Finding a line is slow, so only a failure does. */
export function atField(definition: Definition, path: Path): (error: unknown) => Promise<never> {
  return async (error) => {
    if (!(error instanceof TrueupError) || (error.source && error.source !== definition.source)) throw error;
    const kind = error instanceof FetchError ? FetchError : TrueupError;
    throw new kind(error.code, error.message, await placeOfField(definition, path));
  };
}

/** The message continues the field's name. */
export async function fieldError(
  definition: Definition,
  path: Path,
  message: string,
  code = 'bad-definition',
): Promise<TrueupError> {
  const text = `${describe(definition)}: ${keyName(path)} ${message}`;
  return new TrueupError(code, text, await placeOfField(definition, path));
}

const TYPES: Record<string, string> = {
  string: 'a string: put it in quotes',
  boolean: 'true or false',
  number: 'a number',
  int: 'a whole number',
  array: 'a list',
  object: 'a mapping',
  record: 'a mapping',
};

function wording(issue: z.core.$ZodRawIssue): string {
  if (issue.input === undefined) return 'is missing';
  if (issue.code === 'invalid_type') return `must be ${TYPES[issue.expected] ?? issue.expected}`;
  if (issue.code === 'invalid_value') return `must be ${issue.values.map(String).join(' or ')}`;
  return 'is not valid';
}

/** The server drops a null field, except under a schema that takes anything, as for Helm values. */
function withoutNulls(value: Json, schema: z.core.$ZodType): Json {
  const { def } = (schema as z.core.$ZodTypes)._zod;
  if (def.type === 'optional') return withoutNulls(value, def.innerType);
  if (def.type === 'array' && Array.isArray(value)) return value.map((item) => withoutNulls(item, def.element));
  if (!isObject(value)) return value;
  if (def.type === 'record' && def.valueType._zod.def.type === 'string')
    return Object.fromEntries(entriesOf(value).filter(([, member]) => member !== null));
  if (def.type !== 'object') return value;
  const present = entriesOf(value).filter(([, member]) => member !== null);
  return Object.fromEntries(
    present.map(([key, member]) => {
      const type = Object.hasOwn(def.shape, key) ? def.shape[key] : undefined;
      return [key, type ? withoutNulls(member, type) : member];
    }),
  );
}

/** What the definition has at `path`, checked. Throws an AggregateError that names each faulty field, its file and its line. */
export async function readFields<Schema extends z.ZodMiniType>(
  definition: Definition,
  schema: Schema,
  path: Path = [],
): Promise<z.output<Schema>> {
  const result = schema.safeParse(withoutNulls(at(definition.resource, ...path) ?? {}, schema), { error: wording });
  if (result.success) return result.data;
  const faults = result.error.issues.flatMap((issue): [Path, string][] => {
    const field = [...path, ...issue.path.map((step) => (typeof step === 'number' ? step : String(step)))];
    if (issue.code !== 'unrecognized_keys') return [[field, issue.message]];
    return issue.keys.map((key) => [
      [...field, key],
      `is not a known field${didYouMean(key, issue.message.split(' '))}`,
    ]);
  });
  throw new AggregateError(
    await Promise.all(faults.slice(0, MAX_ERRORS).map(([field, message]) => fieldError(definition, field, message))),
  );
}
