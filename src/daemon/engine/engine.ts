import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ObjectChange } from '../../cluster/informer.js';
import type { ClusterSettings, Settings } from '../../config/settings.js';
import { type AppRef, type AppSource, appKey } from '../../model/app.js';
import { remember } from '../../model/memo.js';
import { isFetched } from '../../model/pin.js';
import { messageOf, type Problem, problemOf, TrueupError } from '../../model/problem.js';
import type { Catalog } from '../../sync/catalog.js';
import { openSession, type Session } from '../../sync/session.js';
import type { SessionMemory } from '../../sync/types.js';
import type { WatchedMetadata } from '../drift/edits.js';
import { Watches } from '../drift/watches.js';
import type { Leadership } from '../leader-election/leadership.js';
import type { Trigger } from '../queue/item.js';
import { inShard, servesCluster } from '../shard.js';
import type { DaemonProblem } from '../store.js';
import { coalesce } from '../time/coalesce.js';
import { Scheduler, startTicker } from '../time/cron.js';
import { createCalendar, detectCalendarChanges } from '../time/windows.js';
import { BlockedApps } from './blocked-apps.js';
import { type AppSelector, ClusterWorker, type Fetcher } from './cluster-worker.js';
import type { Services } from './services.js';
import { NOT_FETCHED, Sources } from './sources.js';

interface EngineOptions extends Pick<Services, 'queue' | 'store' | 'metrics' | 'writes' | 'shard' | 'dryRun' | 'log'> {
  settings: Settings;
  /** Empty: all. */
  clusters: string[];
  leadership: Leadership;
  memory: SessionMemory;
  /** `problems()` may have changed. */
  onProblems(): void;
}

const WIND_DOWN_MS = 1000;
/** Each listing covers the whole fleet and lives as long as an app uses it, so the clusters that start close together share one. */
const START_GAP_MS = { perCluster: 20, longest: 10_000 };
const NO_APP: AppSelector = () => false;

/**
 * Everything that lives as long as one version of the config. The path of a commit through it:
 *
 *   schedule or webhook -> fetchAndEnqueue -> ClusterWorker.onListing -> WorkQueue -> SyncRunner -> Batch -> runPass
 */
export class Engine implements Fetcher {
  readonly session: Session;
  readonly watches: Watches;
  /** The latest listing. */
  catalog?: Catalog;
  private readonly services: Services;
  private readonly sources: Sources;
  private readonly scheduler: Scheduler;
  private readonly calendarChanged: (now: number) => boolean;
  private readonly workers = new Map<string, ClusterWorker>();
  /** The clusters whose credentials cannot be had, and why. */
  private readonly unusableClusters = new Map<string, Problem>();
  /** The keys of the apps that asked for a fetch in this turn of the event loop, by source. */
  private readonly refetches = new Map<string | undefined, Set<string>>();
  private readonly startingClusters = new Set<string>();
  private readonly startSoon = coalesce(async () => this.startClusters());
  private nextStartAt = 0;
  private readonly tasks = new Set<Promise<unknown>>();
  private readonly stopping = new AbortController();
  private readonly stopped = new AbortController();
  private listingErrors: Problem[] = [];

  constructor(private readonly options: EngineOptions) {
    const { settings, queue, store, metrics, writes, shard, dryRun, log } = options;
    setMaxListeners(0, this.stopping.signal, this.stopped.signal);
    this.watches = new Watches(
      (cluster, event) => this.onWatchEvent(cluster, event),
      (cluster) => this.workers.get(cluster)?.onWatchRewound(),
      log,
    );
    this.session = openSession({
      settings,
      memory: options.memory,
      log,
      command: 'daemon',
      metadataLister: this.watches.listerFor,
    });
    this.services = {
      session: this.session,
      watches: this.watches,
      queue,
      store,
      metrics,
      writes,
      blocked: new BlockedApps(),
      calendar: createCalendar(settings.daemon),
      shard,
      dryRun,
      log,
      stopping: this.stopping.signal,
      stopped: this.stopped.signal,
      spawn: (task) => this.spawn(task),
    };
    this.sources = new Sources(this.services);
    this.scheduler = new Scheduler(settings.daemon.timezone, (schedule) => this.onSchedule(schedule));
    this.calendarChanged = detectCalendarChanges(settings.daemon);
  }

  start(): void {
    const stopTicker = startTicker((from, to) => this.spawn(async () => this.onTick(from, to)));
    const unsubscribe = this.options.store.subscribe((event) => {
      if (event.type === 'app') this.services.blocked.changed(event.record.outcome);
    });
    this.stopping.signal.addEventListener('abort', () => {
      stopTicker();
      unsubscribe();
      this.scheduler.set([]);
    });
    this.updateSchedules();
    this.updateWorkers(false);
    this.fetchAndEnqueue('start', NO_APP);
  }

