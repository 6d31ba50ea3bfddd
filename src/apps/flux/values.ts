// A HelmRelease's values, merged in the very steps that helm-controller takes.
import { parseDocuments } from '../../manifest/parse.js';
import { decodeText } from '../../manifest/text.js';
import { at, isObject, type Json, type JsonObject, objectAt, type Path, stringAt } from '../../model/json.js';
import { eachLeaf } from '../../model/leaves.js';
import { mergeDeep, withValue } from '../../model/paths.js';
import type { Place } from '../../model/places.js';
import { TrueupError } from '../../model/problem.js';
import { describe } from '../../model/resource.js';
import { isStandIn } from '../../secrets/sops/stand-in.js';
import { atField, fieldError } from '../units/fields.js';
import type { Definition, ResolveScope } from '../units/types.js';
import type { HelmReleaseSpec } from './schemas.js';
import { isSecretAt, isSecretKey, textsIn } from './secrets.js';
import { applySet } from './set-value.js';

/** No value that a user writes is equal to it. */
const HIDDEN = '\0hidden';

/** A values file. Its documents are merged in order. */
export async function parseValues(bytes: Buffer, file: string): Promise<JsonObject> {
  const { documents } = await parseDocuments(decodeText(bytes, file), file);
  return documents.reduce<JsonObject>((values, { value }) => {
    if (!isObject(value)) throw new TrueupError('bad-values', 'values must be a mapping', file);
    return mergeDeep(values, value);
  }, {});
}

function blanked(values: JsonObject, isHidden: (path: Path) => boolean): JsonObject {
  let result = values;
  eachLeaf(values, (_, path) => {
    if (isHidden(path)) result = withValue(result, path, HIDDEN);
  });
  return structuredClone(result);
}

interface ReleaseValues {
  values: JsonObject;
  /** The same, with one mark in place of each secret. */
  open: JsonObject;
  secretPaths: Path[];
  /** What `targetPath` set to an integer. A values file would make it a float, which a template prints as `1e+06`. */
  integers: { name: string; value: string }[];
  /** The ConfigMaps in git that hold values, weakest first. */
  places: Place[];
}

type Reference = NonNullable<HelmReleaseSpec['valuesFrom']>[number];

function assignmentOf({ targetPath, literal }: Reference, text: string): [line: string, asText: boolean] {
  if (literal) return [`${targetPath}=${text.replace(/[\\,[\]{}]/g, '\\$&')}`, true];
  const isQuoted = /^['"]/.test(text) && text.endsWith(text.slice(0, 1));
  return [`${targetPath}=${isQuoted ? text.replace(/^['"]+|['"]+$/g, '') : text}`, isQuoted];
}

export async function valuesOf(
  definition: Definition,
  { valuesFrom = [] }: HelmReleaseSpec,
  scope: ResolveScope,
  sealed = false,
): Promise<ReleaseValues> {
  const inline = structuredClone(objectAt(definition.resource, 'spec', 'values') ?? {});
  const openInline = blanked(inline, (path) => isSecretAt(definition, ['spec', 'values', ...path]));
  let [values, open]: [JsonObject, JsonObject] = [{}, {}];
  const places: Place[] = [];
  const assigned: [name: string, Path, Json][] = [];
  for (const [index, reference] of valuesFrom.entries()) {
    const { kind, name, optional, targetPath } = reference;
    const [key, field] = [reference.valuesKey || 'values.yaml', ['spec', 'valuesFrom', index]];
    const wanted = { kind, name, namespace: definition.namespace };
    const input = await scope.input(wanted, { optional }).catch(atField(definition, field));
    const text = stringAt(input && textsIn(input, sealed), key);
    const fault = (why: string): Promise<TrueupError> =>
      fieldError(definition, field, `cannot use the key ${key} of ${describe(wanted)}: ${why}`, 'bad-values');
    if (!input || text === undefined) {
      if (optional) continue;
      throw await fault('there is none');
    }
    const isHidden = isSecretKey(input, key);
    if (targetPath) {
      [values, open] = [mergeDeep(values, inline), mergeDeep(open, openInline)];
      const [line, asText] = assignmentOf(reference, text);
      try {
        // A secret is never put on Helm's command line. As text, a long number prints as it would as an integer.
        const [first] = applySet(values, line, asText || (isHidden && /^-?\d{7,}$/.test(text)));
        if (first && !isHidden) assigned.push([targetPath, ...first]);
        applySet(open, isHidden ? `${targetPath}=${HIDDEN}` : line, asText);
      } catch (error) {
        throw error instanceof SyntaxError ? await fault(error.message) : error;
      }
      continue;
    }
    if (input.declaration && !isHidden)
      places.push({ use: 'values-text', object: input.declaration, path: ['data', key] });
    const parsed = await parseValues(Buffer.from(text), key).catch(async (error: unknown) => {
      // The stand-in for an encrypted file is one word.
      if (sealed && isStandIn(text)) return { [text]: true };
      if (!(error instanceof TrueupError)) throw error;
      throw await fault(isHidden ? 'it is no YAML mapping' : `${error.message} (${error.source})`);
    });
    [values, open] = [
      mergeDeep(values, parsed),
      mergeDeep(
        open,
        blanked(parsed, () => isHidden),
      ),
    ];
  }
  [values, open] = [mergeDeep(values, inline), mergeDeep(open, openInline)];
  const secretPaths: Path[] = [];
  eachLeaf(values, (value, path) => void (at(open, ...path) !== value && secretPaths.push(path)));
  const integers = assigned.flatMap(([name, path, value]) =>
    ['number', 'bigint'].includes(typeof value) && at(values, ...path) === value ? { name, value: String(value) } : [],
  );
  return { values, open, secretPaths, integers, places };
}
