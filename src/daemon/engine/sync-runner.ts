import { setImmediate } from 'node:timers/promises';
import pLimit from 'p-limit';
import type { Term } from '../../cluster/lease.js';
import type { AppDefinition } from '../../model/app.js';
import { groupBy, remember } from '../../model/memo.js';
import type { AppOutcome } from '../../model/outcome.js';
import { fetchedKey } from '../../model/pin.js';
import type { Trigger } from '../queue/item.js';
import { inShard } from '../shard.js';
import { coalesce } from '../time/coalesce.js';
import { AutoRollback } from './auto-rollback.js';
import { Batch, type BatchOptions, type BatchServices } from './batch.js';
import type { ClusterApps, ListedApp } from './cluster-apps.js';
import type { DriftDetector } from './drift-detector.js';
import { logOutcome, wasOvertaken, wasPreempted, withoutInterruption, withWindow } from './outcomes.js';
import type { Services } from './services.js';
import { fetchTimeOf, type GitSnapshot } from './sources.js';
import type { StatusRefresher } from './status-refresher.js';

interface DueApp {
  listed: ListedApp;
  trigger: Trigger;
  dryRun: boolean;
}

/** Takes one cluster's apps from the queue, syncs them, and records the outcomes. Nothing else starts a pass. */
export class SyncRunner {
  private readonly sweepSoon = coalesce(() => this.sweepNow());
  private readonly oneRenderAtATime = pLimit(1);
  private readonly autoRollback: AutoRollback;
  private startRequested = false;
  private awaitsAdmission = false;
  private latest?: GitSnapshot;

  constructor(
    private readonly apps: ClusterApps,
    private readonly drift: DriftDetector,
    private readonly status: StatusRefresher,
    private readonly services: BatchServices & Pick<Services, 'blocked' | 'calendar' | 'shard' | 'dryRun' | 'spawn'>,
  ) {
    this.autoRollback = new AutoRollback(apps, services);
  }

  /** Starts after a turn of the event loop, so that apps that are enqueued together share a pass. */
  startReady(): void {
    if (this.startRequested) return;
    this.startRequested = true;
    this.services.spawn(async () => {
      await setImmediate();
      this.startRequested = false;
      await this.startInTurn();
    });
  }

  /** Reports the apps that have an inventory but are not in this snapshot, and prunes those that may be pruned. */
  sweepOrphans(snapshot = this.latest): void {
    this.latest = snapshot;
    this.services.spawn(this.sweepSoon);
  }

  /** While the cluster waits for its turn its apps stay in the queue, so one that gains priority can still go ahead. */
  private async startInTurn(): Promise<void> {
    const { apps } = this;
    const { queue, session } = this.services;
    if (!apps.activeTerm()) return;
    const ready = queue.readyOn(apps.cluster);
    const first = ready.filter((name) => apps.queueItem(name).priority);
    if (first.length > 0) {
      // An app that comes after others must share its pass with them.
      const goAlone = this.awaitsAdmission && first.every((name) => !apps.listed.get(name)?.app.after.length);
      const names = goAlone ? first : ready;
      const leave = await session.turns.admit(apps.cluster, names.length, true);
      await this.startNow(names, true).finally(leave);
    } else if (ready.length > 0 && !this.awaitsAdmission) {
      this.awaitsAdmission = true;
      const leave = await session.turns.admit(apps.cluster, ready.length);
      this.awaitsAdmission = false;
      await this.startNow(queue.readyOn(apps.cluster), false).finally(leave);
    }
  }

  private async startNow(names: string[], priority: boolean): Promise<void> {
    const term = this.apps.activeTerm();
    if (!term) return;
    const bySnapshot = new Map<GitSnapshot, DueApp[]>();
    for (const { name, trigger } of this.services.queue.takeReady(this.apps.cluster, names)) {
      const due = this.due(name, trigger);
      if (due) remember(bySnapshot, due.listed.snapshot, () => []).push(due);
    }
    const batches = [...bySnapshot.values()].flatMap((all) => [...groupBy(all, ({ dryRun }) => `${dryRun}`).values()]);
    await Promise.all(batches.map((batch) => this.runBatch(term, batch, priority)));
  }

  /** Decides whether a ready app is synced now, and whether the sync may write. */
  private due(name: string, trigger: Trigger): DueApp | undefined {
    const { queue, calendar, dryRun } = this.services;
    const listed = this.apps.listed.get(name);
    if (!listed) queue.remove(this.apps.ref(name));
    // With a stale snapshot the app stays pending. The next fetch enqueues it again.
    if (!listed || !this.apps.isFresh(listed.app, listed.snapshot)) return undefined;
    listed.closedReason = calendar(listed.app, Date.now());
    return { listed, trigger, dryRun: dryRun || listed.closedReason !== undefined };
  }

  private runBatch(term: Term, due: DueApp[], priority: boolean): Promise<boolean> {
    const { listed, trigger, dryRun } = due[0] as DueApp;
    const apps = due.map((each) => each.listed.app);
    for (const app of apps) this.services.blocked.syncStarted(app);
    const onEnd: BatchOptions['onEnd'] = (app, outcome, aborted) => this.syncEnded(app, trigger, outcome, aborted);
    return this.run({ term, snapshot: listed.snapshot, trigger, dryRun, priority, apps, onEnd });
  }

  private run(options: BatchOptions): Promise<boolean> {
    return new Batch(this.apps, options, this.services).run();
  }

