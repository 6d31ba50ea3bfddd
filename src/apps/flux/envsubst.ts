// The `${name}` forms of Flux's `postBuild`. They look like the shell's, and differ: every default means "if empty".
import { globMatcher } from './glob.js';

const MAX_DEPTH = 50;

/** The message quotes none of the text, which may be a secret. */
export class SubstitutionError extends Error {
  constructor(
    message: string,
    /** The variable that has no value. */
    readonly variable?: string,
  ) {
    super(message);
  }
}

/** `hasDefault`: the text says what to use if there is no value. */
export type Lookup = (name: string, hasDefault: boolean) => string | undefined;

function reversed(text: string): string {
  return [...text].reverse().join('');
}

function withoutPrefix(value: string, pattern: string, longest: boolean): string {
  const fits = globMatcher(pattern);
  const lengths = Array.from({ length: value.length }, (_, i) => (longest ? value.length - i : i + 1));
  return value.slice(lengths.find((length) => fits(value.slice(0, length))) ?? 0);
}

/** Counted in bytes, as Go does. */
function substring(value: string, [from = '', length]: string[]): string {
  if (![from, length ?? '0'].every((number) => /^[+-]?\d+$/.test(number))) return value;
  if (Number(length) < 0) throw new SubstitutionError('a substring has a negative length');
  const bytes = Buffer.from(value);
  const start = Number(from) < 0 ? Math.max(0, bytes.length + Number(from)) : Number(from);
  return bytes.subarray(start, length === undefined ? undefined : start + Number(length)).toString();
}

const OPERATORS: Record<string, (value: string, args: string[]) => string> = {
  ',': (value) => value.replace(/^./u, (first) => first.toLowerCase()),
  ',,': (value) => value.toLowerCase(),
  '^': (value) => value.replace(/^./u, (first) => first.toUpperCase()),
  '^^': (value) => value.toUpperCase(),
  '#': (value, [pattern = '']) => withoutPrefix(value, pattern, false),
  '##': (value, [pattern = '']) => withoutPrefix(value, pattern, true),
  '%': (value, [pattern = '']) => reversed(withoutPrefix(reversed(value), reversed(pattern), false)),
  '%%': (value, [pattern = '']) => reversed(withoutPrefix(reversed(value), reversed(pattern), true)),
  ':': substring,
  '/': (value, [old = '', now = '']) => value.replace(old, () => now),
  '//': (value, [old = '', now = '']) => value.replaceAll(old, () => now),
  '/#': (value, [old = '', now]) =>
    now !== undefined && value.startsWith(old) ? now + value.slice(old.length) : value,
  '/%': (value, [old = '', now]) =>
    now !== undefined && value.endsWith(old) ? value.slice(0, value.length - old.length) + now : value,
};

class Expansion {
  private at = 0;
  private depth = 0;

  constructor(
    private readonly text: string,
    private readonly lookup: Lookup,
  ) {}

  whole(): string {
    let result = '';
    while (this.at < this.text.length) {
      if (this.take(/\$\$/y)) result += '$';
      else result += this.take(/\$\{/y) ? this.reference() : this.take(/\$|[^$]+/y);
    }
    return result;
  }

  private take(pattern: RegExp): string {
    pattern.lastIndex = this.at;
    const [taken = ''] = pattern.exec(this.text) ?? [];
    this.at += taken.length;
    return taken;
  }

  private need(pattern: RegExp): string {
    const taken = this.take(pattern);
    if (taken === '') throw new SubstitutionError('a "${" starts no valid reference to a variable');
    return taken;
  }

  /** Text or one reference, never both. */
  private argument(text: RegExp): string {
    return this.take(/\$\{/y) ? this.reference() : this.need(text);
  }

  private escapedArgument(text: RegExp): string {
    return this.take(/\$\{/y) ? this.reference() : this.need(text).replace(/\$(\$)|\\([/\\])/g, '$1$2');
  }

  private argumentsOf(operator: string): string[] {
    const rest = /(?:(?!\$\{)[^}])+/y;
    const isClosed = (): boolean => this.text[this.at] === '}';
    if (/^:?[=?+-]$/.test(operator)) {
      const parts: string[] = [];
      while (!isClosed()) parts.push(this.argument(rest));
      return parts;
    }
    if (/^[#%]/.test(operator)) return [this.argument(rest)];
    if (operator === ':') {
      const from = this.argument(/(?:(?!\$\{)[^:}])+/y);
      return this.take(/:+/y) ? [from, this.argument(rest)] : [from];
    }
    if (!operator.startsWith('/')) return [];
    const old = this.escapedArgument(/(?:\$\$|\\[/\\]|(?!\$\{)[^/])+/y);
    this.need(/\/+/y);
    return isClosed() ? [old] : [old, this.escapedArgument(/(?:\$\$|(?!\$\{)[^}])+/y)];
  }

  /** From after the `${` to after its `}`. */
  private reference(): string {
    if (++this.depth > MAX_DEPTH) throw new SubstitutionError(`variables are nested over ${MAX_DEPTH} deep`);
    const isLength = this.take(/#/y) !== '';
    const name = this.need(/[\p{L}\p{Nd}_]+/uy);
    const operator = isLength ? '' : this.take(/:[=?+-]|[:=]|[,^]{1,2}|\/[/#%]?|##?|%%?/y);
    const args = this.argumentsOf(operator);
    this.need(/\}/y);
    this.depth--;
    const hasDefault = /^:?[=?+-]$/.test(operator);
    const value = this.lookup(name, hasDefault);
    if (hasDefault) return value || args.join('');
    if (value === undefined) throw new SubstitutionError('a variable is not defined', name);
    return isLength ? String(Buffer.byteLength(value)) : (OPERATORS[operator]?.(value, args) ?? value);
  }
}

export function envsubst(text: string, lookup: Lookup): string {
  return new Expansion(text, lookup).whole();
}
