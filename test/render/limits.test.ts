import { describe, expect, test } from 'vitest';
import { AppBudget, budgetOfSharedFile } from '../../src/manifest/limits.js';
import { parseDocuments } from '../../src/manifest/parse.js';
import { configMap, project } from './project.js';

/** About 400 bytes that expand to 1.2 million values, which is within the limit of one file. */
function laughs(head: string) {
  const rows = Array.from({ length: 6 }, (_, i) => `  a${i}: &a${i} [${Array(10).fill(i ? `*a${i - 1}` : '1')}]\n`);
  return `${head}\nspec:\n${rows.join('')}`;
}
const many = (count: number, file: (i: number) => [string, string]) =>
  Object.fromEntries(Array.from({ length: count }, (_, i) => file(i)));

describe("an app's budget", () => {
  test('refuses many files that are each within their limits, manifests or not, and gives no object', async () => {
    const thing = (i) => (i % 2 ? `apiVersion: example.com/v1\nkind: Thing\nmetadata: {name: t${i}}` : 'other: file');
    const { errors, resources } = await project(many(90, (i) => [`app/${i + 10}.yaml`, laughs(thing(i))])).render();
    const message = 'with this file the app comes to over 3 million values; split it into several apps';
    expect([errors, resources]).toEqual([[{ code: 'limit-exceeded', message, source: 'app/12.yaml' }], []]);
  });

  test("counts text, whether parsed or a program's output, and a document that is read twice once", async () => {
    const small = () => new AppBudget({ values: 8, characters: 2 ** 20 });
    const text = 'x'.repeat(2 ** 19);
    await expect(parseDocuments(`a: &a ${text}\nb: *a`, 'a.yaml', small())).rejects.toThrow('over 1 MiB of text');
    expect(() => small().spendOn({ a: [text, text] }, 'a.yaml')).toThrow('over 1 MiB of text');
    expect((await parseDocuments('a: [1, 2, 3, 4]\nb: &b 1\n', 'a.yaml', small())).documents).toHaveLength(1);
  });

  test('of a file that all apps share allows aliases, but no explosion', async () => {
    const read = (text) => parseDocuments(text, 'a.yaml', budgetOfSharedFile(text));
    await expect(read(laughs('name: a'))).rejects.toThrow('its aliases expand to far more values');
    expect((await read('a: &a {b: [1, 2]}\nc: [*a, *a, *a]\n')).documents).toHaveLength(1);
  });
});

describe('a Git LFS pointer', () => {
  const pointer = `version https://git-lfs.github.com/spec/v1\noid sha256:${'5e'.repeat(32)}\nsize 48213\n`;
  const refusal = (source) => ({ resources: [], errors: [{ code: 'lfs-pointer', source }] });

  test('is refused as the input of a generator', async () => {
    const kustomization = 'configMapGenerator:\n- {name: places, files: [places.csv]}\n';
    const { render } = project({ 'app/kustomization.yaml': kustomization, 'app/places.csv': pointer });
    expect(await render()).toMatchObject(refusal('app/places.csv'));
  });

  test('is refused in a chart that reads its files, and harmless in one that does not', async () => {
    const { render, commit } = project({
      'app/Chart.yaml': 'apiVersion: v2\nname: shop\nversion: 1.0.0\n',
      'app/templates/a.yaml': configMap('a'),
      'app/logo.png': pointer,
    });
    expect((await render()).names).toEqual(['a']);
    commit({ 'app/templates/a.yaml': configMap('a', { logo: '{{ .Files.Get `logo.png` | b64enc }}' }) });
    expect(await render()).toMatchObject(refusal('app/logo.png'));
  });
});
