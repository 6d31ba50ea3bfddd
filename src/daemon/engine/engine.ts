import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Movement } from '../../cluster/watch-cache-mirror.js';
import type { ClusterSettings, Settings } from '../../config/settings.js';
import { type AppRef, type AppSource, appKey } from '../../model/app.js';
import { groupBy, remember } from '../../model/memo.js';
import { messageOf, type Problem, problemOf, TrueupError } from '../../model/problem.js';
import { openSession, type Session } from '../../sync/session.js';
import type { Trace } from '../drift/trace.js';
import { Watches } from '../drift/watches.js';
import type { Leadership } from '../leading/leadership.js';
import { inShard } from '../shard.js';
import { type Cron, parseCron, startBeat } from '../time/cron.js';
import { createCalendar } from '../time/windows.js';
import { NOT_FETCHED, Sources } from './sources.js';
import type { Context, Trigger } from './types.js';
import { Worker } from './worker.js';

interface EngineOptions extends Pick<Context, 'store' | 'metrics' | 'flights' | 'shard' | 'dryRun' | 'log'> {
  settings: Settings;
  /** Empty: all. */
  clusters: string[];
  leadership: Leadership;
  /** `problems()` may have changed. */
  onProblems(): void;
}

const WIND_DOWN_MS = 1000;

/** All that lives as long as one version of the config. */
export class Engine {
  readonly session: Session;
  readonly watches: Watches;
  private readonly context: Context;
  private readonly sources: Sources;
  private readonly workers = new Map<string, Worker>();
  private readonly refusals = new Map<string, Problem>();
  private readonly crons = new Map<string, Cron>();
  private readonly stirredAt = new Map<string, number>();
  private readonly work = new Set<Promise<unknown>>();
  private readonly stopping = new AbortController();
  private readonly stoppers: (() => void)[] = [];
  private listingErrors: Problem[] = [];

  constructor(private readonly options: EngineOptions) {
    const { settings, store, metrics, flights, shard, dryRun, log } = options;
    const { signal } = this.stopping;
    setMaxListeners(0, signal);
    this.watches = new Watches((cluster, movement) => this.moved(cluster, movement), log);
    this.session = openSession({ settings, log, command: 'daemon', metadataLister: this.watches.spotter });
    const { session, spawn, refresh } = this;
    const relist = this.list.bind(this);
    const calendar = createCalendar(settings.daemon);
    this.context = {
      session,
      store,
      metrics,
      flights,
      calendar,
      shard,
      dryRun,
      log,
      signal,
      stopped: false,
      spawn,
      refresh,
      relist,
    };
    this.sources = new Sources(session, this.context);
  }

  start(): void {
    this.stoppers.push(
      startBeat((from, to) => this.spawn(async () => this.beat(from, to))),
      this.options.store.subscribe((event) => event.type === 'app' && this.stir(event.record.outcome)),
    );
    this.staff(false);
    this.refresh('start', () => false);
  }

  /** Nothing new starts and waits end. A pass that is still writing goes on until `close` resolves. */
  async stop(): Promise<void> {
    this.stopping.abort();
    for (const stop of this.stoppers) stop();
    // On a dead cluster the work could take minutes.
    await Promise.race([Promise.all(this.work), sleep(WIND_DOWN_MS, undefined, { ref: false })]);
    this.context.stopped = true;
    this.options.flights.dropReaders();
  }

  /** After `stop`: it lets the writes in flight land, and then closes its connections. */
  async close(): Promise<void> {
    await Promise.all(this.options.flights.writing());
    this.watches.close();
    await this.session.close();
  }

  readonly refresh: Context['refresh'] = (trigger, wanted, sources = this.sources.names) => {
    for (const source of sources) {
      if (!this.sources.names.includes(source)) continue;
      this.spawn(async () => {
        await this.sources.fetch(source);
        await this.list(trigger, (app) => app.source === source && wanted(app));
      });
    }
  };

  /** Brings each cluster's worker in line with its election. */
  followLeadership(): void {
    const { leadership, store } = this.options;
    if (this.stopping.signal.aborted) return;
    for (const [cluster, worker] of this.workers) worker.follow(leadership.termOn(cluster), this.problemOn(cluster));
    store.setInfo({ clusters: [...this.workers].map(([name, { post }]) => ({ name, leading: !!post.term })) });
    this.showProblems();
  }

  problems(): Problem[] {
    return [
      ...[...this.workers.keys()].flatMap((cluster) => this.problemOn(cluster) ?? []),
      ...this.sources.names.flatMap((source) => this.sources.problemOf(source) ?? []),
      ...this.listingErrors.filter(({ code }) => code !== NOT_FETCHED),
    ];
  }

