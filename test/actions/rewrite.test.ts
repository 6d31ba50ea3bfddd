import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { parseFile, rewrite } from '../../src/actions/yaml/rewrite.js';

async function edited(text, change, index = 0) {
  const file = await parseFile('web.yaml', Buffer.from(text));
  const value = JSON.parse(JSON.stringify(file.documents[index].value));
  change(value);
  const { bytes } = await rewrite(file, index, value);
  return typeof text === 'string' ? bytes.toString() : bytes;
}

const set = (key, value) => (document) => Object.assign(document, { [key]: value });
const drop = (key) => (document) => delete document[key];
const push = (document) => document.env.push({ name: 'B', value: 'yes' });

describe('only the lines concerned change', () => {
  test.each([
    ['a plain scalar, with its comment', 'a:   old  # why\nb: 1\n', set('a', 'new'), 'a:   new  # why\nb: 1\n'],
    ['single quotes', "a: 'old'\n", set('a', "it's"), "a: 'it''s'\n"],
    ['double quotes', 'a: "old"\n', set('a', 'new'), 'a: "new"\n'],
    ['a word that would be a boolean', 'a: old\n', set('a', 'y'), 'a: "y"\n'],
    ['digits that would be a number', 'a: old\n', set('a', '0644'), 'a: "0644"\n'],
    ['a line break', "a: 'old'\n", set('a', '1\n2'), 'a: "1\\n2"\n'],
    ['a block scalar', 'a: | # why\n  old\n\nb: 1\n', set('a', 'new'), 'a: new # why\n\nb: 1\n'],
    ['a key with no value', 'a: # why\nb: 1\n', set('a', 'new'), 'a: new # why\nb: 1\n'],
    ['a file with no last newline', 'a: 1', set('b', 2), 'a: 1\nb: 2'],
    [
      'a list level with its key',
      'env:\n- name: A # a\n# end\nz: 1\n',
      push,
      'env:\n- name: A # a\n- name: B\n  value: "yes"\n# end\nz: 1\n',
    ],
    ['CRLF', 'env:\r\n  - name: A\r\n', push, 'env:\r\n  - name: A\r\n  - name: B\r\n    value: "yes"\r\n'],
    [
      'an empty list',
      'env: [] # none\nz:\n    - 1\n',
      push,
      'env: # none\n    - name: B\n      value: "yes"\nz:\n    - 1\n',
    ],
    ['a flow list', 'env: [{name: A}] # a\n', push, 'env: [{name: A}, {name: B, value: "yes"}] # a\n'],
    [
      'a flow list with comments',
      'env: [\n  {name: A} # a\n ]\n',
      push,
      'env: [\n  {name: A}, # a\n  {name: B, value: "yes"}\n ]\n',
    ],
    ['a removed item', 'l:\n- name: A\n  v: 1 # a\n# of B\n- name: B\n', (d) => d.l.shift(), 'l:\n# of B\n- name: B\n'],
    ['a removed key that has the dash', 'l:\n- env: [1]\n  name: A\n', (d) => delete d.l[0].env, 'l:\n- name: A\n'],
    ['a removed block', 'a: 1\r\nenv:\r\n- x\r\n\r\nb: 1\r\n', drop('env'), 'a: 1\r\n\r\nb: 1\r\n'],
    [
      'a key that a merge gave',
      'x: &x {a: 1}\nm:\n  <<: *x\n',
      (d) => set('a', 2)(d.m),
      'x: &x {a: 1}\nm:\n  <<: *x\n  a: 2\n',
    ],
    ['an alias of a scalar', 'a: &x old\nb: *x\n', set('b', 'new'), 'a: &x old\nb: new\n'],
    [
      'an anchor whose every use changes alike',
      'a: &x\n- 1\nb: *x\n',
      (d) => [d.a.push(2), d.b.push(2)],
      'a: &x\n- 1\n- 2\nb: *x\n',
    ],
    ['JSON on one line', '{"env":[{"name":"A"}]}', push, '{"env":[{"name":"A"}, {"name": "B", "value": "yes"}]}'],
  ])('%s', async (_name, text, change, expected) => {
    expect(await edited(text, change)).toBe(expected);
  });

  test('other documents, empty ones and their markers', async () => {
    const around = (middle) => `# top\n---\na:   1\n---\n# nothing\n--- # two\n${middle}...\n---\na: 0x10\n`;
    expect(await edited(around('a: 2\n'), set('b', 3), 1)).toBe(around('a: 2\nb: 3\n'));
  });

  test.each([2, 4, '\t'])('JSON indented by %j stays as a formatter would leave it', async (indent) => {
    const print = (value) => `${JSON.stringify(value, null, indent)}\n`;
    const change = (document) => [push(document), set('more', [{ a: [] }])(document), drop('gone')(document)];
    const value = { gone: 1, env: [{ name: 'A' }] };
    const text = print(value);
    change(value);
    expect(await edited(text, change)).toBe(print(value));
  });

  test.each([
    ['UTF-8 with a mark', (text) => Buffer.from(`\ufeff${text}`)],
    ['UTF-16LE', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
    ['UTF-16BE with no mark', (text) => Buffer.from(text, 'utf16le').swap16()],
  ])('%s', async (_name, encode) => {
    expect(await edited(encode('a: é\r\nb: 1\r\n'), set('b', '🚀'))).toEqual(encode('a: é\r\nb: 🚀\r\n'));
  });
});

test.each(['a', 'b'])('a change to %s alone is refused when an anchor ties a to b', async (key) => {
  await expect(edited('a: &x\n- 1\nb: *x\n', (document) => document[key].push(2))).rejects.toMatchObject({
    message: expect.stringContaining('anchor'),
    source: 'web.yaml:1',
  });
});

test('any document can be turned into any other, in every layout', async () => {
  const key = fc.constantFrom('name', 'env', 'a', 'b');
  const scalar = fc.oneof(fc.constantFrom('x', 'z', '', 'a: b', '[#', 'two\nlines\n', null, true), fc.integer());
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      scalar,
      fc.array(tie('value'), { maxLength: 3 }),
      fc.dictionary(key, tie('value')),
    ),
  }));
  const layout = fc.constantFrom(
    (document) => stringify(document),
    (document) => stringify(document, { indent: 4, indentSeq: false }).replaceAll('\n', '\r\n'),
    (document) => stringify(document, { collectionStyle: 'flow' }),
    (document) => JSON.stringify(document, null, 2),
  );
  const property = fc.asyncProperty(
    value,
    value,
    fc.string({ unit: 'binary' }),
    layout,
    async (from, to, text, print) => {
      const wanted = { kind: text, spec: to };
      const file = await rewrite(await parseFile('f', Buffer.from(print({ kind: 'K', spec: from }))), 0, wanted);
      expect(file.documents.map((document) => document.value)).toEqual([wanted]);
    },
  );
  await fc.assert(property, { seed: 6, numRuns: 500 });
});
