import { buffer } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { pack } from 'tar-stream';
import { expect, test } from 'vitest';
import { unpack, unpackChart } from '../../src/sources/archive.js';
import { mounted, treeOfFiles } from '../../src/sources/mount.js';
import { contents } from './git/support.js';

async function archive(...headers: object[]) {
  const tar = pack();
  for (const header of headers) tar.entry(header, 'type' in header ? undefined : 'text');
  tar.finalize();
  return gzipSync(await buffer(tar));
}

test.each([
  [{ name: '../outside' }, 'leads outside'],
  [{ name: 'a/../../outside' }, 'leads outside'],
  [{ name: '/outside' }, 'leads outside'],
  [{ name: 'a', type: 'link', linkname: 'b' }, 'is not a file'],
  [{ name: 'a', type: 'fifo' }, 'is not a file'],
])('an archive with %j is refused', async (header, message) => {
  await expect(unpack(await archive(header), 'it')).rejects.toThrow(message);
});

test('an archive that is cut short, unpacks to too much or holds too many files is refused', async () => {
  await expect(unpack((await archive({ name: 'a' })).subarray(0, -12), 'it')).rejects.toMatchObject({
    code: 'bad-archive',
  });
  const zeros = Buffer.concat(Array(129).fill(gzipSync(Buffer.alloc(2 ** 20))));
  await expect(unpack(zeros, 'it')).rejects.toThrow('unpacks to over 128 MiB');
  const many = await archive(...Array(20_001).fill({ name: 'a', type: 'directory' }));
  await expect(unpack(many, 'it')).rejects.toThrow('over 20000 files');
  await expect(unpackChart(await archive({ name: 'web/values.yaml' }), 'it')).rejects.toThrow('has no Chart.yaml');
});

test('an unpacked tree can be mounted in another, over what is there', async () => {
  const treeOf = async (...names: string[]) =>
    treeOfFiles('', await unpack(await archive(...names.map((name) => ({ name }))), 'it'));
  const base = await treeOf('./a/own', 'a/b/hidden', 'a/b-c', '.git/config');
  const tree = mounted(base, { 'a/b': await treeOf('x/new') });
  expect(Object.keys(await contents(tree))).toEqual(['a/b-c', 'a/b/x/new', 'a/own']);
  expect(await contents(tree, 'a/b/x')).toEqual({ 'a/b/x/new': 'text' });
  expect(await tree.idOf('a')).not.toBe(await base.idOf('a'));
  expect(await tree.idOf('a/b/hidden')).toBeUndefined();
});
