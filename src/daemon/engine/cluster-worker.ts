import { setMaxListeners } from 'node:events';
import type { ObjectChange } from '../../cluster/informer.js';
import type { Term } from '../../cluster/lease.js';
import type { AppRef, AppSource } from '../../model/app.js';
import type { Hold } from '../../model/outcome.js';
import type { Problem } from '../../model/problem.js';
import { hasHealth, holdsName, inventoryName, isStateName } from '../../reconcile/index.js';
import { readHolds, restoreLostHolds } from '../../sync/holds.js';
import { appOutcome } from '../../sync/outcome.js';
import type { WatchedMetadata } from '../drift/edits.js';
import type { Trigger } from '../queue/item.js';
import { coalesce } from '../time/coalesce.js';
import { ClusterApps } from './cluster-apps.js';
import { ClusterMonitor } from './cluster-monitor.js';
import { ClusterProbe } from './cluster-probe.js';
import { DriftDetector } from './drift-detector.js';
import { Preemptor } from './preempt.js';
import type { Services } from './services.js';
import type { GitSnapshot } from './sources.js';
import { StatusRefresher } from './status-refresher.js';
import { SyncRunner } from './sync-runner.js';

export type AppSelector = (app: AppSource) => boolean;

export interface Fetcher {
  /** Fetches every source, and then enqueues all the apps of the cluster. */
  startCluster(cluster: string): void;
  /** The same for one app. Without a source, it fetches all. */
  refetch(app: AppRef, source?: string): void;
  /** What `isRead` or `problem` says of these clusters may have changed. */
  onLeadership(clusters: string[]): void;
}

/** Turns what happens on one cluster, and to its apps in git, into items in the queue. */
export class ClusterWorker {
  readonly apps: ClusterApps;
  readonly runner: SyncRunner;
  private readonly drift: DriftDetector;
  private readonly status: StatusRefresher;
  private readonly preemptor: Preemptor;
  private readonly monitor: ClusterMonitor;
  private readonly probe?: ClusterProbe;
  private readonly checkHolds = coalesce(() => this.enqueueChangedHolds().then(this.restoreHolds));
  private readonly restoreHolds = coalesce(() => this.storeLostHolds());
  private role?: Term | 'standby' | 'unreachable';
  /** Keyed by content. Absent until they are first read. */
  private holds?: Map<string, Hold>;

  constructor(
    cluster: string,
    private readonly fetcher: Fetcher,
    private readonly services: Services,
  ) {
    this.apps = new ClusterApps(cluster, services, (app, source) => fetcher.refetch(app, source));
    this.drift = new DriftDetector(this.apps, services);
    this.status = new StatusRefresher(this.apps, services);
    this.runner = new SyncRunner(this.apps, this.drift, this.status, services);
    this.preemptor = new Preemptor(services);
    this.monitor = new ClusterMonitor(cluster, services, () => this.startOver());
    if (services.dryRun || !services.session.settings.daemon.leaderElection) {
      this.probe = new ClusterProbe(cluster, services, () => {
        fetcher.onLeadership([cluster]);
        if (!this.problem) this.readAndEnqueueAll();
      });
    }
  }

  /** Why the cluster does not answer, where no Lease tells. */
  get problem(): Problem | undefined {
    return this.probe?.problem;
  }

  /** A leader that could not read the inventories says so with each app's pass. */
  get isRead(): boolean {
    return this.status.hasRead || this.apps.inventoriesReadAt !== undefined;
  }

  /** With a term this process leads, and without one it stands by. `problem` is why the Lease cannot be reached. */
  onLeadership(term: Term | undefined, problem: Problem | undefined): void {
    const role = term ?? (problem ? 'unreachable' : 'standby');
    if (role === this.role) return;
    this.role = role;
    const { apps } = this;
    apps.term = term;
    apps.inventoriesReadAt = undefined;
    if (term) setMaxListeners(0, term.signal);
    else this.markNotLed();
    this.services.spawn(this.monitor.check);
    this.readAndEnqueueAll();
  }

  /** The cluster was replaced or restored, so nothing that is known of it holds any more. */
  private startOver(): void {
    this.services.watches.relist(this.apps.cluster);
    this.readAndEnqueueAll();
  }

  private readAndEnqueueAll(): void {
    const { apps } = this;
    const { term } = apps;
    this.services.spawn(async () => {
      await this.status.refreshAll();
      if (term && apps.term === term) apps.inventoriesReadAt = performance.now();
      this.fetcher.onLeadership([apps.cluster]);
      if (!term || apps.term !== term) return;
      this.fetcher.startCluster(apps.cluster);
      await this.checkHolds();
    });
  }

  /** `listing` is this shard's apps on this cluster. Those that are selected, new or stale are enqueued at the snapshot. */
  onListing(snapshot: GitSnapshot, listing: AppSource[], trigger: Trigger, selected: AppSelector): void {
    const { apps } = this;
    for (const app of listing) {
      const known = apps.listed.get(app.name);
      const sourceIsBack = known?.snapshot.failing.has(app.source) && !snapshot.failing.has(app.source);
      if (known && !selected(app) && !sourceIsBack && apps.isFresh(app, known.snapshot)) continue;
      if (apps.isRunning(app.name)) this.services.spawn(() => this.preemptor.preemptIfChanged(known?.app ?? app, app));
      apps.listed.set(app.name, { app, snapshot, closedReason: known?.closedReason });
      apps.enqueue(app.name, trigger);
    }
    // A listing with errors may lack apps that are still in git.
    if (snapshot.catalog.errors.length === 0) this.keepOnly(new Set(listing.map(({ name }) => name)));
    this.runner.sweepOrphans(snapshot);
  }

