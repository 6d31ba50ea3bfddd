import { expect, test } from 'vitest';
import { asApplyBody, digest, parseJson, serialize } from '../../src/manifest/json.js';
import { toYaml, toYamlLines } from '../../src/manifest/print.js';
import { valuesOf } from './support.js';

test('a body escapes what YAML would damage, and leaves astral characters raw', () => {
  const body = serialize({ a: '\x7f\x85\u2028\ufeff\uffff/😀', gone: undefined, big: 2n ** 63n - 1n });
  expect(body).toBe('{"a":"\\u007f\\u0085\\u2028\\ufeff\\uffff/😀","big":9223372036854775807}');
});

test('an apply body marks a long key, and not a long value', () => {
  const long = '":'.repeat(600);
  const quoted = JSON.stringify(long);
  expect(asApplyBody(serialize({ a: long, [long]: 1 }))).toBe(`{"a":${quoted},? ${quoted}:1}`);
});

test('parsed JSON has a bigint only for an int64 that a double would round', () => {
  const text =
    '[9007199254740991, -9007199254740993,1e21,0.12345678901234567,"a:9007199254740993,",18446744073709551616]';
  expect(parseJson(text)).toEqual([
    2 ** 53 - 1,
    -(2n ** 53n) - 1n,
    1e21,
    0.12345678901234566,
    'a:9007199254740993,',
    2 ** 64,
  ]);
  expect(() => parseJson('{"password": hunter2}')).toThrow(/^not valid JSON$/);
});

test('a digest follows the value and the key, and not the order of members', () => {
  expect(digest({})).toBe('44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a');
  expect(digest({ a: 1, b: [{ c: 1, d: 2 }] })).toBe(digest({ b: [{ d: 2, c: 1 }], a: 1, e: undefined }));
  const all = [digest(1), digest('1'), digest(1, Buffer.from('a')), digest(1, Buffer.from('b'))];
  expect(new Set(all).size).toBe(4);
});

test('printed YAML has the header first, sorted keys, blocks for text, and quotes only where they are needed', () => {
  const spec = {
    text: 'a\n  b\n',
    list: [{ b: 'on', a: '1.10' }, ['x'], {}],
    at: '12:30',
    colour: '\x1b[0m',
    cpu: '5m',
  };
  expect(toYaml({ spec, data: null, metadata: { name: 'web' }, kind: 'K', apiVersion: 'v1' })).toBe(`apiVersion: v1
kind: K
metadata:
  name: web
data: null
spec:
  at: "12:30"
  colour: "\\u001b[0m"
  cpu: 5m
  list:
    - a: "1.10"
      b: "on"
    - - x
    - {}
  text: |
    a
      b
`);
});

test('a very long key is printed so that it reads back', async () => {
  const value = { list: [{ ['k'.repeat(2000)]: { a: 1 }, ['l'.repeat(2000)]: ' a\nb' }] };
  expect(await valuesOf(toYaml(value))).toEqual([value]);
});

test('each printed line knows its path', () => {
  expect(toYamlLines({ a: [{ b: 'x\ny' }] })).toEqual([
    { text: 'a:', path: ['a'] },
    { text: '  - b: |-', path: ['a', 0, 'b'] },
    { text: '      x', path: ['a', 0, 'b'] },
    { text: '      y', path: ['a', 0, 'b'] },
  ]);
});
