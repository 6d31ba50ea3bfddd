// `namespaceSelector`: the filters of Python's jsonpath-ng, whose syntax no JSONPath package for Node reads.
import { runInNewContext } from 'node:vm';
import { at, type Json, stringAt } from '../../../model/json.js';
import { Fault, type FilePosition, within } from '../data/fault.js';
import type { Data } from '../data/load.js';
import { type Namespace, SCHEMA } from '../data/schemas.js';

const QUOTED = String.raw`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`;
const STEP = String.raw`\.(?:[\w-]+|${QUOTED})|\[(?:${QUOTED})\]`;
const CONDITION = String.raw`[\s(]*@((?:${STEP})+)(?:\s*(==|=~|!=|=)\s*(${QUOTED}|[\w-]+))?[\s)]*(?:&(?!$)|$)`;
const PATTERN_LIMIT_MS = 1000;

interface Condition {
  path: string[];
  operator?: string;
  operand: Json;
}

function unquoted(text: string): string {
  return /^["']/.test(text) ? text.slice(1, -1).replace(/\\(.)/gs, '$1') : text;
}

function operandOf(text: string): Json {
  if (/^(true|false)$/i.test(text)) return text.toLowerCase() === 'true';
  return /^-?\d+$/.test(text) ? Number(text) : unquoted(text);
}

function conditionsIn(selector: string, place: FilePosition): Condition[] {
  const [whole, filter = ''] = /^\s*(?:\$\.)?namespace\[(?:\*|\?(.+))\]\s*$/s.exec(selector) ?? [];
  const matches = [...filter.matchAll(new RegExp(CONDITION, 'gy'))];
  if (!whole || matches.map(([text]) => text).join('') !== filter) {
    const form = 'write namespace[?(@.FIELD=="VALUE" & ...)], with ==, != or =~';
    throw new Fault('unsupported-selector', `the selector ${selector} is not supported: ${form}`, place);
  }
  return matches.map(([, steps = '', operator, operand = '']) => ({
    path: (steps.match(new RegExp(STEP, 'g')) ?? []).map((step) => unquoted(step.replace(/^[.[]|\]$/g, ''))),
    operator,
    operand: operandOf(operand),
  }));
}

/** Follows references on the way. A document's `path` is the reference to it. */
function fieldOf({ raw, place }: Namespace, path: string[], data: Data, selector: FilePosition): Json | undefined {
  let value: Json | undefined = raw;
  let file: string | undefined = place.file;
  for (const step of path) {
    value = step === 'path' && file ? data.refTo(file) : at(value, step);
    const ref = stringAt(value, '$ref');
    const document = ref === undefined ? undefined : data.referredTo(ref);
    if (ref !== undefined && (!document || document.fault))
      throw new Fault('dangling-ref', `the selector reads ${ref} for ${place.file}, and it cannot be read`, selector);
    file = document?.path;
    if (document && !document.fault) value = document.raw;
  }
  return value;
}

/** One call for all the values, since a time limit is costly to set. */
function search(pattern: Json, values: (Json | undefined)[], place: FilePosition): boolean[] {
  try {
    const code = 'values.map((value) => typeof value === "string" && new RegExp(pattern).test(value))';
    return runInNewContext(code, { pattern, values }, { timeout: PATTERN_LIMIT_MS });
  } catch {
    throw new Fault('unsupported-selector', `${pattern} is no regular expression, or takes too long`, place);
  }
}

function matching(selector: string, place: FilePosition, data: Data): Namespace[] {
  let namespaces = data.namespaces;
  for (const { path, operator, operand } of conditionsIn(selector, place)) {
    const values = namespaces.map((namespace) => fieldOf(namespace, path, data, place) ?? undefined);
    const holds =
      operator === '=~'
        ? search(operand, values, place)
        : values.map((value) => value !== undefined && (!operator || (value === operand) === (operator !== '!=')));
    namespaces = namespaces.filter((_, i) => holds[i]);
  }
  return namespaces;
}

export function selectNamespaces(
  selectors: { include: string[]; exclude: string[]; place: FilePosition },
  data: Data,
): Namespace[] {
  const all = (key: 'include' | 'exclude'): Set<Namespace> =>
    new Set(selectors[key].flatMap((selector, i) => matching(selector, within(selectors.place, key, i), data)));
  const [included, excluded] = [all('include'), all('exclude')];
  return [...included].filter((namespace) => !excluded.has(namespace));
}

/** Whether a selector may have missed a namespace, because its file is broken. */
export function hidesNamespaces({ unreadableNamespaces }: Data): boolean {
  return unreadableNamespaces.some(({ text }) => text.includes(SCHEMA.namespace));
}
