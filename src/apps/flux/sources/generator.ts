// The ExternalArtifacts that an ArtifactGenerator puts together, as source-watcher does.
import { posix } from 'node:path';
import picomatch from 'picomatch';
import { serialize } from '../../../manifest/json.js';
import { listAt, stringAt } from '../../../model/json.js';
import { remember } from '../../../model/memo.js';
import { mergeDeep } from '../../../model/paths.js';
import { describe, type StringMap } from '../../../model/resource.js';
import { fits } from '../../../model/wildcard.js';
import { nameWithin, parentOf, readOne } from '../../../render/files.js';
import { unpack } from '../../../sources/archive.js';
import { type Borrowed, borrowedBytes, treeOfBorrowed } from '../../../sources/mount.js';
import type { TreeEntry } from '../../../sources/tree.js';
import { fieldError, readFields } from '../../units/fields.js';
import type { Definition, UnitScope } from '../../units/types.js';
import { globMatcher } from '../glob.js';
import { type ArtifactGeneratorSpec, artifactGeneratorSpec } from '../schemas.js';
import { parseValues } from '../values.js';
import { type Artifact, inSource, type Reference, referenceAt } from './artifact.js';
import { defaultFilter } from './source-ignore.js';

type Copy = ArtifactGeneratorSpec['artifacts'][number]['copy'][number];

/** `origin` is its path in the tree that people edit. */
type Staged = Map<string, Borrowed & { origin?: string }>;

const GLOB = /[*?[\]]/;
const TARBALL = /\.(tar\.gz|tgz)$/i;
const CAPTURE = /\{([A-Za-z_]\w*)\}/g;

class CopyError extends Error {}

function splitAlias(text: string): [alias: string, path: string] {
  const [alias = '', path = ''] = text.slice(1).split(/\/(.*)/s);
  return [alias, path];
}

/** An exclusion may be written from the source's root, from the folder that is copied, or as a bare name. */
function exclusionOf(patterns: string[] = [], base: string): (path: string) => boolean {
  const tests = patterns.filter(Boolean).map((pattern) => {
    const matches = picomatch(pattern, { dot: true, noext: true, nonegate: true });
    return (path: string): boolean =>
      [path, nameWithin(base, path), ...(pattern.includes('/') ? [] : [posix.basename(path)])].some(
        (form) => form !== '' && matches(form),
      );
  });
  return (path) => tests.some((test) => test(path));
}

/** Whether the file is excluded, or a folder between it and `top`, which counts too. */
function isExcludedBelow(top: string, path: string, isExcluded: (path: string) => boolean): boolean {
  return (
    path.length >= top.length && path !== '' && (isExcluded(path) || isExcludedBelow(top, parentOf(path), isExcluded))
  );
}

/** The files that `from` selects, each with its place in the artifact. `direct`: it was named, rather than its folder. */
async function selected(
  { from, to, exclude, strategy }: Copy,
  source: Artifact,
  staged: Staged,
): Promise<{ entry: TreeEntry; path: string; direct: boolean }[]> {
  const pattern = inSource(splitAlias(from)[1]);
  const target = inSource(splitAlias(to)[1]);
  const steps = pattern.split('/');
  const firstGlob = steps.findIndex((step) => GLOB.test(step));
  const base = steps.slice(0, firstGlob < 0 ? undefined : firstGlob).join('/');
  const entries = await source.tree.list(base);
  if (firstGlob < 0) {
    const [file] = entries;
    if (!file) throw new CopyError(`there is no ${pattern}`);
    if (file.path === pattern) {
      const intoFolder = to.endsWith('/') || [...staged.keys()].some((path) => path.startsWith(`${target}/`));
      const path = intoFolder ? posix.join(target, posix.basename(pattern)) : target;
      if (strategy === 'Extract' && !TARBALL.test(pattern)) throw new CopyError(`${pattern} is no .tar.gz or .tgz`);
      return exclusionOf(exclude, '')(pattern) ? [] : [{ entry: file, path, direct: true }];
    }
    if (strategy === 'Extract') throw new CopyError('a folder cannot be extracted');
    const isExcluded = exclusionOf(exclude, base);
    return entries
      .filter(({ path }) => !isExcludedBelow(`${base}/`, path, isExcluded))
      .map((entry) => ({ entry, path: nameWithin(parentOf(base), entry.path), direct: false }))
      .map((each) => ({ ...each, path: posix.join(target, each.path) }));
  }
  // Only in an Extract does ** cross folders. Otherwise it is a *, and a folder that it matches is copied whole.
  const tests = steps.map(globMatcher);
  const deep = picomatch(pattern, { dot: true });
  const matched = entries.filter(({ path }) =>
    strategy === 'Extract'
      ? deep(path)
      : path.split('/').length >= steps.length && tests.every((test, i) => test(path.split('/')[i] ?? '')),
  );
  const isExcluded = exclusionOf(exclude, base);
  const kept = matched.filter(
    ({ path }) => !isExcludedBelow(path.split('/', steps.length).join('/'), path, isExcluded),
  );
  if (kept.length === 0)
    throw new CopyError(`no file ${matched.length > 0 ? 'that is not excluded ' : ''}matches ${pattern}`);
  const stripped = pattern === `${base}/**` ? base : '';
  return kept.map((entry) => ({
    entry,
    path: posix.join(target, nameWithin(stripped, entry.path)),
    direct: entry.path.split('/').length === steps.length,
  }));
}

