import { spawnSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { ScratchFolders } from '../../src/programs/scratch.js';
import { openEncrypted } from '../../src/secrets/sops/open.js';
import { ageKey } from '../render/project.js';
import { tempDir, writeFiles } from '../support/index.js';

const RUNS = Number(process.env.TRUEUP_TEST_RUNS ?? 12);
const SEED = Number(process.env.TRUEUP_TEST_SEED ?? 15);
const { identity, recipient } = await ageKey();

const WORDS = [
  '',
  ' ',
  'a',
  'b c',
  'yes',
  'No',
  'null',
  '~',
  '010',
  '1_0',
  '1e3',
  '0x1F',
  '1:20',
  '2024-01-02',
  '<<',
  '=',
];
const SIGNS = [
  ': ',
  ' #',
  ';',
  '`',
  '"',
  "'",
  '\\',
  '\\n',
  '- ',
  '[x]',
  '{',
  '*',
  '&',
  '%',
  'é😀',
  '\u00a0',
  '\t',
  '\r',
];
const line = fc.array(fc.constantFrom(...WORDS, ...SIGNS), { maxLength: 3 }).map((parts) => parts.join(''));
const text = fc.oneof(
  line,
  line,
  fc.array(line, { maxLength: 3 }).map((lines) => `a${lines.join('\n')}`),
);
const key = fc.constantFrom('a', 'b', 'data', 'n', '7', 'x_unencrypted', 'y_unencrypted', 'a.b', 'a b', 'a:b', 'é');
const comment = fc.constantFrom('cloud-config', ' rotate in May', ' a: "b" # c', ' é');
const sometimes = (arbitrary, spell) =>
  fc.option(arbitrary, { freq: 2 }).map((value) => (value === null ? '' : spell(value)));
const members = (value) =>
  fc.uniqueArray(fc.tuple(key, value), { selector: ([name]) => name, minLength: 1, maxLength: 5 });
const number = fc.constantFrom('0', '-7', '1.5', '1.0', '1e-9', '1e20', '1e22', '123456789.125', '9007199254740993');

const yamlScalar = fc.oneof(
  text.map(JSON.stringify),
  number,
  fc.constantFrom('true', 'null', '[]', '{}', '.inf', '0x1F', '1_000', '2024-01-02', '!!binary /w==', '*base'),
);
const indented = (lines) => lines.map((each) => `  ${each}`);
/** A value, as the rest of its key's line and the lines below. */
const { mapping } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    {
      weight: 3,
      arbitrary: fc
        .tuple(
          yamlScalar,
          sometimes(comment, (words) => ` #${words}`),
        )
        .map((parts) => [parts.join('')]),
    },
    { weight: 1, arbitrary: tie('mapping').map((lines) => ['', ...indented(lines)]) },
    { weight: 1, arbitrary: tie('list').map((lines) => ['', ...indented(lines)]) },
  ),
  commented: fc.tuple(
    sometimes(comment, (words) => `#${words}`),
    tie('value'),
  ),
  list: fc
    .array(tie('commented'), { minLength: 1, maxLength: 3 })
    .map((items) => items.flatMap(([above, [first, ...rest]]) => [above, `- ${first}`, ...rest])),
  mapping: fc
    .tuple(fc.constantFrom('', '', '<<: *base', '<<: [*base, {z: 1}]'), members(tie('commented')))
    .map(([merge, all]) => [
      merge,
      ...all.flatMap(([name, [above, [first, ...rest]]]) => [above, `"${name}": ${first}`, ...rest]),
    ]),
}));
const yamlFile = fc
  .array(mapping, { minLength: 1, maxLength: 2 })
  .map((documents) =>
    documents.map((lines) => ['base: &base {user: me}', ...lines.filter(Boolean), ''].join('\n')).join('---\n'),
  );

const { object: jsonFile } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    text.map(JSON.stringify),
    number,
    fc.constantFrom('true', 'null'),
    tie('object'),
    tie('list'),
  ),
  list: fc.array(tie('value'), { maxLength: 3 }).map((items) => `[${items}]`),
  object: members(tie('value')).map((all) => `{${all.map(([name, value]) => `"${name}": ${value}`)}}`),
}));

const dotenvFile = members(
  fc.tuple(
    sometimes(comment, (words) => `#${words}\n`),
    line,
  ),
).map((all) => all.map(([name, [above, value]]) => `${above}${name}=${value}\n`).join(''));

const iniComment = sometimes(comment, (words) => `;${words}\n`);
// sops joins the next line to an unencrypted value that ends in a backslash.
const iniText = text.filter((value) => !value.endsWith('\\'));
const iniKeys = members(fc.tuple(iniComment, iniComment, iniText)).map((all) =>
  all.map(([name, [first, second, value]]) => `${first}${second}\`${name}\` = """${value}"""\n`).join(''),
);
const iniFile = fc
  .tuple(sometimes(iniKeys, String), members(fc.tuple(iniComment, iniKeys)))
  .map(([top, sections]) => top + sections.map(([name, [above, keys]]) => `${above}[${name}]\n${keys}`).join(''));

const binaryFile = fc.uint8Array({ minLength: 1 }).map((bytes) => Buffer.from(bytes));

/** The same values. Quotes and the spelling of numbers may differ, and sops drops a few comments that it has decrypted. */
function meansTheSame(ours: Buffer, theirs: Buffer) {
  const comments = (bytes) => String(bytes).match(/#(cloud-config| rotate in May| é)$/gm) ?? [];
  const values = (bytes) =>
    parseAllDocuments(String(bytes).replace(/\{(\n(?: *#.*\n)+)\}/g, '{}$1'), { resolveKnownTags: false }).map(
      (each) => [each.errors, each.toJS({ mapAsMap: true })],
    );
  expect(values(ours)).toEqual(values(theirs));
  expect(comments(ours)).toEqual(expect.arrayContaining(comments(theirs)));
  expect(String(ours)).not.toContain('ENC[');
}
const exactly = (ours: Buffer, theirs: Buffer) => expect(ours.toString('latin1')).toBe(theirs.toString('latin1'));

test.each([
  ['a.yaml', yamlFile, meansTheSame],
  ['a.json', jsonFile, meansTheSame],
  ['a.env', dotenvFile, exactly],
  ['a.ini', iniFile, exactly],
  ['a.der', binaryFile, exactly],
])('a generated %s decrypts to what the real sops gives', { timeout: 600_000 }, async (name, file, expectSame) => {
  const cwd = writeFiles(tempDir(), { key: identity });
  const env = { ...process.env, SOPS_AGE_KEY: identity };
  // With a key file there is no falling back on the program.
  const request = { app: { name: 'app' }, keys: { use: 'file', file: `${cwd}/key` }, scratch: new ScratchFolders() };
  const flags = fc.constantFrom([], [], ['--mac-only-encrypted'], ['--encrypted-regex=^(a|data)$']);
  const compare = fc.asyncProperty(file, flags, async (content, chosen) => {
    const sops = (input, ...args) => {
      writeFiles(cwd, { [name]: input });
      const { status, stdout } = spawnSync('sops', [...args, name], { cwd, env });
      // It refuses some files, and cannot read back some that it wrote.
      fc.pre(status === 0);
      return stdout;
    };
    const encrypted = sops(content, '--encrypt', `--age=${recipient}`, ...chosen);
    const expected = sops(encrypted, '--decrypt');
    expectSame((await openEncrypted(encrypted, name, request)).bytes, expected);
  });
  await fc.assert(compare, { seed: SEED, numRuns: RUNS, endOnFailure: true });
});
