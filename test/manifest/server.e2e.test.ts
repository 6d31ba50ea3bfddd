import fc from 'fast-check';
import { expect, test } from 'vitest';
import { canonical, parseJson, serialize } from '../../src/manifest/json.js';
import { toYaml } from '../../src/manifest/print.js';
import { configMap, crd, createSite, unique, widget, writes } from '../support/index.js';
import { anyObject, SEED } from './arbitraries.js';
import rows from './dialect.json';

/** Syncs one Widget for each file, and gives what the server stored under `spec.v`, with its int64 intact. */
async function stored(makers: ((head: object) => string)[]) {
  const group = `${unique('bytes')}.example.com`;
  const site = await createSite();
  await site.cluster.apply(crd(group));
  site.commit(Object.fromEntries(makers.map((make, i) => [`app/${i}.yaml`, make(widget(group, `w${i}`))])));
  await site.report();
  expect((await site.report(['--dry-run', 'sync', '--deep'])).actions, 'what is left after a sync').toEqual([]);
  const { text } = await site.cluster.request('GET', await site.cluster.path(`Widget.${group}`, '', site.namespace));
  const byName = new Map(parseJson(text).items.map((item) => [item.metadata.name, item.spec.v]));
  return makers.map((_, i) => canonical(byName.get(`w${i}`)));
}

// Inside a list the server keeps a value whole, nulls included.
const asYaml = (value) => (head) => toYaml({ ...head, spec: { v: [value] } });
const asJson = (value) => (head) => serialize({ ...head, spec: { v: [value] } });

test('generated values, and those of the dialect, reach the server unchanged from YAML and from JSON', async () => {
  const generated = Array.from({ length: 10 }, (_, i) => fc.sample(anyObject, { seed: SEED + i, numRuns: 40 }));
  const values = [...generated, rows.map(([, json]) => parseJson(json)), { ['k'.repeat(3000)]: 2n ** 63n - 1n }];
  const expected = values.map((value) => canonical([value]));
  expect(await stored([...values.map(asYaml), ...values.map(asJson)])).toEqual([...expected, ...expected]);
});

test('every Unicode scalar reaches the server unchanged', async () => {
  const planes = Array.from({ length: 17 }, (_, plane) => {
    const codes = Array.from({ length: 0x10000 }, (_, i) => plane * 0x10000 + i);
    return codes.flatMap((code) => (code >= 0xd800 && code <= 0xdfff ? [] : [String.fromCodePoint(code)])).join('');
  });
  const results = await stored(planes.map(asYaml));
  expect(results.map((text, plane) => text === canonical([planes[plane]]))).toEqual(Array(17).fill(true));
});

test('a broken manifest or config gets its file and line, no stack trace, and changes nothing', async () => {
  const site = await createSite({ files: { 'app/good.yaml': configMap('good'), 'app/bad.yaml': 'a: 1\n\tb: 2\n' } });
  const manifest = await site.run(['sync']);
  site.configure({ apps: { shop: { prnue: false } } });
  const config = await site.run(['sync']);
  expect([manifest.status, config.status]).toEqual([1, 2]);
  expect(manifest.said).toContain('app/bad.yaml:2: not valid YAML');
  expect(config.said).toMatch(/config\.toml:\d+: apps\.shop\.prnue is not a known key/);
  expect(site.said).not.toMatch(/^\s+at /m);
  expect(writes(site.events())).toEqual([]);
});
