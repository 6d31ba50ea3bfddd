import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { canonical, parseJson } from '../../src/manifest/json.js';
import { toYaml } from '../../src/manifest/print.js';
import { mustRun } from '../support/process.js';
import { anyObject, SEED, styledYaml } from './arbitraries.js';
import rows from './dialect.json';
import { valuesOf } from './support.js';

// A row pairs a YAML text with kubectl's reading of it.
describe.each(rows)('%j', (yaml, json) => {
  test(`means ${json}`, async () => {
    expect((await valuesOf(yaml)).map(canonical)).toEqual([canonical(parseJson(json))]);
  });

  test('means the same to the general parser', async () => {
    const anchored = await valuesOf(yaml.replace('v:', '&unused v:'));
    expect(anchored.map(canonical)).toEqual([canonical(parseJson(json))]);
  });
});

test('an anchor may be used many times, and each use is a copy', async () => {
  const [{ v }] = await valuesOf(`v: [&a {b: 1}${', *a'.repeat(5000)}]`);
  expect(v).toEqual(Array(5001).fill({ b: 1 }));
  expect(new Set(v).size).toBe(5001);
});

const HEAD = 'apiVersion: example.com/v1\nkind: Row\nmetadata: {name: row}\nv:';

/** What the real kubectl makes of each text, which sets the key `v`. */
async function askKubectl(texts: string[]) {
  const input = texts.map((text) => `${text.replace('v:', HEAD).replace(/(?<!\n)$/, '\n')}---\n`).join('');
  const json = await mustRun('kubectl', ['label', '--local', '-f-', '-ojson', 'a=b'], { input });
  return json.split(/(?<=^\})\n(?=\{)/m).map((text) => {
    const { apiVersion, kind, metadata, ...rest } = parseJson(text);
    return canonical(rest);
  });
}

describe('the real kubectl', () => {
  test('agrees with every row', async () => {
    expect(await askKubectl(rows.map(([yaml]) => yaml))).toEqual(rows.map(([, json]) => canonical(parseJson(json))));
  });

  test('reads what we print as the value that we printed', async () => {
    const values = fc.sample(anyObject, { seed: SEED, numRuns: 400 }).map((v) => ({ v }));
    expect(await askKubectl(values.map(toYaml))).toEqual(values.map(canonical));
  });

  test('reads YAML in many styles as we do', async () => {
    // It refuses a few of these (tabs, question marks, merges), and one refusal would end its run.
    const taken = styledYaml.filter((yaml) => yaml.startsWith('v:') && !/[\t?\xa0]|\.inf|<</.test(yaml));
    const ours = new Map<string, string>();
    const texts = new Set(fc.sample(taken, { seed: SEED, numRuns: 400 }));
    for (const text of texts) {
      // The writer itself now and then makes YAML that is not valid.
      const [value] = await valuesOf(text).catch(() => []);
      if (value) ours.set(text, canonical(value));
    }
    expect(ours.size).toBeGreaterThan(texts.size * 0.95);
    expect([...ours.values()]).toEqual(await askKubectl([...ours.keys()]));
  });
});
