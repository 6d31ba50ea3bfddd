import { TrueupError } from '../model/problem.js';
import type { StringMap } from '../model/resource.js';
import { didYouMean } from '../model/suggest.js';

/** Braces may nest once, as in `${a:=${b}}`. */
export const REFERENCE = /\$\{(?:[^{}]|\{[^{}]*\})*\}/;
const ESCAPE_OR_REFERENCE = new RegExp(`\\$\\$\\{|${REFERENCE.source}`, 'g');

/** The forms that Flux documents, after the variable's name. */
function operation(suffix: string): ((value: string) => string) | undefined {
  if (suffix === '') return (value) => value;
  const [, start, length] = /^:(\d+)(?::(\d+))?$/.exec(suffix) ?? [];
  if (start) return (value) => value.slice(Number(start)).slice(0, length ? Number(length) : undefined);
  const [, all, from, to = ''] = /^\/(\/?)([^/#%\\$][^/\\$]*)\/([^\\$]*)$/.exec(suffix) ?? [];
  if (from) return (value) => (all ? value.replaceAll(from, () => to) : value.replace(from, () => to));
  return undefined;
}

function valueOfReference(reference: string, vars: StringMap): string {
  const [, name = '', suffix = ''] = /^\$\{([\w.-]*)(.*)\}$/s.exec(reference) ?? [];
  const value = Object.hasOwn(vars, name) ? vars[name] : undefined;
  const fallback = /^(?::[=-]|=)(.*)$/s.exec(suffix)?.[1];
  if (name && fallback !== undefined) return value || expand(fallback, vars);
  const change = name ? operation(suffix) : undefined;
  if (change && value !== undefined) return change(value);
  const fault = change ? `is not defined${didYouMean(name, Object.keys(vars))}` : 'is not a known form of variable';
  throw new TrueupError('undefined-variable', `${reference} ${fault}`);
}

/** Fills in `${name}` and its other forms; `$${` is a literal `${`. What is filled in is not looked at again. */
export function expand(text: string, vars: StringMap): string {
  if (!text.includes('${')) return text;
  return text.replace(ESCAPE_OR_REFERENCE, (found) => (found === '$${' ? '${' : valueOfReference(found, vars)));
}

/** Undefined where `expand` refuses. */
export function tryExpand(text: string, vars: StringMap): string | undefined {
  try {
    return expand(text, vars);
  } catch (error) {
    if (error instanceof TrueupError) return undefined;
    throw error;
  }
}
