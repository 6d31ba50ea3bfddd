import { posix } from 'node:path';
import { digest, serialize } from '../../manifest/json.js';
import { refuseLfsPointer } from '../../manifest/lfs.js';
import { type JsonObject, listAt } from '../../model/json.js';
import type { Pin } from '../../model/pin.js';
import { TrueupError } from '../../model/problem.js';
import { FetchError } from '../../sources/fetcher.js';
import { mounted } from '../../sources/mount.js';
import type { Tree, TreeEntry } from '../../sources/tree.js';
import { joinInside, readAll, type TreeNode } from '../files.js';
import type { RenderJob, RenderRequest } from '../types.js';
import { markUnquoted } from '../unquoted.js';
import { type GitAddress, isRemote } from './address.js';
import { isInline, type Kustomization, readKustomization, readPlugins } from './read.js';
import { BUILTIN, fold, KUSTOMIZATION, rewriteReferences, type Use } from './references.js';
import { type Located, References } from './remote.js';

/** In each kustomization's folder, the place for copies of the files that it names outside that folder. */
export const COPIES_FOLDER = '.trueup-copies';

/**
 * All that a build reads, laid out for a folder that holds nothing else. Kustomize never sees a kustomization as it
 * was written, only what we read and checked, so no difference between two YAML parsers can hide a path from us.
 */
export interface BuildFiles {
  /** The app's tree, with all that was fetched. */
  tree: Tree;
  pins: Pin[];
  /** The remote bases, by the folder that each lies in. */
  bases: ReadonlyMap<string, GitAddress>;
  /** The kustomization that the build starts from. */
  root: string;
  files: Map<string, { entry: TreeEntry; uses: Set<Use> }>;
  written: Map<string, string>;
  /** The files that hold what a kustomization's `helmCharts` render to. */
  charts: Map<string, RenderJob>;
  /** Every file that was or will be read, by its real path. */
  paths: Set<string>;
  /** Something in it can copy a value from one object to another. */
  copiesValues: boolean;
  /** It asks for the annotation that says where each object came from. */
  keepsOrigin: boolean;
}

/** Its files as git holds them. */
export async function readBuildFiles({ tree, files, root }: BuildFiles): Promise<Map<string, Buffer>> {
  const contents = await readAll(tree, new Map([...files].map(([name, { entry }]) => [name, entry])), root);
  for (const [name, { entry }] of files) refuseLfsPointer(contents.get(name) as Buffer, entry.path);
  return contents;
}

