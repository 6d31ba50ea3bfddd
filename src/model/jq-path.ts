// The part of jq that names places in an object, as Argo CD's `jqPathExpressions` use it. It has no loops, so it always ends.
import { at, equal, type Json, type Path } from './json.js';
import { childrenOf } from './paths.js';

/** A value, and where it lies if it is part of the object. */
type Item = { value: Json | undefined; path?: Path };
type Filter = (input: Item) => Item[];

const TOKEN = /"(?:[^"\\]|\\.)*"|\.\.|\.?[A-Za-z_]\w*|\d+|[=!<>]=|\S/g;
const MAX_LENGTH = 1000;

const TEXT_TESTS: Record<string, (text: string, part: string) => boolean> = {
  startswith: (text, part) => text.startsWith(part),
  endswith: (text, part) => text.endsWith(part),
  contains: (text, part) => text.includes(part),
};

const ORDERS: Record<string, (a: number, b: number) => boolean> = {
  '<': (a, b) => a < b,
  '<=': (a, b) => a <= b,
  '>': (a, b) => a > b,
  '>=': (a, b) => a >= b,
};

function typeOf(value: Json | undefined): string {
  if (value === undefined || value === null) return 'null';
  return Array.isArray(value) ? 'array' : (typeof value).replace('bigint', 'number');
}

function lengthOf(value: Json | undefined): number {
  if (typeof value === 'number') return Math.abs(value);
  return typeof value === 'string' ? [...value].length : childrenOf(value).length;
}

const isTrue = ({ value }: Item): boolean => value !== undefined && value !== null && value !== false;

function child({ value, path }: Item, step: string | number): Item {
  return { value: at(value, step), path: path && [...path, step] };
}

const children: Filter = (input) => childrenOf(input.value).map(([step]) => child(input, step));
const descendants: Filter = (input) => [input, ...children(input).flatMap(descendants)];

function piped(first: Filter, second: Filter): Filter {
  return (input) => first(input).flatMap(second);
}

function combined(left: Filter, right: Filter, combine: (a: Item, b: Item) => boolean): Filter {
  return (input) => left(input).flatMap((a) => right(input).map((b) => ({ value: combine(a, b) })));
}

class Parser {
  constructor(private readonly tokens: string[]) {}

  whole(): Filter {
    const filter = this.pipeline();
    if (this.tokens.length > 0) throw new SyntaxError();
    return filter;
  }

  private takes(token: string): boolean {
    return this.tokens[0] === token && this.tokens.shift() === token;
  }

  private before(token: string, filter: Filter): Filter {
    if (!this.takes(token)) throw new SyntaxError();
    return filter;
  }

  private joined(token: string, next: () => Filter, join: (left: Filter, right: Filter) => Filter): Filter {
    let filter = next();
    while (this.takes(token)) filter = join(filter, next());
    return filter;
  }

  private pipeline(): Filter {
    const both = (): Filter =>
      this.joined(
        'and',
        () => this.comparison(),
        (l, r) => combined(l, r, (a, b) => isTrue(a) && isTrue(b)),
      );
    const either = (): Filter => this.joined('or', both, (l, r) => combined(l, r, (a, b) => isTrue(a) || isTrue(b)));
    const list = (): Filter => this.joined(',', either, (l, r) => (input) => [...l(input), ...r(input)]);
    return this.joined('|', list, piped);
  }

  private comparison(): Filter {
    const left = this.steps(this.term());
    const order = Object.entries(ORDERS).find(([token]) => this.takes(token))?.[1];
    // jq puts null before every number.
    const rank = ({ value }: Item): number => Number(value ?? Number.NEGATIVE_INFINITY);
    if (order) return combined(left, this.steps(this.term()), (a, b) => order(rank(a), rank(b)));
    const isEqual = this.takes('==');
    if (!isEqual && !this.takes('!=')) return left;
    return combined(left, this.steps(this.term()), (a, b) => equal(a.value ?? null, b.value ?? null) === isEqual);
  }

  private term(): Filter {
    if (/^\.(\w|$)/.test(this.tokens[0] ?? '')) return (input) => [input];
    const token = this.tokens.shift() ?? '';
    if (token === '..') return descendants;
    if (token === '(') return this.before(')', this.pipeline());
    if (token === 'not') return (input) => [{ value: !isTrue(input) }];
    if (token === 'type') return ({ value }) => [{ value: typeOf(value) }];
    if (token === 'length') return ({ value }) => [{ value: lengthOf(value) }];
    if (token === '[' && this.takes(']')) return () => [{ value: [] }];
    if (token === '{' && this.takes('}')) return () => [{ value: {} }];
    if (/^("|\d|true$|false$|null$)/.test(token)) {
      const value: Json = JSON.parse(token);
      return () => [{ value }];
    }
    if (!this.takes('(')) throw new SyntaxError();
    const argument = this.before(')', this.pipeline());
    if (token === 'select') return (input) => (argument(input).some(isTrue) ? [input] : []);
    const self: Filter = (input) => [input];
    if (token === 'IN')
      return (input) => [{ value: argument(input).some(({ value }) => equal(value, input.value ?? null)) }];
    if (token === 'has') return combined(self, argument, (a, b) => at(a.value, String(b.value)) !== undefined);
    const test = Object.hasOwn(TEXT_TESTS, token) ? TEXT_TESTS[token] : undefined;
    if (!test) throw new SyntaxError();
    return combined(self, argument, (a, b) => typeof a.value === 'string' && test(a.value, String(b.value)));
  }

  /** `.name`, `."name"`, `["name"]`, `[0]` and `[]`, each with or without a `?`. */
  private steps(start: Filter): Filter {
    const into = (step: string | number): Filter => this.steps(piped(start, (input) => [child(input, step)]));
    const literal = (): string | number => JSON.parse(this.tokens.shift() ?? '');
    if (/^\.\w/.test(this.tokens[0] ?? '')) return into(this.tokens.shift()?.slice(1) ?? '');
    if (this.takes('.')) return this.tokens[0]?.startsWith('"') ? into(literal()) : this.steps(start);
    if (this.takes('?')) return this.steps(start);
    if (!this.takes('[')) return start;
    if (this.takes(']')) return this.steps(piped(start, children));
    const step = literal();
    this.before(']', start);
    return into(step);
  }
}

/** Gives the places that the expression names in an object. Undefined for an expression that needs more of jq. */
export function parseJqPath(expression: string): ((root: Json) => Path[]) | undefined {
  const tokens = expression.match(TOKEN) ?? [];
  const count = (token: string): number => tokens.filter((each) => each === token).length;
  // Each `..` and `,` multiplies the work.
  if (expression.length > MAX_LENGTH || count('..') > 1 || count(',') > 10) return undefined;
  try {
    const filter = new Parser(tokens).whole();
    return (root) => filter({ value: root, path: [] }).flatMap(({ path }) => (path?.length ? [path] : []));
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}
