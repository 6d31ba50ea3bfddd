// Jsonnet, through the `jsonnet` program. It may import any file that it can name, so each import is checked first.
import { posix } from 'node:path';
import { refuseLfsPointer } from '../manifest/lfs.js';
import type { Rendering } from '../model/app.js';
import { TrueupError } from '../model/problem.js';
import { findProgram, runProgram, scrubbedEnvironment } from '../programs/run.js';
import { withoutValues } from '../secrets/sops/trace.js';
import type { Tree, TreeEntry } from '../sources/tree.js';
import { joinInside, locate, parentOf, readAll, readOne } from './files.js';
import { readOutput } from './output.js';
import type { RenderJob, RenderRequest, RenderServices } from './types.js';

export type JsonnetVariable = { name: string; value: string; code?: boolean };

interface JsonnetOptions {
  extVars: JsonnetVariable[];
  tlas: JsonnetVariable[];
  /** Folders to search for an import that does not lie beside its importer, from the root. The last is searched first. */
  libs: string[];
}

// An import's path must be a literal. Comments and strings are searched too, so that no import can hide in one.
const IMPORT =
  /import(str|bin)?(?=(?:[\s(]|(?:#|\/\/)[^\n]*\n|\/\*(?:[^*]|\*(?!\/))*\*\/)*(?:@?"([^"]*)"("?)|@?'([^']*)'('?)|(\|\|\|)))/g;

/** The files that the programs can reach, by the names that they reach them by. */
async function importsOf(
  tree: Tree,
  main: string,
  { extVars, tlas, libs }: JsonnetOptions,
): Promise<Map<string, TreeEntry>> {
  const files = new Map<string, TreeEntry>();
  const scanned = new Set<string>();

  async function add(name: string, isCode: boolean): Promise<boolean> {
    const entry = (await locate(tree, name))?.file;
    if (!entry) return false;
    files.set(name, entry);
    if (!isCode || scanned.has(name)) return true;
    scanned.add(name);
    await scan((await readOne(tree, entry)).toString(), parentOf(name), name);
    return true;
  }

  async function scan(code: string, folder: string, source: string): Promise<void> {
    for (const [, asData, double, quote, single, apostrophe, block] of code.matchAll(IMPORT)) {
      const path = double ?? single ?? '';
      const isEscaped = block || quote || apostrophe || path.includes('\\');
      if (isEscaped || /(^|\/)(?!\.\.?\/)[^/]+\/(.*\/)?\.\.(\/|$)/.test(path)) {
        throw new TrueupError(
          'bad-import',
          'write the path of an import as a plain string, with any ".." at its start',
          source,
        );
      }
      for (const base of [folder, ...libs.toReversed()]) if (await add(joinInside(base, path, source), !asData)) break;
    }
  }

  await add(main, true);
  for (const { value, code } of [...extVars, ...tlas]) if (code) await scan(value, '', main);
  return files;
}

/** A file that gives one object, or a list of them. */
export async function jsonnetJob(
  { cache, scratch, versions, secretsInEdits: secrets = [] }: RenderServices & Pick<RenderRequest, 'secretsInEdits'>,
  tree: Tree,
  main: string,
  options: JsonnetOptions,
): Promise<RenderJob> {
  const program = await findProgram('jsonnet');
  if (!program) throw new TrueupError('missing-program', 'Jsonnet needs jsonnet on PATH, and it is not', main);
  const renderer = { name: 'jsonnet', program } as const;
  const files = await importsOf(tree, main, options);
  const flags = (kind: string, variables: JsonnetVariable[]): string[] =>
    variables.flatMap(({ name, value, code }) => [`--${kind}-${code ? 'code' : 'str'}`, `${name}=${value}`]);
  const args = [
    ...options.libs.flatMap((folder) => ['--jpath', `./${folder}`]),
    ...flags('ext', options.extVars),
    ...flags('tla', options.tlas),
    `./${main}`,
  ];
  const input = [args, [...files].map(([name, { id }]) => [name, id])];
  const fromSecrets = secrets.length > 0;

  async function build(): Promise<Rendering> {
    const contents = await readAll(tree, files, main);
    for (const [name, { path }] of files) refuseLfsPointer(contents.get(name) as Buffer, path);
    // A path that starts with ".." leads where it was checked to lead only from a folder that exists.
    for (const folder of options.libs) contents.set(posix.join(folder, '.trueup-folder'), Buffer.alloc(0));
    const { ok, stdout, stderr } = await scratch.use(contents, fromSecrets, (cwd) =>
      runProgram(renderer.program, args, { cwd, env: scrubbedEnvironment(cwd), source: main }),
    );
    if (!ok) throw new TrueupError('jsonnet-failed', `jsonnet: ${withoutValues(stderr, secrets)}`, main);
    return readOutput(stdout, {
      sourceAt: () => main,
      adapt: (value) => ({ value: Array.isArray(value) ? { apiVersion: 'v1', kind: 'List', items: value } : value }),
    });
  }

  return {
    input,
    pins: [await versions.lastKnown(renderer)],
    paths: [...files.values()].map(({ path }) => path),
    run: () => cache.render(renderer, input, async () => ({ rendering: await build(), fromSecrets })),
  };
}
