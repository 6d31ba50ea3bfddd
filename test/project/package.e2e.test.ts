import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { configMap, createSite, mustRun, ROOT, tempDir, writeFiles } from '../support/index.js';

const QUICK = ['--prefer-offline', '--no-audit', '--no-fund'];

const npm = (args, cwd?) =>
  mustRun('npm', args, { cwd, env: { NODE_EXTRA_CA_CERTS: process.env.TRUEUP_TEST_NPM_AUTHORITIES || undefined } });

let user;

beforeAll(async () => {
  // From a git URL, the package has to install what it needs and build itself.
  const copy = tempDir();
  cpSync(ROOT, copy, {
    recursive: true,
    filter: (path) => !/^(node_modules|dist|\.git|\.cache)$/.test(path.slice(ROOT.length)),
  });
  for (const step of ['init', 'add .', 'commit -m copy']) await mustRun('git', step.split(' '), { cwd: copy });
  user = writeFiles(tempDir(), { 'package.json': { type: 'module' } });
  const tarball = (await npm(['pack', '--silent', '--prefer-offline', `git+file://${copy}`], user)).trim();
  await npm(['install', ...QUICK, `./${tarball}`], user);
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

test('the package declares exactly the packages that it loads, and bundles none', () => {
  const code = readdirSync(join(user, 'node_modules/trueup/dist'))
    .filter((file) => file.endsWith('.js'))
    .map((file) => shipped(`dist/${file}`))
    .join('\n');
  const loaded = [...code.matchAll(/(?:^import |^(?:import .*|\}) from |\bimport\()"((?:@[\w-]+\/)?[\w-]+)["/]/gm)];
  const declared = Object.keys(JSON.parse(shipped('package.json')).dependencies);
  expect(new Set(loaded.map(([, name]) => name))).toEqual(new Set(declared));
  // esbuild names each file that it takes in.
  expect(code).toMatch(/^\/\/ src\//m);
  expect(code).not.toMatch(/^\/\/ .*node_modules\//m);
});

test('the lock file ties nobody to a registry', () => {
  expect(readFileSync(join(ROOT, 'package-lock.json'), 'utf8')).not.toContain('"resolved"');
});
