import { readFileSync } from 'node:fs';
import { Ajv } from 'ajv';
import { parse } from 'smol-toml';
import { expect, test } from 'vitest';
import * as z from 'zod/mini';
import { configSchema } from '../../src/config/schema.js';
import { ROOT } from '../support/process.js';
import { load } from './support.js';

// Draft 7 is the newest that TOML editors read.
const schema = { title: "trueup's config.toml", ...z.toJSONSchema(configSchema, { io: 'input', target: 'draft-7' }) };
const example = readFileSync(`${ROOT}config.toml.example`, 'utf8');
const everySetting = example.replace(/^#(?=[[a-z])/gm, '');

/** Each key with the dotted name of its table; `NAME` stands for a name of the user's. */
function keysOf(node, table = '') {
  if (node.items) return keysOf(node.items, table);
  if (node.anyOf) return node.anyOf.flatMap((form) => keysOf(form, table));
  const named = typeof node.additionalProperties === 'object' ? keysOf(node.additionalProperties, `${table}.NAME`) : [];
  const own = Object.entries<object>(node.properties ?? {}).flatMap(([key, value]) => [
    { table, key, ...value },
    ...keysOf(value, table ? `${table}.${key}` : key),
  ]);
  return [...own, ...named];
}

test('the JSON Schema in config/ is what the code generates (`npx vitest run test/config -u` writes it)', async () => {
  await expect(`${JSON.stringify(schema, null, 2)}\n`).toMatchFileSnapshot(`${ROOT}config/config.schema.json`);
});

test('the JSON Schema takes the example, and refuses an unknown key or a wrong type', () => {
  const valid = new Ajv({ validateFormats: false }).compile(schema);
  expect(valid(parse(everySetting)), JSON.stringify(valid.errors)).toBe(true);
  expect(valid(parse('[apps.shop]\nprnue = true'))).toBe(false);
  expect(valid(parse('[apps.shop]\nprune = "yes"'))).toBe(false);
});

test('every key has a description for editors to show', () => {
  expect(keysOf(schema).filter(({ description }) => !description)).toEqual([]);
});

test('the example loads as it stands', async () => {
  const { settings } = await load(example);
  expect(settings.apps).toMatchObject([{ name: 'shop', path: 'apps/shop', stages: [['prod']] }]);
});

test('the example loads with every setting in it switched on', async () => {
  const { settings } = await load(everySetting);
  expect(settings.apps.map(({ name }) => name)).toEqual(['shop', 'search']);
  expect(settings.appSets).toHaveLength(1);
  expect(settings.daemon.freezes).toHaveLength(1);
});

test('the reference lists every key under its table with its default, and no other', () => {
  const page = readFileSync(`${ROOT}docs/configuration.md`, 'utf8');
  const rows = page.split(/^#+ /m).flatMap((section) => {
    const [heading] = section.split('\n');
    const tables = heading === 'Top level' ? [''] : [...heading.matchAll(/`\[+(.*?)\]+`/g)].map(([, name]) => name);
    const cells = [...section.matchAll(/^\| `(\w+)` \|(.*?)\|/gm)];
    return tables.flatMap((table) => cells.map(([, key, shown]) => [`${table} ${key}`, shown.trim()] as const));
  });
  const listed = new Map(rows);
  // A set takes every app key.
  const nameOf = ({ table, key }) =>
    `${listed.has(`${table} ${key}`) ? table : table.replace('app_sets', 'apps')} ${key}`;
  const keys = keysOf(schema).map((key) => ({ ...key, table: key.table.replace('app_interface.', 'apps.NAME.') }));
  expect([...listed.keys()].sort()).toEqual([...new Set(keys.map(nameOf))].sort());
  for (const key of keys.filter((entry) => entry.default !== undefined && entry.type !== 'object')) {
    expect(listed.get(nameOf(key)), nameOf(key)).toBe(`\`${JSON.stringify(key.default).replaceAll('","', '", "')}\``);
  }
});
