import type { Cursor } from './cursor.js';
import { CONSTANTS, numberLiteral, stringLiteral } from './literals.js';
import type { Arguments, Expression, FilterCall } from './syntax.js';

/** Loosest first. */
const ARITHMETIC = [['+', '-'], ['~'], ['*', '/', '//', '%'], ['**']];

export function expression(cursor: Cursor): Expression {
  return cursor.nested(() => {
    let value = condition(cursor);
    while (cursor.take('if')) {
      const test = condition(cursor);
      value = { is: 'choice', test, yes: value, no: cursor.take('else') ? expression(cursor) : undefined };
    }
    return value;
  });
}

/** One item, or several that commas make a tuple. */
export function tuple(cursor: Cursor, item = expression): Expression {
  const first = item(cursor);
  if (!cursor.sees(',')) return first;
  const items = [first];
  while (cursor.take(',') && !cursor.sees(')') && cursor.peek().type !== 'close') items.push(item(cursor));
  return { is: 'tuple', items };
}

/** An expression that stops at `if`. */
export function condition(cursor: Cursor): Expression {
  let left = conjunction(cursor);
  while (cursor.take('or')) left = { is: 'or', left, right: conjunction(cursor) };
  return left;
}

function conjunction(cursor: Cursor): Expression {
  let left = comparison(cursor);
  while (cursor.take('and')) left = { is: 'and', left, right: comparison(cursor) };
  return left;
}

function comparison(cursor: Cursor): Expression {
  if (cursor.take('not')) return { is: 'not', of: cursor.nested(() => comparison(cursor)) };
  const first = arithmetic(cursor, 0);
  const rest: [string, Expression][] = [];
  for (;;) {
    const operator = cursor.take('==', '!=', '<', '<=', '>', '>=', 'in', 'not');
    if (!operator) return rest.length ? { is: 'comparison', first, rest } : first;
    if (operator === 'not') cursor.expect('in');
    rest.push([operator === 'not' ? 'not in' : operator, arithmetic(cursor, 0)]);
  }
}

function arithmetic(cursor: Cursor, level: number): Expression {
  const operators = ARITHMETIC[level];
  if (!operators) return filtered(cursor, signed(cursor));
  let left = arithmetic(cursor, level + 1);
  while (cursor.sees(...operators)) {
    left = { is: 'arithmetic', operator: cursor.next().text, left, right: arithmetic(cursor, level + 1) };
  }
  return left;
}

function signed(cursor: Cursor): Expression {
  const operator = cursor.take('-', '+');
  if (!operator) return accessed(cursor, primary(cursor));
  return { is: 'sign', negative: operator === '-', of: cursor.nested(() => signed(cursor)) };
}

function primary(cursor: Cursor): Expression {
  const { type } = cursor.peek();
  if (type === 'number') return { is: 'literal', value: numberLiteral(cursor.next().text) };
  if (type === 'name') {
    const name = cursor.name();
    const value = CONSTANTS.get(name);
    return value === undefined ? { is: 'name', name } : { is: 'literal', value };
  }
  if (type === 'string') {
    let value = '';
    while (cursor.peek().type === 'string') value += stringLiteral(cursor.next().text);
    return { is: 'literal', value };
  }
  if (cursor.take('[')) return { is: 'list', items: cursor.separated(']', () => expression(cursor)) };
  if (cursor.take('{')) return { is: 'dict', entries: cursor.separated('}', () => entry(cursor)) };
  if (!cursor.take('(')) cursor.unexpected('a value');
  const inner: Expression = cursor.sees(')') ? { is: 'tuple', items: [] } : tuple(cursor);
  cursor.expect(')');
  return inner;
}

function entry(cursor: Cursor): [Expression, Expression] {
  const key = expression(cursor);
  cursor.expect(':');
  return [key, expression(cursor)];
}

function accessed(cursor: Cursor, start: Expression): Expression {
  for (let of = start; ; ) {
    if (cursor.sees('(')) of = { is: 'call', callee: of, args: callArguments(cursor) };
    else if (cursor.take('[')) of = subscript(cursor, of);
    else if (!cursor.take('.')) return of;
    else if (cursor.peek().type === 'number') of = { is: 'item', of, key: primary(cursor) };
    else of = { is: 'attribute', of, name: cursor.name() };
  }
}

function subscript(cursor: Cursor, of: Expression): Expression {
  const bounds: (Expression | undefined)[] = [];
  do bounds.push(cursor.sees(':', ']') ? undefined : expression(cursor));
  while (bounds.length < 3 && cursor.take(':'));
  const key = bounds.length === 1 ? (bounds[0] ?? cursor.unexpected('a key')) : undefined;
  cursor.expect(']');
  return key ? { is: 'item', of, key } : { is: 'slice', of, bounds };
}

function callArguments(cursor: Cursor): Arguments {
  const args: Arguments = { positional: [], named: [] };
  if (!cursor.take('(')) return args;
  cursor.separated(')', () => {
    if (cursor.peek(1).text !== '=') return args.positional.push(expression(cursor));
    const name = cursor.name();
    cursor.expect('=');
    return args.named.push([name, expression(cursor)]);
  });
  return args;
}

export function filterCall(cursor: Cursor): FilterCall {
  return { name: cursor.name(), args: callArguments(cursor) };
}

function filtered(cursor: Cursor, start: Expression): Expression {
  for (let of = start; ; ) {
    if (cursor.take('|')) of = { is: 'filter', of, ...filterCall(cursor) };
    else if (cursor.take('is')) of = test(cursor, of);
    else return of;
  }
}

function test(cursor: Cursor, of: Expression): Expression {
  const negated = cursor.take('not');
  const name = cursor.name();
  // A lone argument needs no brackets: `is divisibleby 3`.
  const bare =
    (['name', 'string', 'number'].includes(cursor.peek().type) || cursor.sees('[', '{')) &&
    !cursor.sees('and', 'or', 'if', 'else');
  const args = bare ? { positional: [accessed(cursor, primary(cursor))], named: [] } : callArguments(cursor);
  const asked: Expression = { is: 'test', of, name, args };
  return negated ? { is: 'not', of: asked } : asked;
}
