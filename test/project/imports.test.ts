import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../support/process.js';

const OPEN_TO_ALL = ['model', 'log', 'net'];
const STEPS = ['manifest', 'config', 'sources', 'render', 'apps', 'cluster', 'reconcile/index.js', 'report', 'sandbox'];

/** What each folder of src/ may import: whole folders, or single files. */
const MAY_IMPORT = {
  model: [],
  log: [],
  net: [],
  manifest: [],
  config: ['manifest/text.js'],
  programs: ['manifest'],
  sources: ['programs', 'manifest', 'config'],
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
  .filter((file) => /\.tsx?$/.test(file))
  .map((file) => ({ file, folder: file.split('/')[0], text: readFileSync(join(ROOT, 'src', file), 'utf8') }));

function importsOf(file, text) {
  return [...text.matchAll(/(?:from |import ?\(?)'(\.[^']+)'/g)].map(([, path]) => join(dirname(file), path));
}

test('every folder has a rule', () => {
  expect(new Set(sources.map(({ folder }) => folder))).toEqual(new Set(Object.keys(MAY_IMPORT)));
});

test('a folder imports only what its rule allows', () => {
  const breaches = sources.flatMap(({ file, folder, text }) => {
    const allowed = folder === 'model' ? ['model', '../package.json'] : [folder, ...OPEN_TO_ALL, ...MAY_IMPORT[folder]];
    return importsOf(file, text)
      .filter((path) => !allowed.includes(path) && !allowed.includes(path.split('/')[0]))
      .map((path) => `${file} imports ${path}`);
  });
  expect(breaches).toEqual([]);
});

test('a package is imported only by its public entry', () => {
  const deep = /(?:^(?:import .*|export .*|\}) from |import\()'((?:@[\w-]+\/)?[\w-]+\/[^']+)'/gm;
  const paths = sources.flatMap(({ text }) => [...text.matchAll(deep)].map(([, path]) => path));
  expect(new Set(paths)).toEqual(new Set(['preact/hooks', 'zod/mini']));
});

test('only cli/ prints or exits', () => {
  const loud = /\bconsole\.\w+\(|\bprocess\.(exit\(|std(out|err)\.write)/;
  expect(sources.filter(({ folder, text }) => folder !== 'cli' && loud.test(text)).map(({ file }) => file)).toEqual([]);
});

/** The edges that lie on a circle. */
function onCircles(edges) {
  const targets = new Map();
  for (const { from, to } of edges) targets.set(from, [...(targets.get(from) ?? []), to]);
  const reaches = (start, goal) => {
    const seen = new Set([start]);
    for (const node of seen) for (const next of targets.get(node) ?? []) seen.add(next);
    return seen.has(goal);
  };
  return edges.filter(({ from, to }) => reaches(to, from)).map(({ said }) => said);
}

/** Imports between sibling folders, at any depth. A folder's own files may both use its subfolders and serve them. */
function betweenFolders(edges) {
  return edges.flatMap(({ from, to, said }) => {
    const [here, there] = [from, to].map((file) => dirname(file).split('/'));
    const fork = here.findIndex((step, depth) => step !== there[depth]);
    if (fork < 0 || fork === there.length) return [];
    return { from: join(...here.slice(0, fork + 1)), to: join(...there.slice(0, fork + 1)), said };
  });
}

// Imports of types and import() count too.
const imports = sources.flatMap(({ file, text }) =>
  importsOf(file, text).map((path) => ({
    from: file.replace(/x$/, ''),
    to: path.replace(/\.js$/, '.ts'),
    said: `${file} imports ${path}`,
  })),
);

test('no files import each other in a circle', () => {
  expect(onCircles(imports)).toEqual([]);
});

test('no folders import each other in a circle', () => {
  expect(onCircles(betweenFolders(imports))).toEqual([]);
});

/** A top-level variable, or a top-level constant that starts empty or remembers its calls. */
const MODULE_STATE =
  /^(?:export )?(?:(?:let|var) .*|const \w+(?::.*)? = (?:new (?:Weak)?(?:Map|Set)(?:<.*>)?\(\)|\[\];|\{\};|(?:pLimit|once|memo\w*)[<(]).*)/gm;

/** The registry of secrets to redact. */
const MAY_HOLD_STATE = ['log/secrets.ts'];

test('no module holds mutable state', () => {
  const found = sources
    .filter(({ file }) => !MAY_HOLD_STATE.includes(file))
    .flatMap(({ file, text }) => (text.match(MODULE_STATE) ?? []).map((line) => `${file}: ${line}`));
  expect(found).toEqual([]);
});

test('the checks for circles and for state find what they look for', () => {
  const edges = ['a/1 b/1', 'b/2 c/d/1', 'c/1 a/2', 'c/1 c/d/1', 'c/d/1 c/1', 'e/1 a/1'].map((said) => {
    const [from, to] = said.split(' ');
    return { from, to, said };
  });
  expect(onCircles(edges)).toEqual(['c/1 c/d/1', 'c/d/1 c/1']);
  expect(onCircles(betweenFolders(edges))).toEqual(['a/1 b/1', 'b/2 c/d/1', 'c/1 a/2']);
  const state = ['let n = 0;', 'const a = new WeakMap<A, B>();', 'export const b: B[] = [];', 'const c = pLimit(4);'];
  const harmless = ['const D = new Set([1]);', '  let n = 0;', '  const e = new Map();'];
  expect([...state, ...harmless].join('\n').match(MODULE_STATE)).toEqual(state);
});
