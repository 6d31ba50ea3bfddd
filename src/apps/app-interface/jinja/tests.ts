import { type Builtin, builtin, table } from './builtin.js';
import { calculate, compare } from './operators.js';
import { textOf } from './print.js';
import { isNumber, same, Undefined, type Value } from './values.js';

function is(check: (value: Value) => boolean): Builtin {
  return builtin('', check);
}

function comparing(operator: string, ...names: string[]): Record<string, Builtin> {
  const test = builtin('other', (value, other) => compare(operator, value, other));
  return Object.fromEntries([operator, ...names].map((name) => [name, test]));
}

function leaves(value: Value, divisor: Value, remainder: bigint): boolean {
  return same(calculate('%', value, divisor), remainder);
}

const isCollection = is((value) => typeof value === 'string' || Array.isArray(value) || value instanceof Map);

/** What can follow `is`. */
export const TESTS = table<Builtin>({
  defined: is((value) => !(value instanceof Undefined)),
  undefined: is((value) => value instanceof Undefined),
  none: is((value) => value === null),
  true: is((value) => value === true),
  false: is((value) => value === false),
  boolean: is((value) => typeof value === 'boolean'),
  integer: is((value) => typeof value === 'bigint'),
  float: is((value) => typeof value === 'number'),
  number: is(isNumber),
  string: is((value) => typeof value === 'string'),
  mapping: is((value) => value instanceof Map),
  callable: is((value) => typeof value === 'function'),
  iterable: isCollection,
  sequence: isCollection,
  lower: is((value) => /\p{Ll}/u.test(textOf(value)) && !/\p{Lu}/u.test(textOf(value))),
  upper: is((value) => /\p{Lu}/u.test(textOf(value)) && !/\p{Ll}/u.test(textOf(value))),
  even: is((value) => leaves(value, 2n, 0n)),
  odd: is((value) => leaves(value, 2n, 1n)),
  divisibleby: builtin('num', (value, divisor) => leaves(value, divisor, 0n)),
  sameas: builtin('other', (value, other) => value === other),
  ...comparing('in'),
  ...comparing('==', 'eq', 'equalto'),
  ...comparing('!=', 'ne'),
  ...comparing('<', 'lt', 'lessthan'),
  ...comparing('<=', 'le'),
  ...comparing('>', 'gt', 'greaterthan'),
  ...comparing('>=', 'ge'),
});
