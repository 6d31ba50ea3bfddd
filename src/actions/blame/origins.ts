import { lineFinder } from '../../manifest/parse.js';
import type { AppSource } from '../../model/app.js';
import { at, equal, type Json, type Path, toPointer } from '../../model/json.js';
import { unlessRefused } from '../../sources/git/run.js';
import type { CommitInfo } from '../../sources/git/types.js';
import { type AppObject, objectIn, steady } from '../objects.js';
import { type Context, inputsOf, pastOf } from '../past.js';
import { readAll, readSource, writtenIn } from '../source-file.js';
import { counterpart } from './counterpart.js';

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

function originOf({ commit, author, time }: CommitInfo, file: string, line?: number): Origin {
  return { commit, author, time, file, line };
}

function holdsSame(other: Json | undefined, resource: Json, path: Path): Path | undefined {
  const there = counterpart(resource, path, other);
  return there && equal(at(other, ...there), at(resource, ...path)) ? there : undefined;
}

/** `git blame`, for the values that stand on one line of the object's own file just as they were applied. */
async function byLine(
  { session, catalog }: Context,
  { source, commit, object }: Applied,
  paths: Path[],
): Promise<Origins> {
  const origins: Origins = new Map();
  const written = writtenIn(await readSource(await catalog.tree(source.source, commit), object.source), object);
  if (!written) return origins;
  const { file, index } = written;
  // A file in a submodule has no past in this repository, apart from the commits that moved the submodule.
  const commits = await session.repository(source.source).history().blame(commit, file.path).catch(unlessRefused);
  const lineOf = await lineFinder(file.text);
  for (const path of paths) {
    const there = String(at(object.resource, ...path)).includes('\n')
      ? undefined
      : holdsSame(written.value, object.resource, path);
    const line = there && lineOf(index, [...written.path, ...there]);
    const info = line ? commits?.[line - 1] : undefined;
    if (info) origins.set(toPointer(path), originOf(info, file.path, line));
  }
  return origins;
}

/** Picks, of the files that a commit changed, one that holds a value; else the object's own; else any. */
async function filePicker(
  { session, catalog }: Context,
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

/** For what a chart, a patch or a variable gave: the commit since which the app has rendered that value. */
async function byRendering(context: Context, applied: Applied, paths: Path[]): Promise<Origins> {
  const { source, commit, object } = applied;
  const origins: Origins = new Map();
  const now = steady(object);
  let open = paths;
  let since: CommitInfo | undefined;
  const settle = async (settled: Path[]): Promise<void> => {
    if (!since || settled.length === 0) return;
    const fileOf = await filePicker(context, applied, since);
    for (const path of settled) origins.set(toPointer(path), originOf(since, fileOf(at(object.resource, ...path))));
  };
  let budget = MOST_RENDERINGS;
  for await (const { info, app } of paths.length > 0 ? pastOf(context, source, commit) : []) {
    if (budget-- === 0) return origins;
    if (!app) continue;
    const then = objectIn(app, object);
    const old = then && steady(then);
    await settle(open.filter((path) => !holdsSame(old, now, path)));
    open = open.filter((path) => holdsSame(old, now, path));
    if (open.length === 0) break;
    since = info;
  }
  await settle(open);
  return origins;
}

/** `paths` lead to scalars of the rendered object. */
export async function originsOf(context: Context, applied: Applied, paths: Path[]): Promise<Origins> {
  const direct = await byLine(context, applied, paths);
  const rest = paths.filter((path) => !direct.has(toPointer(path)));
  return new Map([...direct, ...(await byRendering(context, applied, rest))]);
}
