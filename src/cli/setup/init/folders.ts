import { readFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { parseDocuments } from '../../../manifest/parse.js';
import { listAt } from '../../../model/json.js';
import { CHART, KUSTOMIZATIONS } from '../../../render/markers.js';
import type { Checkout } from './checkout.js';

/** A folder that could be an app. */
export interface Folder {
  path: string;
  include?: string[];
  exclude?: string[];
  /** An overlay of the same base, with which it would fight over objects. */
  rival?: string;
}

function holds(folder: string, path: string): boolean {
  return folder === '.' || path === folder || path.startsWith(`${folder}/`);
}

function outermost(folders: string[]): string[] {
  return [...new Set(folders)].filter((path, _, all) => !all.some((other) => other !== path && holds(other, path)));
}

async function pathsUsedBy(root: string, file: string): Promise<string[]> {
  try {
    const [first] = (await parseDocuments(await readFile(join(root, file), 'utf8'), file)).documents;
    const used = ['resources', 'bases', 'components'].flatMap((key) => listAt(first?.value, key));
    return used.map((path) => posix.join(posix.dirname(file), String(path), '.').replace(/\/$/, ''));
  } catch {
    // A file that cannot be read is left for the first sync to report.
    return [];
  }
}

/** Charts, kustomizations that no other one uses, and the outermost folders of plain manifests. */
export async function findFolders({ root, files: all }: Checkout): Promise<Folder[]> {
  const files = all.filter((file) => !/(^|\/)(\.|node_modules\/|vendor\/)/.test(file));
  const named = (names: readonly string[]): string[] => files.filter((file) => names.includes(posix.basename(file)));
  const uses = new Map<string, string[]>();
  for (const file of named(KUSTOMIZATIONS)) uses.set(posix.dirname(file), await pathsUsedBy(root, file));
  const used = new Set([...uses.values()].flat());
  const tops = [...uses.keys()].filter((path) => !used.has(path));
  const charts = outermost(named([CHART]).map(posix.dirname)).filter((path) => !tops.some((top) => holds(top, path)));

  const taken = [...uses.keys(), ...used, ...charts];
  const plain = outermost(files.filter((file) => !taken.some((path) => holds(path, file))).map(posix.dirname));
  return [
    ...plain.map((path) => ({
      path,
      // The root also holds the JSON and the dot folders of other tools.
      include: path === '.' && !files.some((file) => file.endsWith('.json')) ? ['*.yaml', '*.yml'] : undefined,
      exclude: [
        ...(path === '.' ? ['.*'] : []),
        ...outermost(taken.filter((other) => holds(path, other))).map((other) => `/${posix.relative(path, other)}`),
      ],
    })),
    ...charts.map((path) => ({ path })),
    ...tops.map((path, index) => ({
      path,
      rival: tops.slice(0, index).find((other) => uses.get(other)?.some((base) => uses.get(path)?.includes(base))),
    })),
  ];
}
