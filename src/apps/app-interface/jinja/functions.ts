import { createHash } from 'node:crypto';
import { parseJson } from '../../../manifest/json.js';
import { TrueupError } from '../../../model/problem.js';
import { allowSize } from './budget.js';
import { type Builtin, builtin, callable, table } from './builtin.js';
import { fail } from './error.js';
import { percentFormat } from './format.js';
import { textOf } from './print.js';
import { quote } from './scalar-filters.js';
import {
  Attributes,
  asDict,
  asInteger,
  asKey,
  asString,
  type Callable,
  type Dict,
  defined,
  fromJson,
  itemsOf,
  type Named,
  typeOf,
  type Value,
} from './values.js';

const LONGEST_RANGE = 100_000;

function range(first: Value, second: Value = null, third: Value = 1n): Value[] {
  const [start, stop] = second === null ? [0, asInteger(first)] : [asInteger(first), asInteger(second)];
  const step = asInteger(third) || fail('the step of a range cannot be zero');
  const length = Math.max(0, Math.ceil((stop - start) / step));
  if (length > LONGEST_RANGE) fail(`a range may hold at most ${LONGEST_RANGE} numbers`);
  return Array.from({ length }, (_, i) => BigInt(start + i * step));
}

function dict([from = []]: Value[], named: Named): Dict {
  const pairs = from instanceof Map ? [...from] : itemsOf(from).map(itemsOf);
  return new Map([...pairs.map(([key = null, value = null]) => [asKey(key), value] as const), ...named]);
}

function flatten(nested: Value, prefix: Value = '', separator: Value = '.'): Dict {
  const flat: Dict = new Map();
  let size = 0;
  const walk = (level: Dict, parent: string): void => {
    for (const [key, value] of level) {
      const name = parent ? parent + asString(separator) + textOf(key) : textOf(key);
      size += name.length;
      allowSize(size);
      if (value instanceof Map) walk(value, name);
      else if (value !== null) flat.set(name, textOf(value));
    }
  };
  walk(asDict(nested), asString(prefix));
  return flat;
}

function urlescape(text: Value, safe: Value = '/'): string {
  return quote(asString(text), asString(safe));
}

function urlunescape(text: Value): string {
  return asString(text).replace(/(%[\da-f]{2})+/gi, (run) => Buffer.from(run.replaceAll('%', ''), 'hex').toString());
}

/** As in qontract-reconcile, an item may be a tuple, but not a list or a dict: the order within those would count. */
function hashList(list: Value): string {
  const items = itemsOf(list);
  const nested = items
    .map(defined)
    .find((item) => item instanceof Map || (Array.isArray(item) && !Object.isFrozen(item)));
  if (nested) fail(`hash_list() takes a flat list, but an item is ${typeOf(nested)}`);
  return createHash('sha256')
    .update(`a${items.map(textOf).sort().join('')}`)
    .digest('hex');
}

function needs(name: string, service: string): Callable {
  return () => fail(`${name}() is not supported: it needs ${service}`);
}

export const FUNCTIONS = table<Callable>({
  range: callable('start stop? step?', range),
  dict,
  namespace: (positional, named) => new Attributes(dict(positional, named)),
  flatten_dict: callable('d parent_key? sep?', flatten),
  urlescape: callable('u s?', urlescape),
  urlunescape: callable('u', urlunescape),
  hash_list: callable('input', hashList),
  github: needs('github', 'GitHub'),
  query: needs('query', 'a GraphQL server'),
  url: needs('url', 'the network'),
  s3: needs('s3', 'S3'),
  s3_ls: needs('s3_ls', 'S3'),
});

/** What is parsed already passes through, since labels are a dict here and JSON text in qontract-reconcile. */
function reading(format: string, parse: (text: string) => Value): Builtin {
  return builtin('', (text) => {
    if (text instanceof Map) return new Map(text);
    const source = asString(text);
    try {
      return parse(source);
    } catch (error) {
      // The YAML reader's messages never quote the text.
      const cause = error instanceof TrueupError ? `: ${error.message.replace(/^not valid YAML: /, '')}` : '';
      return fail(`the text is not valid ${format}${cause}`);
    }
  });
}

/** The filters that qontract-reconcile adds to Jinja2's. */
export function qontractFilters(parseYaml: (text: string) => Value): Record<string, Builtin> {
  return {
    json_to_dict: reading('JSON', (text) => fromJson(parseJson(text))),
    yaml_to_dict: reading('YAML', parseYaml),
    flatten_dict: builtin('parent_key? sep?', flatten),
    urlescape: builtin('safe?', urlescape),
    urlunescape: builtin('', urlunescape),
    str_format: builtin('format', (value, format) => percentFormat(asString(format), value)),
  };
}
