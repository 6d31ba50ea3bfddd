import { join } from 'node:path';
import { build } from 'esbuild';
import { expect, test } from 'vitest';
import { mustRun, ROOT } from '../support/process.js';
import { tempDir } from '../support/scratch.js';

test('input past a limit is refused within a heap of 256 MiB, and large real input is not', async () => {
  const outfile = join(tempDir(), 'capped.mjs');
  const banner = { js: "import { createRequire } from 'node:module'; const require = createRequire(import.meta.url);" };
  const entryPoints = [`${ROOT}test/manifest/capped.ts`];
  await build({ entryPoints, outfile, banner, bundle: true, platform: 'node', format: 'esm' });
  const results = JSON.parse(await mustRun(process.execPath, ['--max-old-space-size=256', outfile]));
  const deep = 'values are nested more than 200 levels deep';
  const many = 'the file holds or expands to over 2 million values';
  expect(results).toEqual({
    'a large file': 'the file is over 64 MiB; split it',
    'aliases of aliases': many,
    'aliases of long text': "the file's aliases expand to over 32 MiB of text",
    'aliases nested in aliases': deep,
    'deep brackets': deep,
    'deep JSON': deep,
    'deep lists': deep,
    'many values': many,
    'many JSON values': many,
    'many documents': 'the file holds over 100000 documents; split it',
    'many tokens': expect.stringContaining('is limited to 500000 tokens'),
    'many mistakes': expect.stringContaining('not valid YAML'),
    'many bad items': 'the rest of the file was not checked',
    'a long value': '1 loaded',
    'deep but real': '1 loaded',
  });
});
