import { expect, it } from 'vitest';
import { AppBudget } from '../../../src/manifest/limits.js';
import { ParsedFiles } from '../../../src/render/plain/parsed-files.js';

const manifest = (value: string) =>
  Buffer.from(`apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {value: ${value}}\n`);
async function load(files, path: string, value: string, budget = new AppBudget()) {
  const entry = { path, id: value };
  return files.recall(entry, budget) ?? files.parse(entry, manifest(value), budget);
}
const objectIn = async (files, path, value) => (await load(files, path, value)).resources[0];

it('parses a file again only when its content or its path is new', async () => {
  const files = new ParsedFiles();
  const first = await objectIn(files, 'a.yaml', 'one');
  expect(await objectIn(files, 'a.yaml', 'one')).toBe(first);
  expect((await objectIn(files, 'b.yaml', 'one')).source).toBe('b.yaml');
  expect((await objectIn(files, 'a.yaml', 'two')).resource.data).toEqual({ value: 'two' });
});

it("counts a known file against its app's budget, and does not remember a refusal", async () => {
  const files = new ParsedFiles();
  const tight = () => new AppBudget({ values: 1000, characters: manifest('one').length - 1 });
  expect((await load(files, 'a.yaml', 'one', tight())).errors).toMatchObject([{ code: 'limit-exceeded' }]);
  expect((await load(files, 'a.yaml', 'one', new AppBudget())).resources).toHaveLength(1);
  await expect(load(files, 'a.yaml', 'one', tight())).rejects.toMatchObject({ code: 'limit-exceeded' });
});

it('drops the file that was used longest ago once it is full', async () => {
  const files = new ParsedFiles(25_000);
  const long = 'x'.repeat(10_000);
  const [a, b] = [await objectIn(files, 'a.yaml', long), await objectIn(files, 'b.yaml', long)];
  await objectIn(files, 'a.yaml', long);
  await objectIn(files, 'c.yaml', long);
  expect(await objectIn(files, 'a.yaml', long)).toBe(a);
  expect(await objectIn(files, 'b.yaml', long)).not.toBe(b);
});
