import { expect, test } from 'vitest';
import { Renderings } from '../../src/sync/renderings.js';

function setUp(mostObjects?: number) {
  const renderings = new Renderings(mostObjects);
  const made = [];
  function render(cluster, inputKey, { name = 'shop', portable = true, object = {}, ...fields } = {}) {
    const make = async () =>
      made.push(cluster) && { resources: [object], errors: [], warnings: [], cluster, ...fields };
    return renderings.render({ name, cluster }, { inputKey, portable, render: make });
  }
  return { renderings, made, render };
}

test('clusters with equal inputs share one rendering, whether they ask together or later', async () => {
  const { made, render } = setUp();
  await Promise.all([render('a', '1'), render('b', '1'), render('c', '2')]);
  expect((await render('d', '1')).cluster).toBe('a');
  await render('e', '1', { name: 'blog' });
  expect(made).toEqual(['a', 'c', 'e']);
});

test.each([
  ['inputs that are not portable', { portable: false }],
  ['a generated value', { object: { volatileAt: ['/data/password'] } }],
  ['a release', { release: {} }],
])('with %s each cluster gets a rendering of its own, once', async (_, fields) => {
  const { made, render } = setUp();
  for (const clusters of ['ab', 'ba']) {
    const all = await Promise.all([...clusters].map((cluster) => render(cluster, '1', fields)));
    expect(all.map(({ cluster }) => cluster).join('')).toBe(clusters);
  }
  expect(made).toEqual(['a', 'b']);
});

test('a failure is not kept', async () => {
  const { made, render } = setUp();
  for (const cluster of 'aa') await render(cluster, '1', { errors: [{}] });
  expect(made).toHaveLength(2);
});

test('commits leave nothing behind, and past the bound the least recently used goes', async () => {
  const { renderings, made, render } = setUp(2);
  for (let commit = 0; commit < 1000; commit++) for (const cluster of 'ab') await render(cluster, `${commit}`);
  expect([made.splice(0).length, renderings.isFull]).toEqual([1000, false]);
  for (const cluster of 'xyxzxy') await render(cluster, cluster);
  expect(made.join('')).toBe('xyzy');
});