  private syncEnded(app: AppDefinition, trigger: Trigger, outcome: AppOutcome | undefined, aborted: boolean): void {
    const { apps } = this;
    const listed = apps.listed.get(app.name);
    this.services.blocked.syncEnded(app, listed !== undefined && outcome?.state === 'blocked');
    // An app that left the config during its sync was passed over by that sweep.
    if (!listed) this.sweepOrphans();
    else if (outcome && wasOvertaken(outcome)) apps.refetch(app.name);
    else {
      // The sync saw that someone else has synced the app. However it ended, no other can start before a fetch.
      if (apps.activeTerm() && !apps.isFresh(listed.app, listed.snapshot)) apps.refetch(app.name);
      if (outcome) this.followUp(listed, outcome, trigger);
      else if (!aborted) this.services.store.remove(app);
    }
    this.resumeStatus(app);
  }

  private followUp(listed: ListedApp, ended: AppOutcome, trigger: Trigger): void {
    const outcome = withoutInterruption(ended);
    const { apps } = this;
    const { app, closedReason } = listed;
    // The rollback's commit has yet to be fetched, and a retry without it would take the lock again.
    if (wasPreempted(ended)) apps.refetchBeforeSync(app.name);
    // The plan that waits was made before this repair. Only once, or a fight with a controller would have no backoff.
    const wasRepaired = outcome.state === 'awaiting-approval' && outcome.changes.some(({ applied }) => applied);
    if (wasRepaired && trigger !== 'retry') apps.enqueue(app.name, 'retry');
    if (trigger === 'start' && outcome.state === 'synced') {
      this.services.spawn(() => this.oneRenderAtATime(() => this.renderAhead(listed)));
    }
    const warnings = [
      ...outcome.warnings,
      ...this.drift.syncEnded(app, outcome),
      ...this.autoRollback.syncEnded(listed, outcome),
    ];
    this.record(app, { ...withWindow(outcome, closedReason), warnings }, trigger);
  }

  /** A first sync with nothing to do renders nothing. Rendering now keeps the first drift repair quick. */
  private async renderAhead({ app, snapshot }: ListedApp): Promise<void> {
    if (!this.apps.activeTerm() || this.services.session.renderings.isFull) return;
    const resolved = await snapshot.catalog.resolve(app);
    if (resolved.inputKey) await this.services.session.render(app, resolved);
  }

  private async sweepNow(): Promise<void> {
    const { apps, latest: snapshot } = this;
    const { session, store, calendar, shard } = this.services;
    const term = apps.activeTerm();
    // A listing with errors may lack apps that are still in git.
    if (!term || !snapshot || snapshot.catalog.errors.length > 0) return;
    // This throws when the cluster cannot be read. The pass would only report that it has no orphans.
    await (await session.connection(apps.cluster)).state();
    const listed = new Set(apps.listed.keys());
    /** Each orphan, and why a sync window or a freeze keeps it from being pruned. */
    const orphans = new Map<string, string | undefined>();
    const sweep = (closed: boolean): Promise<boolean> =>
      this.run({
        term,
        snapshot,
        trigger: 'schedule',
        dryRun: this.services.dryRun || closed,
        apps: [],
        takesOrphan(app) {
          if (listed.has(app.name) || !inShard(app, shard)) return false;
          orphans.set(app.name, calendar(app, Date.now()));
          return (orphans.get(app.name) !== undefined) === closed;
        },
        onEnd: (app, outcome) => this.orphanEnded(app, outcome, snapshot, orphans.get(app.name)),
      });
    if (!(await sweep(false)) || !apps.activeTerm()) return;
    if ([...orphans.values()].some(Boolean)) await sweep(true);
    for (const { outcome } of store.on(apps.cluster)) {
      if (orphans.has(outcome.name) || apps.listed.has(outcome.name)) continue;
      store.remove(outcome);
      apps.guard.forget(outcome.name);
    }
  }

  private orphanEnded(app: AppDefinition, outcome: AppOutcome | undefined, from: GitSnapshot, closed?: string): void {
    if (outcome && wasOvertaken(outcome)) {
      // Every fetch is followed by a sweep, so fetching a failing source from here would loop without a backoff.
      if (!from.failing.has(app.source)) this.apps.refetch(app.name);
    } else if (outcome) this.record(app, withWindow(withoutInterruption(outcome), closed), 'schedule');
    this.resumeStatus(app);
  }

  private record(app: AppDefinition, outcome: AppOutcome, trigger: Trigger): void {
    const { store, log } = this.services;
    const wrote = outcome.changes.some(({ applied }) => applied);
    // A held or orphaned app reports its inventory's commit, which this daemon may not have fetched.
    // A sync that failed before it had a commit leaves the inventory's as it was.
    if (outcome.revision && !outcome.holds && outcome.state !== 'orphaned')
      this.apps.guard.recordOwnSync(app.name, fetchedKey(outcome), wrote);
    logOutcome(log, outcome, trigger, store.get(app)?.outcome);
    const led = this.apps.term?.signal.aborted === false;
    const fetchedAt = outcome.holds ? undefined : fetchTimeOf(this.apps.listed.get(app.name)?.snapshot, app.source);
    store.record(outcome, { led, source: app.source || undefined, ref: app.ref, fetchedAt });
  }

  private resumeStatus(app: AppDefinition): void {
    this.services.store.amend(app, (record) => ({ ...record, activity: undefined }));
    this.status.refreshIfStale(app.name);
  }
}
