import { posix } from 'node:path';
import { digest, serialize } from '../../manifest/json.js';
import { type JsonObject, listAt } from '../../model/json.js';
import { TrueupError } from '../../model/problem.js';
import type { Tree, TreeEntry } from '../../sources/tree.js';
import { joinInside, readAll, type TreeNode } from '../files.js';
import type { RenderRequest } from '../types.js';
import { markUnquoted } from '../unquoted.js';
import { follow, type Kustomization, readKustomization, readPlugins, refuseRemote } from './read.js';
import { BUILTIN, fold, KUSTOMIZATION, rewriteReferences, type Use } from './references.js';

/** In each kustomization's folder, the place for copies of the files that it names outside that folder. */
export const COPIES_FOLDER = '.trueup-copies';

/**
 * All that a build reads, laid out for a folder that holds nothing else. Kustomize never sees a kustomization as it
 * was written, only what we read and checked, so no difference between two YAML parsers can hide a path from us.
 */
export interface BuildFiles {
  /** The kustomization that the build starts from. */
  root: string;
  files: Map<string, { entry: TreeEntry; uses: Set<Use> }>;
  written: Map<string, string>;
  /** Every file that was or will be read, by its real path. */
  paths: Set<string>;
  /** Something in it can copy a value from one object to another. */
  copiesValues: boolean;
  /** It asks for the annotation that says where each object came from. */
  keepsOrigin: boolean;
}

/** Its files as git holds them. */
export function readBuildFiles(tree: Tree, { files, root }: BuildFiles): Promise<Map<string, Buffer>> {
  return readAll(tree, new Map([...files].map(([name, { entry }]) => [name, entry])), root);
}

function withSourceLine(error: unknown, reference: string, { entry, text }: Kustomization): unknown {
  if (!(error instanceof TrueupError) || (error.source && !error.source.startsWith(':'))) return error;
  const line = text.split('\n').findIndex((row) => !/^\s*#/.test(row) && row.includes(reference)) + 1;
  return new TrueupError(error.code, error.message, line ? `${entry.path}:${line}` : entry.path);
}

export async function collectBuildFiles({ tree, vars }: RenderRequest, start: TreeNode): Promise<BuildFiles> {
  const buildFiles: BuildFiles = {
    root: '',
    files: new Map(),
    written: new Map(),
    paths: new Set(),
    copiesValues: false,
    keepsOrigin: false,
  };
  const errors: TrueupError[] = [];
  const visited = new Set<string>();
  const count = ({ path }: TreeEntry): void => void buildFiles.paths.add(path);

  async function rewritePlugins(folder: string, reference: string): Promise<string> {
    const plugins = await readPlugins(tree, folder, reference, count);
    const checked = plugins.map((plugin) =>
      rewriteReferences(plugin, BUILTIN, (path, use) => rewrite(folder, path, use)),
    );
    const text = (await Promise.all(checked)).map(serialize).join('\n---\n');
    const name = `${COPIES_FOLDER}/${digest(text).slice(0, 16)}.yaml`;
    buildFiles.written.set(joinInside(folder, name), text);
    buildFiles.copiesValues = true;
    return name;
  }

  async function rewrite(folder: string, reference: string, use: Use): Promise<string> {
    if (use === 'inline') return markUnquoted(reference, vars);
    refuseRemote(/\n|^\{/.test(reference) ? (reference.trim().split(/\s/)[0] ?? '') : reference);
    if (use === 'plugin') return rewritePlugins(folder, reference);
    if (use === 'patch' && /\n|^\{/.test(reference)) return markUnquoted(reference, vars);
    const key = use.endsWith('data') ? reference.slice(0, reference.indexOf('=') + 1) : '';
    const node = await follow(tree, folder, reference.slice(key.length));
    if (!node.file) {
      if (use !== 'resource') throw new TrueupError('bad-kustomization', `"${reference}" is a folder, not a file`);
      await visit(node);
      return `./${posix.relative(`/${folder}`, `/${node.real}`)}`;
    }
    // Flux lets a kustomization name files outside its folder. They are copied in, so kustomize's load restrictor can stay on.
    const isInside = folder === '' || node.path.startsWith(`${folder}/`);
    const name = isInside ? posix.relative(`/${folder}`, `/${node.path}`) : `${COPIES_FOLDER}/${node.path}`;
    const target = joinInside(folder, name);
    buildFiles.files.set(target, {
      entry: node.file,
      uses: (buildFiles.files.get(target)?.uses ?? new Set<Use>()).add(use),
    });
    count(node.file);
    return key + name;
  }

  async function visit(folder: TreeNode): Promise<void> {
    if (visited.has(folder.real)) return;
    visited.add(folder.real);
    const kustomization = await readKustomization(tree, folder);
    count(kustomization.entry);
    const value: JsonObject = await rewriteReferences(kustomization.value, KUSTOMIZATION, (reference, use) =>
      rewrite(folder.real, reference, use).catch((error: unknown) => {
        const fault = withSourceLine(error, reference, kustomization);
        if (!(fault instanceof TrueupError)) throw fault;
        errors.push(fault);
        return reference;
      }),
    );
    buildFiles.copiesValues ||= Object.keys(value).some((key) => ['replacements', 'vars'].includes(fold(key)));
    if (folder === start) {
      const asked = listAt(value, 'buildMetadata');
      buildFiles.root = kustomization.entry.path;
      buildFiles.keepsOrigin = asked.includes('originAnnotations');
      value.buildMetadata = [...new Set([...asked, 'originAnnotations'])];
    }
    buildFiles.written.set(joinInside(folder.real, kustomization.name), serialize(value));
  }

  await visit(start);
  const order = ({ source, message }: TrueupError): string => `${source} ${message}`;
  if (errors.length > 0) throw new AggregateError(errors.sort((a, b) => order(a).localeCompare(order(b))));
  return buildFiles;
}