async function copyInto(staged: Staged, copy: Copy, source: Artifact): Promise<void> {
  const { tree } = source;
  for (const { entry, path, direct } of await selected(copy, source, staged)) {
    const earlier = staged.get(path);
    if (copy.strategy === 'Extract') {
      const files = TARBALL.test(entry.path) ? await unpack(await readOne(tree, entry), entry.path) : [];
      for (const [name, { type, bytes }] of files)
        if (type === 'file') staged.set(posix.join(inSource(splitAlias(copy.to)[1]), name), borrowedBytes(bytes));
    } else if (copy.strategy === 'Merge' && direct && earlier) {
      const base = await parseValues(await readOne(earlier.tree, earlier.entry), earlier.origin ?? path);
      const over = await parseValues(await readOne(tree, entry), source.pathOf(entry.path));
      const bytes = Buffer.from(serialize(mergeDeep(base, over)));
      staged.set(path, { ...borrowedBytes(bytes), origin: source.pathOf(entry.path) });
    } else staged.set(path, { tree, entry, origin: source.pathOf(entry.path) });
  }
}

/** What `{name}` stands for in each folder that `pathPattern` matches. */
async function capturesIn(pattern: string, source: Artifact): Promise<StringMap[]> {
  const names = [...pattern.matchAll(CAPTURE)].map(([, name = '']) => name);
  const literals = pattern.split(/\{[A-Za-z_]\w*\}/).map((text) => text.replace(/\W/g, '\\$&'));
  const matcher = new RegExp(`^${literals.join('([^/]+)')}$`);
  const depth = pattern.split('/').length;
  const folders = new Set((await source.tree.list('')).map(({ path }) => parentOf(path).split('/', depth).join('/')));
  return [...folders].flatMap((folder) => {
    const values = matcher.exec(folder)?.slice(1);
    return values ? [Object.fromEntries(names.map((name, i) => [name, values[i] ?? '']))] : [];
  });
}

function filled(text: string, captures: StringMap): string {
  return text.replace(CAPTURE, (whole, name: string) => stringAt(captures, name) ?? whole);
}

async function assembled(staged: Staged, sources: Artifact[], revision: Artifact | undefined): Promise<Artifact> {
  const keeps = defaultFilter();
  const files = new Map([...staged].filter(([path]) => keeps(path)));
  const [first] = sources;
  const hasOneOrigin = sources.every(({ files: other }) => other.commit === first?.files.commit);
  const pathOf = (path: string): string => {
    const [name = '', { origin = '' } = {}] = files.has(path)
      ? [path, files.get(path)]
      : ([...files].find(([each]) => each.startsWith(`${path}/`)) ?? []);
    const rest = name.slice(path.length);
    return origin.endsWith(rest) && origin ? origin.slice(0, origin.length - rest.length) : path;
  };
  const tree = treeOfBorrowed(revision?.tree.commit ?? (await treeOfBorrowed('', files).idOf('')) ?? '', files);
  const pins = sources.flatMap((source) => source.pins);
  return first && hasOneOrigin
    ? { tree, pins, files: first.files, pathOf }
    : { tree, pins, files: tree, pathOf: String };
}

/** Undefined if the generator makes no artifact of that name. */
async function generate(
  generator: Definition,
  name: string,
  open: (reference: Reference) => Promise<Artifact>,
): Promise<Artifact | undefined> {
  const { sources, artifacts, pathPattern } = await readFields(generator, artifactGeneratorSpec, ['spec']);
  const opened = new Map<string, Promise<Artifact>>();
  const sourceOf = async (text: string, field: (string | number)[]): Promise<Artifact> => {
    const [alias] = splitAlias(text);
    const index = sources.findIndex((source) => source.alias === alias);
    if (index < 0) throw await fieldError(generator, field, `names @${alias}, which is not among the sources`);
    return remember(opened, alias, () => open(referenceAt(generator, ['spec', 'sources', index])));
  };
  const matches = pathPattern
    ? await capturesIn(splitAlias(pathPattern)[1], await sourceOf(pathPattern, ['spec', 'pathPattern']))
    : [{}];
  const [made, second] = matches.flatMap((captures) =>
    artifacts.flatMap((artifact, index) =>
      filled(artifact.name, captures).toLowerCase() === name ? { ...artifact, index, captures } : [],
    ),
  );
  if (!made) return undefined;
  const field = ['spec', 'artifacts', made.index];
  if (second) throw await fieldError(generator, field, `makes the artifact ${name} twice`);
  const staged: Staged = new Map();
  for (const [index, written] of made.copy.entries()) {
    const copy = { ...written, from: filled(written.from, made.captures), to: filled(written.to, made.captures) };
    await copyInto(staged, copy, await sourceOf(copy.from, [...field, 'copy', index, 'from'])).catch(
      async (error: unknown) => {
        if (!(error instanceof CopyError)) throw error;
        throw await fieldError(
          generator,
          [...field, 'copy', index],
          `cannot be copied: ${error.message}`,
          'missing-path',
        );
      },
    );
  }
  const revision = made.revision ? await sourceOf(made.revision, [...field, 'revision']) : undefined;
  return assembled(staged, await Promise.all(opened.values()), revision);
}

export async function generatedArtifact(
  { from, field, to }: Reference,
  scope: UnitScope,
  open: (reference: Reference) => Promise<Artifact>,
): Promise<Artifact> {
  const mayMake = ({ namespace, resource }: Definition): boolean =>
    namespace === to.namespace &&
    listAt(resource, 'spec', 'artifacts').some((each) =>
      fits((stringAt(each, 'name') ?? '').replace(CAPTURE, '*'), to.name),
    );
  for (const generator of scope.all('ArtifactGenerator').filter(mayMake)) {
    const artifact = await generate(generator, to.name, open);
    if (artifact) return artifact;
  }
  throw await fieldError(
    from,
    field,
    `names ${describe(to)}, which no ArtifactGenerator of the tree makes`,
    'missing-source',
  );
}
