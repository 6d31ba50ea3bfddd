import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readUsualYaml } from '../../src/manifest/fast-yaml.js';
import { readAnyYaml } from '../../src/manifest/general-yaml.js';
import { canonical, parseJson, serialize } from '../../src/manifest/json.js';
import { toYaml } from '../../src/manifest/print.js';
import { Reading } from '../../src/manifest/reading.js';
import { anyObject, roughYaml, SEED, styledYaml } from './arbitraries.js';
import { HEAD, load, valuesOf } from './support.js';

test('whatever the fast reader takes, the general parser reads the same, and with no warning', () => {
  let taken = 0;
  const agree = (source) => {
    const fast = readUsualYaml(source, new Reading(source, 'a.yaml').budget);
    if (fast === undefined) return;
    taken++;
    const reading = new Reading(source, 'a.yaml');
    expect(canonical(fast)).toBe(canonical(readAnyYaml(reading, { start: 0, source })));
    expect(reading.warnings).toEqual([]);
  };
  // Marker lines are cut away before either sees the text.
  const document = fc.oneof(roughYaml, styledYaml).filter((text) => !/^(---|\.\.\.)/m.test(text));
  fc.assert(fc.property(document, agree), { seed: SEED, numRuns: 2000 });
  expect(taken).toBeGreaterThan(1000);
});

test('any value survives being printed as YAML or serialized as JSON, and read again', async () => {
  const survives = async (value) => {
    const read = [
      ...(await valuesOf(toYaml(value))),
      ...(await valuesOf(serialize(value))),
      parseJson(serialize(value)),
    ];
    expect(read.map(canonical)).toEqual(Array(3).fill(canonical(value)));
  };
  await fc.assert(fc.asyncProperty(anyObject, survives), { seed: SEED, numRuns: 800 });
});

test('any bytes give resources or an error that names the file, never a crash', async () => {
  const field = fc.constantFrom('apiVersion', 'kind', 'metadata', 'items', 'name', 'labels', 'sops');
  const part = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom('v1', 'List', '', 1, null),
      tie('object'),
      fc.array(tie('value'), { maxLength: 2 }),
    ),
    object: fc.dictionary(field, tie('value'), { maxKeys: 5 }),
  })).object;
  const input = fc.oneof(
    fc.uint8Array().map((bytes) => Buffer.from(bytes)),
    roughYaml,
    roughYaml.map((yaml) => HEAD + yaml),
    part.map((value) => JSON.stringify(value)),
    fc.tuple(fc.json(), fc.nat(40)).map(([json, cut]) => json.slice(0, cut)),
  );
  const holds = async (content) => {
    const { resources, errors } = await load(content);
    for (const { code, source } of errors) expect(`${code} ${source}`).toMatch(/^(?!internal)\S+ a\.yaml(:\d+)?$/);
    for (const { resource } of resources) expect(resource.metadata.name).toBeTypeOf('string');
  };
  await fc.assert(fc.asyncProperty(input, holds), { seed: SEED, numRuns: 2000 });
});

test('no error or warning quotes a value', async () => {
  const mark = fc.constantFrom(...'*&!|>%@`"\'\\[]{},?\t', '!!int ', '!!binary ', '"\\x', '- ', '\x01', '\n', '');
  const value = fc.tuple(mark, mark, mark, mark).map(([a, b, c, d]) => `${a}${b}hunter2${c}hunter2${d}`);
  const frame = fc.constantFrom(`${HEAD}data:\n  password: @\n`, '{"data": {"password": @}}', '{"data": {"a": "@"}}');
  const holds = async (text, secret) => {
    const { errors, warnings } = await load(text.replace('@', () => secret));
    expect(JSON.stringify([errors, warnings])).not.toContain('hunter');
  };
  await fc.assert(fc.asyncProperty(frame, value, holds), { seed: SEED, numRuns: 1500 });
});
