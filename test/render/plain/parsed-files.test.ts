import { expect, it } from 'vitest';
import { AppBudget } from '../../../src/manifest/limits.js';
import { ParsedFiles } from '../../../src/render/plain/parsed-files.js';

const manifest = (value: string) =>
  Buffer.from(`apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {value: ${value}}\n`);
const objectIn = async (files, file, value) => (await files.load(manifest(value), file, new AppBudget())).resources[0];

it('parses a file again only when its content or its path is new', async () => {
  const files = new ParsedFiles();
  const first = await objectIn(files, 'a.yaml', 'one');
  expect(await objectIn(files, 'a.yaml', 'one')).toBe(first);
  expect((await objectIn(files, 'b.yaml', 'one')).source).toBe('b.yaml');
  expect((await objectIn(files, 'a.yaml', 'two')).resource.data).toEqual({ value: 'two' });
});

it("counts a known file against its app's budget, and does not remember a refusal", async () => {
  const files = new ParsedFiles();
  const bytes = manifest('one');
  const tight = () => new AppBudget({ values: 1000, characters: bytes.length - 1 });
  expect((await files.load(bytes, 'a.yaml', tight())).errors).toMatchObject([{ code: 'limit-exceeded' }]);
  expect((await files.load(bytes, 'a.yaml', new AppBudget())).resources).toHaveLength(1);
  await expect(files.load(bytes, 'a.yaml', tight())).rejects.toMatchObject({ code: 'limit-exceeded' });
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