  awaited(): AppSource[] {
    return [...this.workers.values()].flatMap(({ post }) =>
      [...post.slots.values()]
        .filter(({ app, due }) => post.term && (due ?? post.runs.has(app.name)) && !this.options.store.get(app)?.led)
        .map(({ app }) => app),
    );
  }

  private readonly spawn = (work: () => Promise<unknown>): void => {
    if (this.stopping.signal.aborted) return;
    const done = work().catch((error: unknown) => {
      // A cluster or source that is out of reach is reported by the passes that need it.
      const expected = error instanceof TrueupError || this.stopping.signal.aborted;
      this.options.log[expected ? 'debug' : 'error']({ error: messageOf(error) }, 'background work failed');
    });
    this.work.add(done);
    void done.then(() => this.work.delete(done));
  };

  private moved(cluster: string, movement: Movement<Trace>): void {
    const name = movement.after?.app ?? movement.before?.app;
    if (name) this.stir({ name, cluster });
    this.workers.get(cluster)?.moved(movement);
  }

  private stir(app: AppRef): void {
    this.stirredAt.set(appKey(app), performance.now());
  }

  private beat(from: number, to: number): void {
    const { schedule, timezone } = this.session.settings.daemon;
    const fired = new Map<string, boolean>();
    const fires = (cron: string): boolean =>
      remember(fired, cron, () => remember(this.crons, cron, () => parseCron(cron, timezone))(from, to) !== undefined);
    const due = (app: AppSource): boolean => fires(app.schedule ?? schedule);
    const apps = [...this.workers.values()].flatMap(({ post }) => [...post.slots.values()].map(({ app }) => app));
    this.refresh('schedule', due, fires(schedule) ? undefined : new Set(apps.filter(due).map(({ source }) => source)));
    this.refresh('retry', () => false, this.sources.takeRetries(to));
    for (const worker of this.workers.values()) {
      worker.beat(to, (app) => this.stirredAt.get(appKey(app)) ?? 0);
      if (fires(schedule)) worker.look();
    }
    // Long enough for every blocked app to have seen it.
    for (const [key, at] of this.stirredAt) if (performance.now() - at > 600_000) this.stirredAt.delete(key);
  }

  private async list(trigger: Trigger, wanted: (app: AppSource) => boolean): Promise<void> {
    const snapshot = await this.sources.snapshot().catch((error: unknown) => {
      this.noteErrors([problemOf(error)]);
    });
    if (snapshot && !this.stopping.signal.aborted) {
      const { apps, errors } = snapshot.catalog;
      this.noteErrors(errors);
      this.staff(errors.length === 0);
      const ours = groupBy(
        apps.filter((app) => inShard(app, this.options.shard)),
        ({ cluster }) => cluster,
      );
      for (const [cluster, worker] of this.workers) worker.adopt(snapshot, ours.get(cluster) ?? [], trigger, wanted);
    }
    this.showProblems();
  }

  private noteErrors(errors: Problem[]): void {
    const known = new Set(this.listingErrors.map(({ message }) => message));
    for (const { code, message, source } of errors) {
      if (code !== NOT_FETCHED && !known.has(message)) this.options.log.error({ code, source }, message);
    }
    this.listingErrors = errors;
  }

  /** Has a worker, and stands for leader, on each cluster. Only a `complete` listing shows that one has gone. */
  private staff(complete: boolean): void {
    const { clusters: only, leadership, store } = this.options;
    const { session, workers } = this;
    const usable: ClusterSettings[] = [];
    this.refusals.clear();
    for (const name of session.clusterNames().filter((name) => only.length === 0 || only.includes(name))) {
      remember(workers, name, () => new Worker(name, this.context));
      try {
        usable.push(session.cluster(name));
      } catch (error) {
        this.refusals.set(name, problemOf(error));
      }
    }
    leadership.contest(usable, session.settings);
    if (complete) {
      leadership.keepOnly((name) => workers.has(name));
      for (const { outcome } of store.list()) if (!workers.has(outcome.cluster)) store.remove(outcome);
    }
    this.followLeadership();
  }

  /** Why a cluster cannot be led. */
  private problemOn(cluster: string): Problem | undefined {
    return this.refusals.get(cluster) ?? this.options.leadership.problemOn(cluster);
  }

  private showProblems(): void {
    if (this.stopping.signal.aborted) return;
    for (const [cluster, worker] of this.workers) {
      const lease = this.problemOn(cluster);
      worker.showStalled(({ source }) => (worker.post.term ? this.sources.problemOf(source) : lease));
    }
    this.options.onProblems();
  }
}
