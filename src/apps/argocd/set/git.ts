import { posix } from 'node:path';
import { parseDocuments } from '../../../manifest/parse.js';
import { decodeText } from '../../../manifest/text.js';
import { isObject, type JsonObject, type Path } from '../../../model/json.js';
import { TrueupError } from '../../../model/problem.js';
import { locate, parentOf, readOne } from '../../../render/files.js';
import type { Tree } from '../../../sources/tree.js';
import { fieldError } from '../../units/fields.js';
import { globMatches } from '../glob.js';
import { fetchGit } from '../source/fetch.js';
import { fixedPart } from '../written.js';
import type { SetContext } from './context.js';
import { flattened, normalized, type Parameters } from './parameters.js';
import type { Generator } from './schema.js';

type Git = NonNullable<Generator['git']>;
type Patterns = NonNullable<Git['files']>;

/** An `exclude` wins in any order. */
function chosen(paths: string[], patterns: Patterns, matches: (pattern: string, path: string) => boolean): string[] {
  return paths.filter((path) => {
    const matching = patterns.filter((pattern) => matches(pattern.path, path));
    return matching.length > 0 && matching.every(({ exclude }) => !exclude);
  });
}

/** The files that the patterns could lead to. To list the whole repository would fetch each of its submodules. */
async function filesNear(tree: Tree, patterns: Patterns): Promise<string[]> {
  const entries = await Promise.all(patterns.map(({ path, exclude }) => (exclude ? [] : tree.list(fixedPart(path)))));
  return [...new Set(entries.flat().map(({ path }) => path))].sort();
}

function foldersOf(files: string[], patterns: Patterns): string[] {
  const folders = new Set<string>();
  for (const file of files)
    for (let folder = parentOf(file); folder && !folders.has(folder); folder = parentOf(folder)) folders.add(folder);
  const visible = [...folders].filter((folder) => !/(^|\/)\./.test(folder)).sort();
  return chosen(visible, patterns, (pattern, path) => globMatches(pattern, path, { bySteps: true, braces: false }));
}

/** As `git ls-files` takes a path: `*` crosses slashes, and a folder stands for all in it. */
function filesOf(files: string[], patterns: Patterns): string[] {
  return chosen(files, patterns, (written, path) => {
    const pattern = posix.normalize(written).replace(/\/$/, '');
    return pattern === '.' || path.startsWith(`${pattern}/`) || globMatches(pattern, path, { braces: false });
  });
}

async function objectsIn(tree: Tree, path: string): Promise<JsonObject[]> {
  const entry = (await locate(tree, path))?.file;
  if (!entry) return [];
  const { value = {} } = (await parseDocuments(decodeText(await readOne(tree, entry), path), path)).documents[0] ?? {};
  const objects = [value].flat();
  if (objects.every(isObject)) return objects;
  throw new TrueupError(
    'bad-definition',
    'a git generator reads this file, which must be a mapping or a list of them',
    path,
  );
}

function parametersFor(
  { isGo }: SetContext,
  { pathParamPrefix: prefix }: Git,
  folder: string,
  filename?: string,
  content: JsonObject = {},
): Parameters {
  const basename = posix.basename(folder);
  const names = {
    basename,
    basenameNormalized: normalized(basename),
    ...(filename && { filename, filenameNormalized: normalized(filename) }),
  };
  const segments = folder.split('/');
  if (isGo) {
    const path = { path: folder, ...names, segments };
    return { ...content, ...(prefix ? { [prefix]: { path } } : { path }) };
  }
  const key = prefix ? `${prefix}.path` : 'path';
  const indexed = Object.fromEntries(segments.map((segment, i) => [`${key}[${i}]`, segment]));
  return { ...flattened(content), ...flattened({ [key]: names }), [key]: folder, ...indexed };
}

export async function gitParameters(context: SetContext, git: Git, field: Path): Promise<Parameters[]> {
  const { directories = [], files = [] } = git;
  if (directories.length + files.length === 0)
    throw await fieldError(context.definition, field, 'must have directories or files');
  const { tree, pin } = await fetchGit(context, git.repoURL, git.revision);
  context.pins.push(pin);
  const paths = await filesNear(tree, directories.length > 0 ? directories : files);
  if (directories.length > 0) return foldersOf(paths, directories).map((folder) => parametersFor(context, git, folder));
  const found = filesOf(paths, files);
  if (tree.commit === context.scope.root.commit) context.inputs.push(...found);
  const read = async (path: string): Promise<Parameters[]> =>
    (await objectsIn(tree, path)).map((content) =>
      parametersFor(context, git, posix.dirname(path), posix.basename(path), content),
    );
  return (await Promise.all(found.map(read))).flat();
}
