import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ageKey, sops } from '../../render/project.js';
import { configMap, createSite, secret } from '../../support/index.js';

test("an app's secret is hidden in what is said of that app, and not in another app's diff", async () => {
  const site = await createSite({ app: false });
  const { identity, recipient } = await ageKey();
  const keyFile = join(site.dir, 'key.txt');
  writeFileSync(keyFile, identity);
  const { namespace } = site;
  site.configure({
    apps: { one: { path: 'one', namespace, sops_key_file: keyFile }, two: { path: 'two', namespace } },
  });
  const plain = JSON.stringify(secret('db', { user: 'postgres' }));
  site.commit({
    'one/db.json': sops('db.json', plain, `--age=${recipient}`, '--encrypted-regex=^(data|stringData)$'),
    'one/a.yaml': configMap('a', { own: 'postgres:11' }),
    'two/b.yaml': configMap('b', { image: 'postgres:12' }),
  });
  for (const output of ['text', 'json']) {
    const { stdout } = await site.run(['--output', output, '--dry-run', 'sync']);
    expect(stdout).toContain('own: ***:11');
    expect(stdout).toContain('image: postgres:12');
  }
});
