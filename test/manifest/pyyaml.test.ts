import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { KUBECTL } from '../../src/manifest/dialect.js';
import { canonical, parseJson } from '../../src/manifest/json.js';
import { parseDocuments } from '../../src/manifest/parse.js';
import { PYYAML } from '../../src/manifest/pyyaml.js';

/** Each text as JSON, or null where Python fails. The bundler uses the C loader, and qontract-reconcile the other. */
const ORACLE = `
import json, sys, yaml
def read(text, loader):
    try: return json.dumps(yaml.load(text, loader), allow_nan=False)
    except Exception: return None
texts = json.load(sys.stdin)
json.dump([[read(text, loader) for text in texts] for loader in (yaml.SafeLoader, yaml.CSafeLoader)], sys.stdout)
`;

async function ours(text: string, dialect = PYYAML) {
  return (await parseDocuments(text, 'a.yaml', undefined, dialect)).documents[0].value;
}

/** The texts that Python reads and we read otherwise, those that we refuse, and how many agree. */
async function compare(texts: string[], dialect = PYYAML) {
  const python = join(process.env.TRUEUP_TEST_JINJA2, 'python3');
  const input = JSON.stringify(texts);
  const [pure, c] = JSON.parse(execFileSync(python, ['-c', ORACLE], { input, encoding: 'utf8', maxBuffer: 2 ** 26 }));
  const result = { different: [], refused: [], same: 0 };
  for (const [i, text] of texts.entries()) {
    const theirs = [pure[i], c[i]].filter((json) => json !== null).map((json) => canonical(parseJson(json)));
    if (theirs.length === 0) continue;
    const mine = await ours(text, dialect).then(canonical, () => undefined);
    if (mine === undefined) result.refused.push(text);
    else if (theirs.every((json) => json === mine)) result.same++;
    else result.different.push({ text, mine, theirs });
  }
  return result;
}

const WORDS = 'y Y n N yes No ON off oN true FALSE tRue null Null nULL ~ 089 1e3 0o17 1234e56 1:30 -.5 1. 0x_ 0_ .inf';
const PIECES = [...'0001125789__..::-+eE', 'e+', 'e-', '0x', '0X', '0b', '0o', 'f', '30', '59', '60', '.0'];
const scalar = fc
  .array(fc.constantFrom(...PIECES), { minLength: 1, maxLength: 5 })
  .map((pieces) => pieces.join(''))
  // These are punctuation, and no scalars.
  .filter((text) => !/^:|:$|^-$/.test(text));
const SCALARS = [...new Set([...WORDS.split(' '), ...fc.sample(scalar, { numRuns: 3000, seed: 22 })])];

test('unquoted values mean what they mean to PyYAML, in the fast reader and in the general one', async () => {
  const { same, ...rest } = await compare(SCALARS.flatMap((text) => [`a: ${text}\nb: [${text}]`, `a: &x ${text}`]));
  expect(rest).toEqual({ different: [], refused: [] });
  expect(same).toBeGreaterThan(3000);
});

test('unquoted keys are named as Python names them in JSON', async () => {
  const { same, ...rest } = await compare([...SCALARS, '1.0e+20', '1.5e-7', '-0.0'].map((text) => `${text}: 1`));
  expect(rest).toEqual({ different: [], refused: [] });
  expect(same).toBeGreaterThan(1500);
});

test('a tagged scalar means what it means to PyYAML, and is never refused where kubectl agrees with PyYAML', async () => {
  const tagged = ['!!int', '!!float', '!!bool', '!!null', '!!str', '!'].flatMap((tag) =>
    SCALARS.slice(0, 700).flatMap((text) => [`a: ${tag} ${text}`, `a: ${tag} '${text}'`, `${tag} ${text}: a`]),
  );
  const { different, refused, same } = await compare(tagged);
  expect(different).toEqual([]);
  expect(same).toBeGreaterThan(4000);
  const byKubectl = await compare(refused, KUBECTL);
  const disputed = new Set([...byKubectl.refused, ...byKubectl.different.map(({ text }) => text)]);
  expect(refused.filter((text) => !disputed.has(text))).toEqual([]);
});

test('merges, tags, long numbers and JSON mean what they mean to PyYAML', async () => {
  const texts = [
    'a: &a {p: 1, q: 1}\nb: {p: 2, <<: *a}\nc: {<<: *a, p: 2}',
    'a: &a {p: 1}\nb: &b {p: 2, q: 2}\nc: {q: 3, <<: [*a, *b]}\nd: {<<: *a, <<: *b}',
    'a: [!!str 1:30, !!int "1:30", !!bool "on", !!null "", !!float 1.5, !!float 010, !!float 1e3, ! "1", !!map {}, !!seq []]',
    'a: [9223372036854775807, -0x8000_0000_0000_0000, 190:20:30.15, 1:2:3:4:5.1, 1.5e+300]',
    '{"a": [1e3, 1.0e3, 1.0e+3, 1E-2, 1.5, -0, "y"]}',
  ];
  expect(await compare(texts)).toEqual({ different: [], refused: [], same: texts.length });
});

test.each([
  ['b: 9223372036854775808', /64 bits/],
  ['b: .inf', /finite/],
  ['b: 1.0e+999', /finite/],
  ['b: 0x_', /in quotes/],
  ['.inf: 1', /put the key in quotes/],
  ['b: !Ref c', /tag is not supported/],
  ['b: !!float 0x10', /not of the type/],
  ['b: !!set {c}', /tag is not supported/],
  ['b: !!omap [c: d]', /tag is not supported/],
])('%s is refused with its line', async (line, message) => {
  await expect(ours(`a: 1\n${line}`)).rejects.toMatchObject({
    message: expect.stringMatching(message),
    source: 'a.yaml:2',
  });
});

test('what Python cannot write as JSON, and can only be text, stays text', async () => {
  expect(await ours('[2030-01-31, 2030-01-31T10:00:00Z, =]')).toEqual(['2030-01-31', '2030-01-31T10:00:00Z', '=']);
  expect(await ours('[!!timestamp 2030-01-31, !!binary aGk=]')).toEqual(['2030-01-31', 'hi']);
});