  /** Ends waits and starts nothing new. A pass that is writing goes on until `close` resolves. */
  async stop(): Promise<void> {
    this.stopping.abort();
    // On a dead cluster the tasks could take minutes.
    await Promise.race([Promise.all(this.tasks), sleep(WIND_DOWN_MS, undefined, { ref: false })]);
    this.stopped.abort();
    this.options.queue.clear();
  }

  /** After `stop`: waits for the writes in flight, and then closes the connections. */
  async close(): Promise<void> {
    await Promise.all(this.options.writes.on());
    this.watches.close();
    await this.session.close();
  }

  /** Fetches each source, and then enqueues the selected ones among its apps. */
  private fetchAndEnqueue(
    trigger: Trigger,
    selected: AppSelector,
    sources: Iterable<string> = this.sources.names,
  ): void {
    const isConcerned = (app: AppSource, source: string): boolean =>
      app.source === source ||
      (trigger === 'webhook' && (!app.source || !!this.options.store.get(app)?.outcome.pins?.some(isFetched)));
    for (const source of sources) {
      if (!this.sources.names.includes(source)) continue;
      this.spawn(async () => {
        await this.sources.fetch(source);
        await this.listAndEnqueue(trigger, (app) => isConcerned(app, source) && selected(app));
      });
    }
  }

  startCluster(cluster: string): void {
    this.startingClusters.add(cluster);
    this.spawn(this.startSoon);
  }

  private async startClusters(): Promise<void> {
    const early = this.nextStartAt - performance.now();
    if (early > 0) await sleep(early, undefined, { signal: this.stopping.signal });
    const names = new Set(this.startingClusters);
    if (names.size === 0) return;
    this.startingClusters.clear();
    this.nextStartAt = performance.now() + Math.min(this.workers.size * START_GAP_MS.perCluster, START_GAP_MS.longest);
    this.fetchAndEnqueue('start', ({ cluster }) => names.has(cluster));
  }

  /** A push that concerns no source of ours may concern a chart, or a repository that a file names. */
  onPush(sources: string[]): void {
    const ours = sources.filter((source) => this.sources.names.includes(source));
    this.fetchAndEnqueue('webhook', () => true, ours.length > 0 ? ours : undefined);
  }

  /** Apps that ask together, as after a `resume` of a whole cluster, share one listing. */
  refetch(app: AppRef, source?: string): void {
    const keys = remember(this.refetches, source, () => {
      queueMicrotask(() => {
        this.refetches.delete(source);
        this.fetchAndEnqueue('moved', (each) => keys.has(appKey(each)), source ? [source] : undefined);
      });
      return new Set();
    });
    keys.add(appKey(app));
  }

  /** The queue has apps of this cluster that are ready to be synced. */
  onReady(cluster: string): void {
    this.workers.get(cluster)?.runner.startReady();
  }

  /** Tells the workers of these clusters how their elections stand. */
  onLeadership(clusters = [...this.workers.keys()]): void {
    const { leadership, store } = this.options;
    if (this.stopping.signal.aborted) return;
    for (const name of clusters) this.workers.get(name)?.onLeadership(leadership.termOn(name), this.problemOn(name));
    store.setInfo({
      clusters: [...this.workers].map(([name, { apps, isRead }]) => ({ name, leading: !!apps.term, read: isRead })),
    });
    this.recordProblems(clusters);
  }

  /** The errors that belong to no one app. */
  problems(): DaemonProblem[] {
    const about = (subject: string, problem?: Problem): DaemonProblem[] => (problem ? [{ ...problem, subject }] : []);
    return [
      ...[...this.workers.keys()].flatMap((name) => about(`cluster ${name}`, this.problemOn(name))),
      ...this.sources.names.flatMap((name) => about(`source ${name}`, this.sources.problemOf(name))),
      // One that names no file has nothing but its message to tell it from another.
      ...this.listingErrors.flatMap((error) =>
        error.code === NOT_FETCHED ? [] : about(error.source ?? error.message, error),
      ),
    ];
  }

  awaitingFirstSync(): AppSource[] {
    return [...this.workers.values()].flatMap((worker) => worker.awaitingFirstSync());
  }

  private onWatchEvent(cluster: string, event: ObjectChange<WatchedMetadata>): void {
    const name = event.after?.app ?? event.before?.app;
    if (name) this.services.blocked.changed({ name, cluster });
    this.workers.get(cluster)?.onWatchEvent(event);
  }

  private onSchedule(schedule: string): void {
    const fallback = this.session.settings.daemon.schedule;
    const due: AppSelector = (app) => (app.schedule ?? fallback) === schedule;
    if (schedule === fallback) {
      // Every source, since any may have gained an app.
      this.fetchAndEnqueue('schedule', due);
      for (const worker of this.workers.values()) worker.onSchedule();
    } else {
      const apps = this.listedApps().filter(due);
      this.fetchAndEnqueue('schedule', due, new Set(apps.map(({ source }) => source)));
    }
  }

