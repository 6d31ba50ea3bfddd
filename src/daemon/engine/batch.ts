import { setMaxListeners } from 'node:events';
import type { Term } from '../../cluster/lease.js';
import type { AppDefinition } from '../../model/app.js';
import type { AppOutcome, Progress } from '../../model/outcome.js';
import { problemOf, TrueupError } from '../../model/problem.js';
import { appOutcome } from '../../sync/outcome.js';
import { runPass } from '../../sync/pass.js';
import type { Post } from './post.js';
import type { Context, Run, Snapshot, Trigger } from './types.js';

/** How long the apps of a pass wait for one that is slow to render. */
const CONTEST_PATIENCE_MS = 2000;
const SHOWN_PHASES: Progress['phase'][] = ['applying', 'waiting', 'pruning'];

/** Apps of one cluster that go in one pass. */
export interface Batch {
  snapshot: Snapshot;
  trigger: Trigger;
  dryRun: boolean;
  apps: AppDefinition[];
  /** Makes it a search for apps that have left the config: asked which of them to take on. */
  strays?(app: AppDefinition): boolean;
  /** As each app is free again. There is no outcome for one with no resources and no inventory. */
  onEnd(app: AppDefinition, outcome: AppOutcome | undefined, aborted: boolean): void;
}

/**
 * Claims the apps before it first yields, and frees each as it ends, so that a slow one holds up no other.
 * True when nothing went wrong with the pass itself.
 */
export async function runBatch(post: Post, term: Term, batch: Batch, context: Context): Promise<boolean> {
  const { cluster } = post;
  const { snapshot, trigger, dryRun } = batch;
  const claims = new Map<string, { app: AppDefinition; run: Run }>();
  const began = performance.now();
  let land: (() => void) | undefined;
  // Not AbortSignal.any(): on Node 20 each use leaves something behind on a signal that lives long.
  const abort = new AbortController();
  setMaxListeners(0, abort.signal);
  const stop = (): void => {
    abort.abort();
    for (const { run } of claims.values()) run.abort.abort();
  };

  function claim(app: AppDefinition): void {
    const run = { abort: new AbortController(), writes: () => land !== undefined };
    claims.set(app.name, { app, run });
    post.runs.set(app.name, run);
  }

  function end(name: string, outcome: AppOutcome | undefined): void {
    const { app, run } = claims.get(name) ?? {};
    if (!app || !run || post.runs.get(name) !== run) return;
    post.runs.delete(name);
    batch.onEnd(app, outcome, run.abort.signal.aborted);
  }

  function select(app: AppDefinition): boolean {
    if (app.cluster !== cluster) return false;
    if (!context.stopped && !claims.has(app.name) && !post.runs.has(app.name) && batch.strays?.(app)) claim(app);
    return claims.has(app.name);
  }

  function onProgress({ app: name, cluster: where, phase }: Progress): void {
    const { app, run } = (where === cluster && claims.get(name)) || {};
    if (!app || !run || run.phase === phase || post.runs.get(name) !== run) return;
    run.phase = phase;
    if (run.superseded) post.supersede(name);
    if (dryRun || context.stopped || !SHOWN_PHASES.includes(phase)) return;
    const { store } = context;
    if (!store.get(app)) {
      const first = appOutcome(app, { state: 'out-of-sync', reason: 'its first sync is under way' });
      store.record(first, { led: true, source: app.source, ref: app.ref });
    }
    store.amend(app, (record) => ({ ...record, phase }));
  }

  for (const app of batch.apps) claim(app);
  for (const signal of [context.signal, term.signal]) signal.addEventListener('abort', stop);
  try {
    const { errors } = await runPass(context.session, snapshot.catalog, {
      dryRun,
      clusters: [cluster],
      select,
      orphans: batch.strays !== undefined,
      health: true,
      contestPatienceMs: CONTEST_PATIENCE_MS,
      signal: abort.signal,
      signalFor: (app) => (app.cluster === cluster && claims.get(app.name)?.run.abort.signal) || abort.signal,
      mayFollow(app, revision) {
        post.provenance.saw(app.name, revision);
        return post.isFresh(app, snapshot);
      },
      fence() {
        if (context.stopped && !land) throw new TrueupError('interrupted', 'the daemon has stopped this pass');
        term.fence();
        land ??= context.flights.takeOff(cluster);
      },
      onProgress,
      onApp: (outcome) => outcome.cluster === cluster && end(outcome.name, outcome),
    });
    return errors.length === 0;
  } catch (error) {
    for (const { app } of claims.values()) end(app.name, appOutcome(app, { errors: [problemOf(error)] }));
    return false;
  } finally {
    for (const signal of [context.signal, term.signal]) signal.removeEventListener('abort', stop);
    for (const name of claims.keys()) end(name, undefined);
    land?.();
    const seconds = (performance.now() - began) / 1000;
    if (batch.apps.length > 0) {
      context.metrics.passEnded(trigger, seconds);
      context.log.info({ cluster, trigger, dryRun, apps: claims.size, ms: Math.round(seconds * 1000) }, 'pass ended');
    }
  }
}
