import { setMaxListeners } from 'node:events';
import type { Term } from '../../cluster/lease.js';
import type { AppDefinition } from '../../model/app.js';
import type { AppOutcome, Progress } from '../../model/outcome.js';
import { problemOf, TrueupError } from '../../model/problem.js';
import { appOutcome } from '../../sync/outcome.js';
import { runPass } from '../../sync/pass.js';
import type { Trigger } from '../queue/item.js';
import type { RunningSync } from '../queue/work-queue.js';
import { activityAfter } from '../status.js';
import type { Activity } from '../store.js';
import type { ClusterApps } from './cluster-apps.js';
import { syncResultOf } from './outcomes.js';
import type { Services } from './services.js';
import { fetchTimeOf, type GitSnapshot } from './sources.js';

/** How long the apps of a pass wait for one that is slow to render, to learn whether it claims their objects. */
const SLOW_RENDER_WAIT_MS = 2000;
/** An app that has no record yet gets one when its sync comes this far. */
const LASTING_PHASES: Progress['phase'][] = ['applying', 'waiting', 'pruning'];

export interface BatchOptions {
  term: Term;
  snapshot: GitSnapshot;
  trigger: Trigger;
  dryRun: boolean;
  priority?: boolean;
  apps: AppDefinition[];
  /** Makes the pass look for apps that have left the config, and says which of them it takes. */
  takesOrphan?(app: AppDefinition): boolean;
  /** Called as each app ends. An app with no resources and no inventory has no outcome. */
  onEnd(app: AppDefinition, outcome: AppOutcome | undefined, aborted: boolean): void;
}

export type BatchServices = Pick<
  Services,
  'session' | 'queue' | 'store' | 'metrics' | 'writes' | 'log' | 'stopping' | 'stopped'
>;

/** One pass over apps of one cluster. Each app is finished in the queue as it ends, so a slow one holds up no other. */
export class Batch {
  private readonly syncs = new Map<string, { app: AppDefinition; sync: RunningSync }>();
  private readonly activities = new Map<string, Activity>();
  // Not AbortSignal.any(): on Node 20 each use leaks a little on a long-lived signal.
  private readonly aborter = new AbortController();
  /** Set from the first write on. */
  private endWrites?: () => void;

  constructor(
    private readonly apps: ClusterApps,
    private readonly options: BatchOptions,
    private readonly services: BatchServices,
  ) {
    setMaxListeners(0, this.aborter.signal);
  }

  /** Starts the apps in the queue before it first yields. True unless the pass as a whole had an error. */
  async run(): Promise<boolean> {
    const { stopping, stopped } = this.services;
    const startedAt = performance.now();
    const listeners = [
      [stopping, this.abort],
      [this.options.term.signal, this.abort],
      [stopped, this.releaseUnlessWriting],
    ] as const;
    for (const app of this.options.apps) this.start(app);
    for (const [signal, listener] of listeners) signal.addEventListener('abort', listener);
    try {
      return await this.pass();
    } catch (error) {
      for (const { app } of this.syncs.values()) this.end(app.name, appOutcome(app, { errors: [problemOf(error)] }));
      return false;
    } finally {
      for (const [signal, listener] of listeners) signal.removeEventListener('abort', listener);
      for (const name of this.syncs.keys()) this.end(name, undefined);
      this.endWrites?.();
      if (this.options.apps.length > 0) this.report(performance.now() - startedAt);
    }
  }

  private async pass(): Promise<boolean> {
    const { apps, options } = this;
    const { cluster } = apps;
    const { signal } = this.aborter;
    const { errors } = await runPass(this.services.session, options.snapshot.catalog, {
      dryRun: options.dryRun,
      clusters: [cluster],
      select: (app) => app.cluster === cluster && this.select(app),
      orphans: options.takesOrphan !== undefined,
      health: true,
      unattended: true,
      priority: options.priority,
      contestPatienceMs: SLOW_RENDER_WAIT_MS,
      signal,
      signalFor: (app) => (app.cluster === cluster && this.syncs.get(app.name)?.sync.signal) || signal,
      mayFollow(app, revision) {
        apps.guard.observe(app.name, revision);
        return apps.isFresh(app, options.snapshot);
      },
      fence: () => this.beforeWrite(),
      onProgress: (progress) => progress.cluster === cluster && this.progress(progress),
      onApp: (outcome) => outcome.cluster === cluster && this.end(outcome.name, outcome),
    });
    return errors.length === 0;
  }

  private start(app: AppDefinition): void {
    const sync = this.services.queue.start(app);
    if (sync) this.syncs.set(app.name, { app, sync });
  }

  private select(app: AppDefinition): boolean {
    const free = !this.syncs.has(app.name) && !this.apps.isRunning(app.name) && !this.services.stopped.aborted;
    if (free && this.options.takesOrphan?.(app)) this.start(app);
    return this.syncs.has(app.name);
  }

  private beforeWrite(): void {
    const { stopped, writes } = this.services;
    if (stopped.aborted && !this.endWrites) throw new TrueupError('interrupted', 'the daemon has stopped this pass');
    this.options.term.fence();
    this.endWrites ??= writes.begin(this.apps.cluster);
  }

  private progress(progress: Progress): void {
    const { app: name, phase } = progress;
    const { store, stopped } = this.services;
    const { app, sync } = this.syncs.get(name) ?? {};
    if (!app || !sync || sync.isFinished()) return;
    if (this.apps.queueItem(name).running?.phase !== phase) sync.progress(phase);
    if (stopped.aborted || phase === 'done') return;
    const activity = activityAfter(this.activities.get(name), progress, new Date().toISOString());
    this.activities.set(name, activity);
    if (!store.get(app) && !this.options.dryRun && LASTING_PHASES.includes(phase)) {
      const first = appOutcome(app, { state: 'out-of-sync', reason: 'its first sync is under way' });
      store.record(first, { led: true, source: app.source, ref: app.ref });
    }
    const fetchedAt = activity.wanted && fetchTimeOf(this.options.snapshot, app.source);
    store.amend(app, (record) => ({ ...record, activity, fetchedAt: fetchedAt ?? record.fetchedAt }));
  }

  private end(name: string, outcome: AppOutcome | undefined): void {
    const { app, sync } = this.syncs.get(name) ?? {};
    if (!app || !sync || sync.isFinished()) return;
    // An orphan needs no retry of its own: the next sweep finds it again.
    sync.finish(outcome && !this.options.takesOrphan ? syncResultOf(outcome) : undefined);
    this.options.onEnd(app, outcome, sync.signal.aborted);
  }

  private readonly abort = (): void => {
    this.aborter.abort();
    for (const { sync } of this.syncs.values()) sync.abort();
  };

  /** A read from a dead cluster can hang for minutes, and must not keep the apps from the next engine. */
  private readonly releaseUnlessWriting = (): void => {
    if (!this.endWrites) for (const { sync } of this.syncs.values()) sync.finish();
  };

  private report(ms: number): void {
    const { trigger, dryRun } = this.options;
    const fields = { cluster: this.apps.cluster, trigger, dryRun, apps: this.syncs.size, ms: Math.round(ms) };
    this.services.metrics.passEnded(trigger, ms / 1000);
    this.services.log.info(fields, 'pass ended');
  }
}