  onWatchEvent(event: ObjectChange<WatchedMetadata>): void {
    const { object, before, after } = event;
    const { session, spawn } = this.services;
    const app = after?.app ?? before?.app;
    const isState = object.kind === 'ConfigMap' && isStateName(object.name);
    const location = { instance: session.settings.instance, namespace: object.namespace };
    if (isState && object.name === holdsName(location)) {
      spawn(() => (this.apps.term ? this.checkHolds() : this.status.refreshAll()));
    }
    if (app && isState && !after && object.name === inventoryName(location, app)) this.onInventoryDeleted(app);
    const checks = app ? this.apps.listed.get(app)?.app.policy.healthChecks : undefined;
    if (app && (isState || hasHealth(object, checks))) this.status.markStale(app);
    if (this.apps.term && !isState) this.drift.onWatchEvent(event);
  }

  onWatchRewound(): void {
    this.services.spawn(this.monitor.check);
  }

  /** A sync window or a freeze has begun or ended. */
  onCalendarChange(now: number): void {
    if (!this.apps.term) return;
    for (const [name, { app, closedReason }] of this.apps.listed) {
      if (closedReason !== this.services.calendar(app, now)) this.apps.enqueue(name, 'window');
    }
  }

  onTick(): void {
    this.monitor.onTick();
    this.probe?.onTick();
    if (this.apps.term) this.drift.onTick();
  }

  /** A standby reads the status on the schedule too, since its watches may never have started. */
  onSchedule(): void {
    this.services.spawn(() => (this.apps.term ? this.restoreHolds() : this.readAsStandby()));
  }

  private async readAsStandby(): Promise<void> {
    const wasRead = this.isRead;
    await this.status.refreshAll();
    if (!wasRead) this.fetcher.onLeadership([this.apps.cluster]);
  }

  /** Records an error for each app that cannot be synced at all, because its source or the Lease cannot be reached. */
  recordStalled(problemFor: (app: AppSource) => Problem | undefined): void {
    const { apps } = this;
    for (const { app, snapshot } of apps.listed.values()) {
      const problem = apps.isFresh(app, snapshot) || apps.isRunning(app.name) ? undefined : problemFor(app);
      const from = { led: apps.term !== undefined, source: app.source, ref: app.ref };
      if (problem) this.services.store.record(appOutcome(app, { errors: [problem] }), from);
    }
  }

  /** The apps that this process is about to sync for the first time. */
  awaitingFirstSync(): AppSource[] {
    if (!this.apps.term) return [];
    return [...this.apps.listed.values()].flatMap(({ app }) => {
      const { pending, running } = this.apps.queueItem(app.name);
      return (pending || running) && !this.services.store.get(app)?.led ? [app] : [];
    });
  }

  /** The cluster is no longer in git or in the config. */
  retire(): void {
    this.apps.term = undefined;
    this.keepOnly(new Set());
  }

  private keepOnly(names: Set<string>): void {
    for (const [name, { app }] of this.apps.listed) {
      if (names.has(name)) continue;
      this.apps.listed.delete(name);
      this.drift.forget(name);
      this.services.blocked.forget(app);
      this.services.queue.remove(app);
    }
  }

  private async enqueueChangedHolds(): Promise<void> {
    const { apps, holds: before } = this;
    const read = await readHolds(this.services.session, apps.cluster);
    const after = new Map(read.map((hold) => [JSON.stringify(hold), hold]));
    this.holds = after;
    if (!before) return;
    const changed = [...before, ...after].filter(([key]) => !before.has(key) || !after.has(key));
    // The daemon's own pin is mostly lifted by the very sync that delivers the fix, which must go on.
    const hasLapsed = ([key, hold]: [string, Hold]): boolean => !!hold.failedInputs && !after.has(key);
    for (const [, { app }] of changed.filter(hasLapsed)) if (app && apps.listed.has(app)) apps.refetch(app);
    // A hold that names no app covers the whole cluster.
    const others = changed.filter((entry) => !hasLapsed(entry));
    const names = new Set(others.flatMap(([, { app }]) => app ?? [...apps.listed.keys()]));
    for (const name of names) {
      if (!apps.listed.has(name)) continue;
      // `resume` usually follows the push of a fix.
      apps.refetchBeforeSync(name);
      apps.enqueue(name, 'hold');
      this.services.queue.supersede(apps.ref(name));
    }
  }

  private async storeLostHolds(): Promise<void> {
    const { term, cluster } = this.apps;
    if (term && !this.services.dryRun) await restoreLostHolds(this.services.session, cluster, term.fence);
  }

  /** Whoever removed the app may know a newer commit. A sync from an older one would bring the app back. */
  private onInventoryDeleted(name: string): void {
    const { apps } = this;
    if (!apps.term || !apps.listed.has(name)) return;
    apps.refetchBeforeSync(name);
    this.services.queue.runningSync(apps.ref(name))?.abort();
  }

  private markNotLed(): void {
    const { store } = this.services;
    for (const { outcome } of store.on(this.apps.cluster)) {
      store.amend(outcome, (record) => ({ ...record, led: false, activity: undefined }));
    }
  }
}
