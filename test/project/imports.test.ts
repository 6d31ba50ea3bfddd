import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../support/process.js';

const OPEN_TO_ALL = ['model', 'log'];
const STEPS = ['manifest', 'config', 'sources', 'render', 'apps', 'cluster', 'reconcile/index.js', 'report', 'sandbox'];

/** What each folder of src/ may import: whole folders, or single files. */
const MAY_IMPORT = {
  model: [],
  log: [],
  manifest: [],
  config: ['manifest/text.js'],
  programs: ['manifest'],
  sources: ['config'],
  secrets: ['programs', 'manifest', 'config'],
  render: ['sources', 'secrets', 'programs', 'manifest', 'config'],
  apps: ['render', 'sources', 'secrets', 'manifest', 'config'],
  cluster: ['manifest', 'config'],
  reconcile: ['cluster', 'manifest'],
  report: [],
  sandbox: [],
  sync: STEPS,
  actions: [...STEPS, 'sync'],
  daemon: [...STEPS, 'sync', 'actions'],
  cli: [...STEPS, 'sync', 'actions', 'daemon'],
  'index.ts': [...STEPS, 'sync', 'actions', 'daemon'],
};

const sources = readdirSync(join(ROOT, 'src'), { recursive: true })
  .filter((file) => file.endsWith('.ts'))
  .map((file) => ({ file, folder: file.split('/')[0], text: readFileSync(join(ROOT, 'src', file), 'utf8') }));

test('every folder has a rule', () => {
  expect(new Set(sources.map(({ folder }) => folder))).toEqual(new Set(Object.keys(MAY_IMPORT)));
});

test('a folder imports only what its rule allows', () => {
  const breaches = sources.flatMap(({ file, folder, text }) => {
    const allowed = folder === 'model' ? ['model', '../package.json'] : [folder, ...OPEN_TO_ALL, ...MAY_IMPORT[folder]];
    return [...text.matchAll(/(?:from |import ?\(?)'(\.[^']+)'/g)]
      .map(([, path]) => join(dirname(file), path))
      .filter((path) => !allowed.includes(path) && !allowed.includes(path.split('/')[0]))
      .map((path) => `${file} imports ${path}`);
  });
  expect(breaches).toEqual([]);
});

test('only cli/ prints or exits', () => {
  const loud = /\bconsole\.\w+\(|\bprocess\.(exit\(|std(out|err)\.write)/;
  expect(sources.filter(({ folder, text }) => folder !== 'cli' && loud.test(text)).map(({ file }) => file)).toEqual([]);
});