function withSourceLine(error: TrueupError, reference: string, { source, text }: Kustomization): TrueupError {
  if (error.source && !error.source.startsWith(':')) return error;
  const line = text.split('\n').findIndex((row) => !/^\s*#/.test(row) && row.includes(reference)) + 1;
  const kind = error instanceof FetchError ? FetchError : TrueupError;
  return new kind(error.code, error.message, line ? `${source}:${line}` : source);
}

class Collector {
  readonly errors: TrueupError[] = [];
  readonly references: References;
  readonly found: Omit<BuildFiles, 'tree' | 'pins' | 'bases' | 'root' | 'keepsOrigin'> = {
    files: new Map(),
    written: new Map(),
    charts: new Map(),
    paths: new Set(),
    copiesValues: false,
  };
  private readonly visited = new Set<string>();

  constructor(private readonly request: RenderRequest) {
    this.references = new References(request.fetcher);
  }

  /** Writes the kustomization with each path and address in it replaced by the place that it has in the build. */
  async add(folder: Located, kustomization: Kustomization, more: JsonObject = {}): Promise<void> {
    this.visited.add(folder.real);
    if (kustomization.entry) this.found.paths.add(kustomization.entry.path);
    const noting = <T>(work: Promise<T>, reference: string): Promise<T | undefined> =>
      work.catch((error: unknown) => {
        if (!(error instanceof TrueupError)) throw error;
        return void this.errors.push(withSourceLine(error, reference, kustomization));
      });
    const { helmCharts, helmGlobals, ...value } = await rewriteReferences(
      kustomization.value,
      KUSTOMIZATION,
      async (reference, use) => (await noting(this.rewrite(folder, reference, use), reference)) ?? reference,
    );
    const charts = helmCharts ? await noting(this.addCharts(folder, kustomization.value), 'helmCharts') : undefined;
    const key = Object.keys(value).find((name) => fold(name) === 'resources') ?? 'resources';
    const resources = [...listAt(value, key), ...listAt(more, 'resources'), ...(charts ?? [])];
    this.found.copiesValues ||= Object.keys(value).some((name) => ['replacements', 'vars'].includes(fold(name)));
    const { resources: _, ...others } = more;
    const whole = { ...value, ...others, ...(resources.length > 0 && { [key]: resources }) };
    this.found.written.set(joinInside(folder.real, kustomization.name), serialize(whole));
  }

  private async addCharts(folder: Located, kustomization: JsonObject): Promise<string[]> {
    const { request, references } = this;
    if (request.kustomize?.refusesCharts) throw new TrueupError('bad-kustomization', request.kustomize.refusesCharts);
    const { chartJobs } = await import('./charts.js');
    const jobs = await Promise.all(chartJobs({ request, references, folder, kustomization }));
    return jobs.map((job, index) => {
      const name = `${COPIES_FOLDER}/helmCharts-${index}.yaml`;
      this.found.charts.set(joinInside(folder.real, name), job);
      for (const path of job.paths) this.found.paths.add(path);
      return name;
    });
  }

  private async rewritePlugins(folder: Located, reference: string): Promise<string> {
    const plugins = await readPlugins(this.references, folder, reference, ({ path }) => this.found.paths.add(path));
    const checked = plugins.map((plugin) =>
      rewriteReferences(plugin, BUILTIN, (path, use) => this.rewrite(folder, path, use)),
    );
    const text = (await Promise.all(checked)).map(serialize).join('\n---\n');
    const name = `${COPIES_FOLDER}/${digest(text).slice(0, 16)}.yaml`;
    this.found.written.set(joinInside(folder.real, name), text);
    this.found.copiesValues = true;
    return name;
  }

  private async rewrite(folder: Located, reference: string, use: Use): Promise<string> {
    const { vars } = this.request;
    if (use === 'inline') return markUnquoted(reference, vars);
    // Kustomize would try such a text as an address first.
    if (isInline(reference) && isRemote(reference.trim().split(/\s/)[0] ?? ''))
      throw new TrueupError('remote-reference', 'a text that is written in place must not start with an address');
    if (use === 'plugin') return this.rewritePlugins(folder, reference);
    if (use === 'patch' && isInline(reference)) return markUnquoted(reference, vars);
    const key = use.endsWith('data') ? reference.slice(0, reference.indexOf('=') + 1) : '';
    const node = await this.references.follow(folder, reference.slice(key.length), use === 'resource');
    if (!node.file) {
      if (use !== 'resource') throw new TrueupError('bad-kustomization', `"${reference}" is a folder, not a file`);
      if (!this.visited.has(node.real)) {
        this.visited.add(node.real);
        await this.add(node, await readKustomization(node.tree, node));
      }
      return `./${posix.relative(`/${folder.real}`, `/${node.real}`)}`;
    }
    // Flux lets a kustomization name files outside its folder. They are copied in, so kustomize's load restrictor can stay on.
    const isInside = folder.real === '' || node.path.startsWith(`${folder.real}/`);
    const name = isInside ? posix.relative(`/${folder.real}`, `/${node.path}`) : `${COPIES_FOLDER}/${node.path}`;
    const target = joinInside(folder.real, name);
    const { files, paths } = this.found;
    files.set(target, { entry: node.file, uses: (files.get(target)?.uses ?? new Set<Use>()).add(use) });
    paths.add(node.file.path);
    // A name such as github.com/a.yaml must not look like an address to kustomize.
    return key + (isRemote(name) ? `./${name}` : name);
  }
}

/** `supplied` are resources of the root that the caller writes itself. */
export async function collectBuildFiles(
  request: RenderRequest,
  start: TreeNode,
  root: Kustomization,
  supplied: string[] = [],
): Promise<BuildFiles> {
  const collector = new Collector(request);
  const asked = listAt(root.value, 'buildMetadata');
  const buildMetadata = [...new Set([...asked, 'originAnnotations'])];
  await collector.add({ ...start, tree: request.tree, path: start.real }, root, { buildMetadata, resources: supplied });
  const order = ({ source, message }: TrueupError): string => `${source} ${message}`;
  const errors = collector.errors.sort((a, b) => order(a).localeCompare(order(b)));
  if (errors.length > 0) throw errors.find((error) => error instanceof FetchError) ?? new AggregateError(errors);
  const { mounts, pins, bases } = collector.references;
  return {
    ...collector.found,
    tree: mounted(request.tree, mounts),
    pins,
    bases,
    root: root.source,
    keepsOrigin: asked.includes('originAnnotations'),
  };
}
