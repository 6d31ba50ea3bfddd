import { setTimeout as sleep } from 'node:timers/promises';
import type { ObjectChange } from '../../cluster/informer.js';
import type { AppRef } from '../../model/app.js';
import { remember } from '../../model/memo.js';
import type { AppOutcome } from '../../model/outcome.js';
import type { Problem } from '../../model/problem.js';
import { keyOf } from '../../model/resource.js';
import { type InventoryEntry, matchesFingerprint } from '../../reconcile/index.js';
import { ConflictBackoff, changeKey } from '../drift/conflict-backoff.js';
import { isOwnWrite, PendingEdits, type WatchedMetadata } from '../drift/edits.js';
import { knownMembers, observeApp } from '../live-objects.js';
import { coalesce } from '../time/coalesce.js';
import type { ClusterApps, ListedApp } from './cluster-apps.js';
import type { Services } from './services.js';

interface WatchedApp {
  edits: PendingEdits;
  conflicts: ConflictBackoff;
  check(): Promise<void>;
  /** The keys of other owners' objects on which it sets fields. Absent until its watches have started. */
  sharedObjects?: string[];
  /** How many syncs in a row changed nothing, and when the last one ended. */
  noOps: { count: number; at: number };
}

/** How long our own write may take to come back as a watch event. */
const WATCH_DELAY_MS = 1000;
const NO_OP_DELAY_STEP_MS = 25;
const LONGEST_NO_OP_DELAY_MS = 500;

/** Decides from watch events, with no request, which writes on a cluster are drift, and enqueues their apps. */
export class DriftDetector {
  private readonly watched = new Map<string, WatchedApp>();
  /** For each shared object's key, the apps that set fields on it. */
  private readonly sharers = new Map<string, Set<string>>();
  /** The apps that may have unchecked edits or a conflict, which are all that a tick visits. */
  private readonly outstanding = new Set<string>();

  constructor(
    private readonly apps: ClusterApps,
    private readonly services: Pick<Services, 'session' | 'queue' | 'store' | 'dryRun' | 'stopping' | 'spawn'>,
  ) {}

  onWatchEvent(event: ObjectChange<WatchedMetadata>): void {
    const { object, before, after } = event;
    const names = new Set([before?.app, after?.app]);
    if (before?.sharedFingerprint ?? after?.sharedFingerprint) {
      for (const name of this.sharers.get(keyOf(object)) ?? []) names.add(name);
    }
    for (const name of names) {
      if (!name || !this.apps.listed.has(name)) continue;
      if (this.stateOf(name).edits.record(event)) this.checkSoon(name);
    }
  }

  /** Returns the warnings about objects that another manager keeps changing back. */
  syncEnded(app: AppRef, outcome: AppOutcome): Problem[] {
    const state = this.stateOf(app.name);
    const applied = outcome.changes.filter((change) => change.applied);
    state.conflicts.recordRepairs(applied, performance.now());
    state.noOps = { count: applied.length > 0 ? 0 : state.noOps.count + 1, at: performance.now() };
    if (state.conflicts.size > 0) this.outstanding.add(app.name);
    if (state.edits.size > 0) this.checkSoon(app.name);
    if (!state.sharedObjects || applied.some(({ action }) => action !== 'update')) {
      const written = new Set(applied.map(changeKey));
      this.services.spawn(() => this.startMissingWatches(app, state, written));
    }
    return state.conflicts.warnings();
  }

  /** Resumes the checks and repairs that were put off. */
  onTick(): void {
    for (const name of this.outstanding) {
      const state = this.watched.get(name);
      if (!state || state.edits.size + state.conflicts.size === 0) this.outstanding.delete(name);
      else if (state.edits.size > 0 && this.mayCheck(name)) this.services.spawn(state.check);
      // One more sync clears the warning.
      else if (state.conflicts.expire(performance.now())) this.apps.enqueue(name, 'drift');
    }
  }

  forget(name: string): void {
    this.setSharedObjects(name, []);
    this.watched.delete(name);
  }

  private setSharedObjects(name: string, keys: string[]): void {
    const state = this.watched.get(name);
    if (!state) return;
    for (const key of state.sharedObjects ?? []) {
      this.sharers.get(key)?.delete(name);
      if (this.sharers.get(key)?.size === 0) this.sharers.delete(key);
    }
    for (const key of keys) remember(this.sharers, key, () => new Set()).add(name);
    state.sharedObjects = keys;
  }

  private stateOf(name: string): WatchedApp {
    return remember(this.watched, name, () => ({
      edits: new PendingEdits(),
      conflicts: new ConflictBackoff(),
      check: coalesce(() => this.check(name)),
      noOps: { count: 0, at: 0 },
    }));
  }

