import { posix } from 'node:path';
import type { AppSettings } from '../../../config/settings.js';
import { serialize } from '../../../manifest/json.js';
import type { Path } from '../../../model/json.js';
import type { Pin } from '../../../model/pin.js';
import { joinInside, locate } from '../../../render/files.js';
import { prepare } from '../../../render/index.js';
import { mounted, treeOfFiles } from '../../../sources/mount.js';
import type { Tree } from '../../../sources/tree.js';
import { fieldError } from '../../units/fields.js';
import { capabilitiesFor } from './capabilities.js';
import type { ResolvedSource, SourceContext } from './types.js';

type Parameters = NonNullable<NonNullable<AppSettings['helm']>['parameters']>;

/** Files that lie elsewhere than the source are given to the renderer under this name. */
const MOUNT = '.trueup-values';

/** Finds the files that a source names, in whichever tree they lie. Paths are from the root of `tree()`. */
class NamedFiles {
  readonly pins: Pin[] = [];
  private readonly mounts: Record<string, Tree> = {};

  constructor(private readonly context: SourceContext) {}

  tree(): Tree {
    return mounted(this.context.tree, this.mounts);
  }

  add(name: string, bytes: Buffer): string {
    const folder = `${MOUNT}-${Object.keys(this.mounts).length}`;
    this.mounts[folder] = treeOfFiles('', new Map([[name, { type: 'file', bytes }]]));
    return `${folder}/${name}`;
  }

  /** The files that a name or a glob leads to, in lexical order. */
  async find(written: string, globs: boolean): Promise<{ paths: string[]; isGlob: boolean }> {
    const { scope, definition, expand } = this.context;
    if (/^https?:\/\//.test(written)) {
      const { bytes, pin } = await scope.fetcher.file({ url: expand(written), source: definition.source });
      this.pins.push(pin);
      return { paths: [this.add('values.yaml', bytes)], isGlob: false };
    }
    const { tree, path, mount } = this.place(written);
    const isGlob = globs && /[*?[]/.test(path);
    const found = isGlob ? await matching(tree, path) : (await locate(tree, path))?.file ? [path] : [];
    if (tree === this.context.tree) return { paths: found, isGlob };
    this.mounts[mount] = tree;
    return { paths: found.map((each) => `${mount}/${each}`), isGlob };
  }

  private place(written: string): { tree: Tree; path: string; mount: string } {
    const { refs, chart, tree, folder, expand, definition } = this.context;
    const [first = '', ...rest] = written.split('/');
    const referred = first.startsWith('$') ? refs.get(first.slice(1)) : undefined;
    const name = expand(referred ? `/${rest.join('/')}` : written);
    const path = joinInside(name.startsWith('/') || chart ? '' : folder, name.replace(/^\/+/, ''), definition.source);
    if (!referred) return { tree: chart?.tree ?? tree, path, mount: `${MOUNT}-chart` };
    return { tree: referred.commit === tree.commit ? tree : referred, path, mount: `${MOUNT}-of-${first.slice(1)}` };
  }
}

async function matching(tree: Tree, pattern: string): Promise<string[]> {
  const { default: picomatch } = await import('picomatch');
  const matches = picomatch(pattern, { dot: true, nonegate: true, noextglob: true });
  const entries = await tree.list(posix.dirname(pattern.replace(/[*?[{].*/s, 'x')).replace(/^\.$/, ''));
  // As a walk finds them: a folder's own files come before those of its subfolders.
  const rank = (path: string): string => path.replace(/\/(?=[^/]*$)/, '\0');
  return entries.flatMap(({ path }) => (matches(path) ? path : [])).sort((a, b) => (rank(a) < rank(b) ? -1 : 1));
}

function missing({ definition, field }: SourceContext, path: Path, name: string): Promise<Error> {
  return fieldError(
    definition,
    [...field, 'helm', ...path],
    `names "${name}", and there is no such file`,
    'missing-path',
  );
}

async function valuesFiles(context: SourceContext, files: NamedFiles): Promise<string[]> {
  const { valueFiles = [], ignoreMissingValueFiles, values, valuesObject } = context.source.helm ?? {};
  const found: Awaited<ReturnType<NamedFiles['find']>>[] = [];
  for (const [i, name] of valueFiles.entries()) {
    found.push(await files.find(name, true));
    if (found[i]?.paths.length === 0 && !ignoreMissingValueFiles) throw await missing(context, ['valueFiles', i], name);
  }
  const named = found.flatMap(({ paths, isGlob }) => (isGlob ? [] : paths));
  const paths = found.flatMap(({ paths, isGlob }) => paths.filter((path) => !isGlob || !named.includes(path)));
  const inline = valuesObject ? serialize(valuesObject) : values;
  return [...new Set(paths), ...(inline?.trim() ? [files.add('inline-values.yaml', Buffer.from(inline))] : [])];
}

async function parametersOf(context: SourceContext, files: NamedFiles): Promise<Parameters> {
  const { parameters = [], fileParameters = [] } = context.source.helm ?? {};
  const byName = new Map<string, Parameters[number]>();
  for (const { name = '', value = '', forceString } of parameters) {
    const flag = forceString ? 'set-string' : 'set';
    const text = context.expand(value);
    byName.set(`${flag} ${name}`, {
      flag,
      name,
      value: /^\{.*\}$/s.test(text) ? text : text.replace(/(?<!\\),/g, '\\,'),
    });
  }
  for (const [i, { name = '', path = '' }] of fileParameters.entries()) {
    const [file] = (await files.find(path, false)).paths;
    if (!file) throw await missing(context, ['fileParameters', i, 'path'], path);
    // Helm would read a name such as `a=/etc/passwd,b` as two assignments.
    if (/[=,]/.test(name))
      throw await fieldError(
        context.definition,
        [...context.field, 'helm', 'fileParameters', i, 'name'],
        'cannot hold "=" or ","',
      );
    byName.set(`set-file ${name}`, { flag: 'set-file', name, file: `/${file}` });
  }
  return [...byName.values()];
}

export async function helmSource(context: SourceContext): Promise<ResolvedSource> {
  const { base, chart, definition, placeOf } = context;
  const { helm = {} } = context.source;
  const files = new NamedFiles(context);
  const values = (await valuesFiles(context, files)).map((path) => `/${path}`);
  const parameters = await parametersOf(context, files);
  const resolved = await prepare({
    ...base,
    tree: files.tree(),
    chart,
    namespace: helm.namespace || base.namespace,
    capabilities: capabilitiesFor(base, helm),
    app: {
      ...base.app,
      helm: {
        values,
        parameters,
        repositories: [],
        asTemplate: true,
        release: helm.releaseName || definition.name,
        crds: helm.skipCrds ? 'skip' : undefined,
        skipSchema: helm.skipSchemaValidation || undefined,
      },
    },
  });
  const isInGit = (path: string): boolean => !path.startsWith(MOUNT);
  return {
    ...resolved,
    renderer: 'helm',
    pins: [...(resolved.pins ?? []), ...files.pins],
    inputs: resolved.inputs?.filter(isInGit),
    places: [
      ...(resolved.places ?? []).filter((place) => !('file' in place) || isInGit(place.file)),
      ...(helm.values && !helm.valuesObject
        ? placeOf('values-text', 'helm', 'values')
        : placeOf('values', 'helm', 'valuesObject')),
      ...placeOf('parameters', 'helm', 'parameters'),
      ...(chart ? placeOf('chart-version', 'targetRevision') : []),
    ],
  };
}
