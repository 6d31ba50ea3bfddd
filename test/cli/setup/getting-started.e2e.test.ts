import { readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CLI, ROOT, tempDir, trueup } from '../../support/index.js';

const page = readFileSync(join(ROOT, 'docs/getting-started.md'), 'utf8');
const blocks = (language) =>
  [...page.matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, 'gms'))].map(([, text]) => text);

test("the page's commands work in a sandbox's shell, and print what it shows", async () => {
  const [cwd, bin, TMPDIR] = [tempDir(), tempDir(), tempDir()];
  symlinkSync(CLI, join(bin, 'trueup'));
  const env = { PATH: `${bin}:${process.env.PATH}`, TMPDIR };
  const script = `${blocks('sh').join('')}exit 7`;
  const { status, said } = await trueup(['sandbox', '--', 'bash', '-e', '-c', script], { cwd, env });

  expect(status, said).toBe(7);
  for (const line of blocks('text').join('').trim().split('\n')) expect(said).toContain(line);
  expect(readFileSync(join(cwd, 'deploy/config.toml'), 'utf8')).toBe(blocks('toml')[0]);
  expect(readdirSync(TMPDIR)).toEqual([]);
});