  /** While a sync writes, its own writes cannot be told from drift: the inventory does not have them yet. */
  private mayCheck(name: string): boolean {
    const { running } = this.apps.queueItem(name);
    return !running || (running.phase === 'waiting' && !running.superseded);
  }

  private checkSoon(name: string): void {
    this.outstanding.add(name);
    if (this.mayCheck(name)) this.services.spawn(this.stateOf(name).check);
  }

  private async check(name: string): Promise<void> {
    const state = this.watched.get(name);
    if (!state) return;
    // A controller that writes its own fields without pause must not keep the daemon busy.
    const { at, count } = state.noOps;
    const delay = at + Math.min(count * NO_OP_DELAY_STEP_MS, LONGEST_NO_OP_DELAY_MS) - performance.now();
    if (delay > 0) await sleep(delay);
    const listed = this.apps.listed.get(name);
    if (!listed || !this.apps.term) return state.edits.keepOnly([]);
    const members = await knownMembers(this.services.session, listed.app);
    if (this.apps.isRunning(name)) this.checkDuringSync(listed.app, state, members);
    else this.checkBetweenSyncs(listed, state, members);
  }

  /** An edit with kubectl ends a wait for health. An app with hooks keeps waiting: an interrupted hook would run again. */
  private checkDuringSync(app: AppRef, { edits }: WatchedApp, members: ReadonlyMap<string, InventoryEntry>): void {
    const editedByHand = edits
      .of(members)
      .some(({ member, edit: { edited } }) => edited?.lastWrite === 'kubectl' && !matchesFingerprint(member, edited));
    if (!editedByHand || !this.mayCheck(app.name) || [...members.values()].some(({ hook }) => hook)) return;
    this.apps.enqueue(app.name, 'drift');
    this.services.queue.supersede(app);
  }

  private checkBetweenSyncs(
    { app, closedReason }: ListedApp,
    { edits, conflicts }: WatchedApp,
    members: ReadonlyMap<string, InventoryEntry>,
  ): void {
    const { name } = app;
    // Where nothing is repaired, an edit that restores an object also changes what there is to report.
    const onlyReports = this.services.dryRun || closedReason !== undefined;
    // A failed sync leaves objects without a fingerprint. Counting their events would bypass the retry's backoff.
    const failing = this.apps.queueItem(name).failures > 0;
    const drifted = edits
      .of(members)
      .filter(({ member, edit }) => onlyReports || !(isOwnWrite(member, edit) || (failing && !member.fingerprint)));
    const deferred = drifted
      .map(({ member }) => keyOf(member))
      .filter((key) => conflicts.defers(key, performance.now()));
    edits.keepOnly(deferred);

    const takenByOtherApp = drifted.some(
      ({ member, edit: { latest } }) => !member.sharedAs && !member.chartCrd && latest?.app && latest.app !== name,
    );
    // A commit that this daemon has not fetched may have moved the object to that app.
    if (takenByOtherApp) this.apps.refetchBeforeSync(name);
    else if (drifted.length > deferred.length) this.apps.enqueue(name, 'drift');
    else if (deferred.length > 0) this.markOutOfSync(app);
  }

  private markOutOfSync(app: AppRef): void {
    this.services.store.amend(app, (record) =>
      record.outcome.state === 'synced' ? { ...record, outcome: { ...record.outcome, state: 'out-of-sync' } } : record,
    );
  }

  /** A sync watches only the kinds that the app had before it. This watches the new ones, and finds edits made meanwhile. */
  private async startMissingWatches(app: AppRef, state: WatchedApp, written: Set<string>): Promise<void> {
    const { session, stopping } = this.services;
    const first = await observeApp(session, app);
    this.setSharedObjects(app.name, first.members.filter(({ sharedAs, unmarked }) => sharedAs || unmarked).map(keyOf));
    const differing = first.members.filter(
      (member) =>
        written.has(keyOf(member)) && !member.hook && !matchesFingerprint(member, first.seen.get(keyOf(member))),
    );
    if (differing.length === 0) return;
    await sleep(WATCH_DELAY_MS, undefined, { signal: stopping });
    const { seen } = await observeApp(session, app);
    for (const member of differing) {
      const live = seen.get(keyOf(member)) as WatchedMetadata | undefined;
      if (live?.lastWrite !== 'status' && !matchesFingerprint(member, live)) state.edits.add(keyOf(member), live);
    }
    this.outstanding.add(app.name);
  }
}
