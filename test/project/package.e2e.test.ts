import { cpSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { configMap, createSite, mustRun, ROOT, tempDir, writeFiles } from '../support/index.js';

let user;

beforeAll(async () => {
  // Packing builds, so it is done in a copy: other tests are running this checkout's build.
  const copy = tempDir();
  cpSync(ROOT, copy, {
    recursive: true,
    filter: (path) => !/^(node_modules|dist|\.git|\.cache)$/.test(path.slice(ROOT.length)),
  });
  symlinkSync(join(ROOT, 'node_modules'), join(copy, 'node_modules'));
  const tarball = (await mustRun('npm', ['pack', '--silent'], { cwd: copy })).trim();
  user = writeFiles(tempDir(), { 'package.json': { type: 'module' } });
  await mustRun('npm', ['install', '--offline', '--no-audit', join(copy, tarball)], { cwd: user });
});

const installed = (args) => mustRun(join(user, 'node_modules/.bin/trueup'), args, { cwd: user });
const shipped = (path) => readFileSync(join(user, 'node_modules/trueup', path), 'utf8');

test('the installed command syncs, and finds the files that ship with it', async () => {
  const site = await createSite({ files: { 'app/a.yaml': configMap('a') } });
  await installed(['--config', site.configFile, 'sync']);
  expect(await site.get('ConfigMap', 'a')).toBeDefined();
  expect(await installed(['bootstrap', '--repo', site.remote])).toContain('kind: Deployment');
  expect(shipped('fixtures/demo/config.toml')).toContain('[apps.shop]');
});

test('the library has types, works, and lets the program end', async () => {
  const site = await createSite({ files: { 'app/a.yaml': configMap('a') } });
  writeFiles(user, {
    'main.ts': `import { type Outcome, sync } from 'trueup';
      const outcome: Outcome = await sync({ config: ${JSON.stringify(site.configFile)}, dryRun: true });
      console.log(outcome.apps[0].changes[0].action);`,
  });
  await mustRun(join(ROOT, 'node_modules/.bin/tsc'), ['--strict', '--module', 'nodenext', 'main.ts'], { cwd: user });
  expect(await mustRun(process.execPath, ['main.js'], { cwd: user })).toBe('create\n');
});

test('the licences of the bundled packages go with them', () => {
  expect(shipped('dist/THIRD-PARTY-NOTICES.txt')).toMatch(/^commander [\d.]+ \(MIT\)\n\n.*MIT License/m);
});

test('the lock file ties nobody to a registry', () => {
  expect(readFileSync(join(ROOT, 'package-lock.json'), 'utf8')).not.toContain('"resolved"');
});

test('the command goes by its source when its bytecode is damaged, stale or gone', async () => {
  const dist = join(tempDir(), 'dist');
  cpSync(join(user, 'node_modules/trueup/dist'), dist, { recursive: true });
  renameSync(join(dist, 'trueup.js'), join(dist, 'trueup.mjs'));
  const help = () => mustRun(process.execPath, [join(dist, 'trueup.mjs'), 'help', 'sync']);
  const [source, bytecode] = ['main.cjs', 'main.bytecode'].map((name) => readFileSync(join(dist, name)));
  const expected = await help();
  expect(expected).toContain('the apps to sync');

  writeFileSync(join(dist, 'main.cjs'), source.toString().replace('the apps to sync', 'THE APPS TO SYNC'));
  expect(await help()).toContain('THE APPS TO SYNC');
  writeFileSync(join(dist, 'main.cjs'), source);
  writeFileSync(join(dist, 'main.bytecode'), bytecode.fill(0xff, 4096));
  expect(await help()).toBe(expected);
  rmSync(join(dist, 'main.bytecode'));
  expect(await help()).toBe(expected);
});
