import { plainValue } from '../manifest/plain.js';
import type { Json } from '../model/json.js';
import type { StringMap } from '../model/resource.js';
import { REFERENCE, tryExpand } from './vars.js';

// `replicas: ${n}` means a number and `"${n}"` means text, but no parser keeps the quotes, and nor does kustomize.
// So before parsing, a mark is appended to each unquoted variable. A mark that ends up inside longer text is removed.

// It has no punctuation, since a kustomize replacement could split the value there.
const MARK = 'TrueupUnquoted';
const REFERENCES = `(?:${REFERENCE.source})+`;
const UNQUOTED = new RegExp(`(?=\\$)(?<=[:-][ \\t]+(?:&\\S+[ \\t]+)?)${REFERENCES}(?=[ \\t]*$|[ \\t]+#)`, 'gm');
const MARKED = new RegExp(`^${REFERENCES}${MARK}$`);

/** What the text means as one YAML scalar. It is never a list or a mapping. */
export function scalarOf(text: string): Json {
  const quoted = /^"([^"\\\n]*)"$|^'([^'\n]*)'$/.exec(text);
  if (quoted) return quoted[1] ?? quoted[2] ?? '';
  const value = plainValue(text);
  return value === undefined ? text : value;
}

/** Marks only where quotes would make a difference, so that kustomize still matches names as they were written. */
export function markUnquoted(yaml: string, vars: StringMap | undefined): string {
  if (!vars || !yaml.includes('${')) return yaml;
  return yaml.replace(UNQUOTED, (written) => {
    const text = tryExpand(written, vars);
    return text === undefined || scalarOf(text) === text ? written : written + MARK;
  });
}

export function wasUnquoted(value: string): boolean {
  return value.endsWith(MARK) && MARKED.test(value);
}

export function withoutMarks(text: string): string {
  return text.replaceAll(MARK, '');
}
