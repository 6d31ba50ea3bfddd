import type { App, AppSource } from '../../model/app.js';
import type { Pin } from '../../model/pin.js';
import { type Problem, TrueupError } from '../../model/problem.js';
import { unlessUnavailable } from '../../sources/fetcher.js';
import type { CommitInfo } from '../../sources/git/types.js';
import type { Tree } from '../../sources/tree.js';
import { type Catalog, openCatalog } from '../../sync/catalog.js';
import type { ActionContext } from '../context.js';
import { requireRendered } from './objects.js';

interface AppAtCommit {
  info: CommitInfo;
  /** Absent where the app was missing, broken or unsigned. */
  app?: App;
}

const COMMITS_PER_CATALOG = 16;
const COMMITS_PER_FETCH = 64;

// These errors are not the commit's fault. Skipping a commit for one of them would renumber the revisions, so they are thrown.
const TRANSIENT =
  /^(interrupted|cache|unreachable|unauthorized|missing-program|git(-(files|missing|timeout|remote|credentials|host-key))?)$/;

export function isTransient({ code }: Pick<Problem, 'code'>): boolean {
  return TRANSIENT.test(code);
}

export function covers(folders: Iterable<string>, path: string): boolean {
  return [...folders].some((folder) => folder === '' || `${path}/`.startsWith(`${folder}/`));
}

/** The files and folders that an app's rendering reads at a commit. */
export async function inputsOf(source: AppSource, commit: string): Promise<string[]> {
  const resolved = await source.resolve({ ref: commit, sealed: true }).catch(unlessUnavailable);
  const outermost: string[] = [];
  for (const path of (resolved?.inputs ?? [source.origin.path]).toSorted())
    if (!covers(outermost, path)) outermost.push(path);
  return outermost;
}

/** The catalog as it would be if this app's branch were at another commit. */
export function catalogAt(
  { session, signal }: ActionContext,
  { source, ref }: AppSource,
  commit: string,
): Promise<Catalog> {
  const pin = (name: string, at: string | undefined): string | undefined =>
    name === source && at === ref ? commit : undefined;
  return openCatalog(session, { signal, fetch: (name) => name !== source, pin });
}

/** The same for files that need not be committed. Its apps are read from them by `tree.commit`. */
export function catalogWith(
  { session, signal }: ActionContext,
  { source, ref }: AppSource,
  tree: Tree,
): Promise<Catalog> {
  const draft = (name: string, at: string | undefined): Tree | undefined =>
    at === tree.commit || (name === source && at === ref) ? tree : undefined;
  return openCatalog(session, { signal, fetch: () => false, draft });
}

/** Undefined when the app is missing, broken or unsigned at that commit. */
export async function appAt(
  { catalog, signal }: ActionContext,
  source: AppSource,
  commit: string,
  pins?: Pin[],
): Promise<App | undefined> {
  if (signal?.aborted) throw new TrueupError('interrupted', 'interrupted');
  const app = await catalog.load(source, { ref: commit, pins }).catch((error) => {
    if (!(error instanceof TrueupError) || isTransient(error)) throw error;
    return undefined;
  });
  const fault = app?.errors.find(isTransient);
  if (fault) throw new TrueupError(fault.code, fault.message, fault.source, fault.mentions);
  return app?.errors.length === 0 ? app : undefined;
}

/** The app at each commit that could have changed it, newest first. A commit is rendered only when the caller asks for it. */
export async function* walkHistory(context: ActionContext, app: AppSource, head: string): AsyncGenerator<AppAtCommit> {
  const { session, signal } = context;
  const history = session.repository(app.source).history();
  const paths = new Set([app.origin.path, ...(await inputsOf(app, head))]);
  let queue = await history.log(head, [...paths]);
  let { catalog } = context;
  for (let info = queue.shift(), step = 1; info; info = queue.shift(), step++) {
    // A catalog keeps every tree that it has read, so replace it now and then to bound memory.
    if (step % COMMITS_PER_CATALOG === 0) catalog = await openCatalog(session, { signal, fetch: () => false });
    if (step % COMMITS_PER_FETCH === 1)
      await history.prefetch([info, ...queue.slice(0, COMMITS_PER_FETCH - 1)], [...paths]);
    const source = catalog.find(app) ?? app;
    yield { info, app: await appAt({ ...context, catalog }, source, info.commit) };
    if (!info.parent) return;
    // Before this commit the app may have read a base or a values file that it no longer does.
    const known = paths.size;
    for (const path of await inputsOf(source, info.parent)) if (!covers(paths, path)) paths.add(path);
    if (paths.size > known) queue = await history.log(info.parent, [...paths]);
  }
}

/** The app at the newest commit, up to this one, at which it renders. */
export async function lastRenderable(context: ActionContext, source: AppSource, commit: string): Promise<App> {
  for await (const { app } of walkHistory(context, source, commit)) if (app) return app;
  return requireRendered(await context.catalog.load(source, { ref: commit }));
}
