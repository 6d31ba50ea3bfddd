import { lineFinder } from '../../manifest/parse.js';
import type { AppSource } from '../../model/app.js';
import { withoutVolatile } from '../../model/app.js';
import { at, equal, type Json, type Path, stringAt, toPointer } from '../../model/json.js';
import type { CommitInfo } from '../../sources/git/types.js';
import type { ActionContext } from '../context.js';
import { inputsOf, walkHistory } from '../repository/commits.js';
import { findInFile, readAll, readSource } from '../repository/files.js';
import { type AppObject, objectIn } from '../repository/objects.js';
import { differingPaths } from '../workload/compare.js';

/** The commit and file that gave a field its value. */
export interface Origin extends Pick<CommitInfo, 'commit' | 'author' | 'time'> {
  file: string;
  line?: number;
}

/** An object as the commit that it was applied from renders it. */
interface Applied {
  source: AppSource;
  commit: string;
  object: AppObject;
}

/** By pointer into the rendered object. */
type Origins = Map<string, Origin>;

// Each step back may run helm or kustomize.
const MOST_RENDERINGS = 50;

/** `paths` lead to scalars of the rendered object. */
export async function originsOf(context: ActionContext, applied: Applied, paths: Path[]): Promise<Origins> {
  const direct = await byLine(context, applied, paths);
  const rest = paths.filter((path) => !direct.has(toPointer(path)));
  return new Map([...direct, ...(await byRendering(context, applied, rest))]);
}

/** Uses `git blame` for each one-line value that the object's own file has exactly as it was applied. */
async function byLine(
  { session, catalog }: ActionContext,
  { source, commit, object }: Applied,
  paths: Path[],
): Promise<Origins> {
  const origins: Origins = new Map();
  const written = findInFile(await readSource(await catalog.tree(source.source, commit), object.source), object);
  if (!written) return origins;
  const { file, index } = written;
  const commits = await session.repository(source.source).history().blame(commit, file.path);
  const lineOf = await lineFinder(file.text);
  for (const path of paths) {
    const there = String(at(object.resource, ...path)).includes('\n')
      ? undefined
      : pathWithSameValue(written.value, object.resource, path);
    const line = there && lineOf(index, [...written.path, ...there]);
    const info = line ? commits[line - 1] : undefined;
    if (info) origins.set(toPointer(path), originOf(info, file.path, line));
  }
  return origins;
}

/** For values from a chart, a patch or a variable: renders older commits to find the one that introduced each value. */
async function byRendering(context: ActionContext, applied: Applied, paths: Path[]): Promise<Origins> {
  const { source, commit, object } = applied;
  const origins: Origins = new Map();
  const now = withoutVolatile(object);
  let open = paths;
  let since: CommitInfo | undefined;
  const settle = async (settled: Path[]): Promise<void> => {
    if (!since || settled.length === 0) return;
    const fileOf = await filePicker(context, applied, since);
    for (const path of settled) origins.set(toPointer(path), originOf(since, fileOf(at(object.resource, ...path))));
  };
  let budget = MOST_RENDERINGS;
  for await (const { info, app } of paths.length > 0 ? walkHistory(context, source, commit) : []) {
    if (budget-- === 0) return origins;
    if (!app) continue;
    const then = objectIn(app, object);
    const old = then && withoutVolatile(then);
    await settle(open.filter((path) => !pathWithSameValue(old, now, path)));
    open = open.filter((path) => pathWithSameValue(old, now, path));
    if (open.length === 0) break;
    since = info;
  }
  await settle(open);
  return origins;
}

/** Guesses which of a commit's changed files set a value. It prefers a file that contains the value, then the object's own. */
async function filePicker(
  { session, catalog }: ActionContext,
  { source, object }: Applied,
  info: CommitInfo,
): Promise<(value: Json | undefined) => string> {
  const inputs = await inputsOf(source, info.commit);
  const history = session.repository(source.source).history();
  const changed = info.parent
    ? (await history.changedFiles(info.parent, info.commit, inputs)).map(({ path }) => path)
    : inputs;
  const files = await readAll(await catalog.tree(source.source, info.commit), changed);
  return (value) => {
    // An image's tag is often written apart from its name.
    const word =
      String(value)
        .split(/[:@\n]/)
        .findLast(Boolean) ?? '';
    const holding = files.filter(({ bytes }) => bytes.includes(word));
    const choices = (holding.length > 0 ? holding : files).map(({ path }) => path);
    return choices.includes(object.source) ? object.source : (choices[0] ?? object.source);
  };
}

function originOf({ commit, author, time }: CommitInfo, file: string, line?: number): Origin {
  return { commit, author, time, file, line };
}

function pathWithSameValue(other: Json | undefined, resource: Json, path: Path): Path | undefined {
  const there = matchingPath(resource, path, other);
  return there && equal(at(other, ...there), at(resource, ...path)) ? there : undefined;
}

/** Translates a path in `from` to the path of the same field in `to`, whose lists may have other items or another order. */
export function matchingPath(from: Json | undefined, path: Path, to: Json | undefined): Path | undefined {
  const [step, ...rest] = path;
  if (to === undefined) return undefined;
  if (step === undefined) return [];
  const child = at(from, step);
  // The server folds a Secret's stringData into its data.
  const key = step === 'data' && at(to, 'stringData', ...rest) !== undefined ? 'stringData' : step;
  const there = typeof step === 'number' && Array.isArray(to) ? positionIn(to, child, step) : key;
  const below = matchingPath(child, rest, at(to, there));
  return below && [there, ...below];
}

function positionIn(list: Json[], item: Json | undefined, hint: number): number {
  const name = stringAt(item, 'name');
  const fits = (candidate: Json | undefined): boolean =>
    candidate !== undefined &&
    (name === undefined
      ? differingPaths(item, candidate, undefined).length === 0
      : stringAt(candidate, 'name') === name);
  if (fits(list[hint])) return hint;
  const found = list.findIndex(fits);
  return found < 0 && name === undefined && hint < list.length ? hint : found;
}