  /** Runs once a second, so it visits only the apps that have something outstanding. */
  private onTick(from: number, now: number): void {
    this.scheduler.catchUp(from, now);
    this.fetchAndEnqueue('retry', NO_APP, this.sources.takeRetries(now));
    if (this.calendarChanged(now)) for (const worker of this.workers.values()) worker.onCalendarChange(now);
    for (const worker of this.workers.values()) worker.onTick();
    // Listed again, since a blocked app's snapshot may have its dependency at an older commit than it now runs.
    const unblocked = this.services.blocked.takeUnblocked();
    if (unblocked.size > 0) this.spawn(() => this.listAndEnqueue('dependency', (app) => unblocked.has(appKey(app))));
  }

  /** Lists the apps in what has been fetched, and gives each cluster's worker its share. */
  private async listAndEnqueue(trigger: Trigger, selected: AppSelector): Promise<void> {
    const snapshot = await this.sources.snapshot().catch((error: unknown) => this.setListingErrors([problemOf(error)]));
    if (snapshot && !this.stopping.signal.aborted) {
      this.catalog = snapshot.catalog;
      const { errors } = snapshot.catalog;
      this.setListingErrors(errors);
      this.updateWorkers(errors.length === 0);
      for (const [name, worker] of this.workers) {
        const ours = snapshot.catalog
          .on(name)
          .filter((app) => worker.apps.listed.has(app.name) || inShard(app, this.options.shard));
        worker.onListing(snapshot, ours, trigger, selected);
      }
      this.updateSchedules();
    }
    this.recordProblems();
  }

  private listedApps(): AppSource[] {
    return [...this.workers.values()].flatMap(({ apps }) => [...apps.listed.values()].map(({ app }) => app));
  }

  private updateSchedules(): void {
    const ofApps = this.listedApps().flatMap(({ schedule }) => schedule ?? []);
    this.scheduler.set([this.session.settings.daemon.schedule, ...ofApps]);
  }

  /** Gives each cluster a worker and an election. Only a listing without errors proves that a cluster is gone. */
  private updateWorkers(listingIsComplete: boolean): void {
    const { clusters: only, leadership, store, shard } = this.options;
    const { session, workers } = this;
    const all = session.clusterNames().filter((name) => only.length === 0 || only.includes(name));
    const names = new Set(all.filter((name) => servesCluster(name, shard)));
    leadership.knowOthers(
      all.filter((name) => !names.has(name)),
      session,
    );
    const usable: ClusterSettings[] = [];
    this.unusableClusters.clear();
    for (const name of names) {
      remember(workers, name, () => new ClusterWorker(name, this, this.services));
      try {
        usable.push(session.cluster(name));
      } catch (error) {
        this.unusableClusters.set(name, problemOf(error));
      }
    }
    leadership.campaign(usable, session.settings);
    if (listingIsComplete) {
      for (const [name, worker] of workers) {
        if (names.has(name)) continue;
        worker.retire();
        workers.delete(name);
      }
      leadership.keepOnly((name) => names.has(name));
      for (const name of store.clusters())
        if (!names.has(name)) for (const { outcome } of store.on(name)) store.remove(outcome);
    }
    this.onLeadership();
  }

  /** Why this process cannot lead a cluster, or cannot reach it. */
  private problemOn(cluster: string): Problem | undefined {
    return (
      this.unusableClusters.get(cluster) ??
      this.options.leadership.problemOn(cluster) ??
      this.workers.get(cluster)?.problem
    );
  }

  /** Logs each error once. */
  private setListingErrors(errors: Problem[]): void {
    const logged = new Set(this.listingErrors.map(({ message }) => message));
    for (const { code, message, source } of errors) {
      if (code !== NOT_FETCHED && !logged.has(message)) this.options.log.error({ code, source }, message);
    }
    this.listingErrors = errors;
  }

  private recordProblems(clusters = [...this.workers.keys()]): void {
    if (this.stopping.signal.aborted) return;
    const isSourceFailing = this.sources.names.some((name) => this.sources.problemOf(name));
    for (const name of clusters) {
      const [worker, onCluster] = [this.workers.get(name), this.problemOn(name)];
      if (!worker || !(onCluster || isSourceFailing)) continue;
      worker.recordStalled(({ source }) => (worker.apps.term ? this.sources.problemOf(source) : onCluster));
    }
    this.options.onProblems();
  }

  private spawn(task: () => Promise<unknown>): void {
    if (this.stopping.signal.aborted) return;
    const done = task().catch((error: unknown) => {
      // A cluster or a source that cannot be reached is reported by the passes that need it.
      const expected = error instanceof TrueupError || this.stopping.signal.aborted;
      this.options.log[expected ? 'debug' : 'error']({ error: messageOf(error) }, 'background work failed');
    });
    this.tasks.add(done);
    void done.then(() => this.tasks.delete(done));
  }
}
