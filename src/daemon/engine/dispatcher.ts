import { setImmediate as nextTurn } from 'node:timers/promises';
import pLimit from 'p-limit';
import type { Term } from '../../cluster/lease.js';
import type { AppDefinition } from '../../model/app.js';
import { groupBy } from '../../model/memo.js';
import type { AppOutcome } from '../../model/outcome.js';
import type { Sentry } from '../drift/sentry.js';
import { inShard } from '../shard.js';
import { coalesce } from '../time/coalesce.js';
import { type Batch, runBatch } from './batch.js';
import type { Lookout } from './lookout.js';
import { annotated, cutShort, hasError, logOutcome, planNext } from './outcomes.js';
import type { Post } from './post.js';
import type { Context, Slot, Trigger } from './types.js';

/** Starts one cluster's passes, and files what comes of them. */
export class Dispatcher {
  // After a turn of the event loop, so that apps that fall due together share a pass.
  private readonly startSoon = coalesce(() => nextTurn().then(() => this.startNow()));
  private readonly sweepSoon = coalesce(() => this.sweepNow());
  private readonly warming = pLimit(1);

  constructor(
    private readonly post: Post,
    private readonly sentry: Sentry,
    private readonly lookout: Lookout,
    private readonly context: Context,
  ) {}

  startDue(): void {
    this.context.spawn(this.startSoon);
  }

  /** Reports the apps that have left the config, and prunes those that are to be. */
  sweep(): void {
    this.context.spawn(this.sweepSoon);
  }

  private term(): Term | undefined {
    const { term, since } = this.post;
    return Number.isFinite(since) && !term?.signal.aborted && !this.context.signal.aborted ? term : undefined;
  }

  private startNow(): void {
    const { post, context } = this;
    const term = this.term();
    if (!term) return;
    const due = [...post.slots.values()].filter(
      ({ due, app, snapshot }) => due && !post.runs.has(app.name) && post.isFresh(app, snapshot),
    );
    for (const slot of due) slot.closed = context.calendar(slot.app, Date.now());
    const snapshots = [...new Set(due.map(({ snapshot }) => snapshot))];
    for (const slots of groupBy(due, (slot) => `${snapshots.indexOf(slot.snapshot)} ${!slot.closed}`).values()) {
      const { snapshot, closed, due: trigger = 'schedule' } = slots[0] as Slot;
      for (const slot of slots) [slot.due, slot.alarm] = [undefined, undefined];
      const began = performance.now();
      const onEnd: Batch['onEnd'] = (app, outcome, aborted) => {
        const slot = post.slots.get(app.name);
        if (slot && outcome) this.settle(slot, outcome, trigger, began);
        else if (slot && !aborted) context.store.remove(app);
        else if (!slot) this.sweep();
        this.free(app);
      };
      const dryRun = context.dryRun || closed !== undefined;
      const apps = slots.map(({ app }) => app);
      context.spawn(() => runBatch(post, term, { snapshot, trigger, dryRun, apps, onEnd }, context));
    }
  }

  private async sweepNow(): Promise<void> {
    const { post, context } = this;
    const [term, snapshot] = [this.term(), post.latest];
    if (!term || !snapshot || snapshot.catalog.errors.length > 0) return;
    // A pass takes a cluster that cannot be read for one without strays.
    await (await context.session.connection(post.cluster)).state();
    const listed = new Set(post.slots.keys());
    const closed = new Map<string, string | undefined>();
    const pass = (frozen: boolean): Promise<boolean> => {
      const strays = (app: AppDefinition): boolean => {
        if (listed.has(app.name) || !inShard(app, context.shard)) return false;
        closed.set(app.name, context.calendar(app, Date.now()));
        return (closed.get(app.name) !== undefined) === frozen;
      };
      const onEnd: Batch['onEnd'] = (app, outcome) => {
        if (outcome && hasError(outcome, 'moved')) {
          // Each fetch ends in a sweep, so a source that is away is left to its own retries.
          if (!snapshot.failing.has(app.source)) post.refetch(app.name);
        } else if (outcome) this.show(app, annotated(cutShort(outcome), closed.get(app.name), []), 'schedule');
        this.free(app);
      };
      const dryRun = context.dryRun || frozen;
      return runBatch(post, term, { snapshot, trigger: 'schedule', dryRun, apps: [], strays, onEnd }, context);
    };
    if (!(await pass(false)) || !this.term()) return;
    if ([...closed.values()].some(Boolean)) await pass(true);
    for (const { outcome } of context.store.list()) {
      const { name, cluster } = outcome;
      if (cluster !== post.cluster || closed.has(name) || post.slots.has(name)) continue;
      context.store.remove(outcome);
      post.provenance.forget(name);
    }
  }

  private settle(slot: Slot, raw: AppOutcome, trigger: Trigger, began: number): void {
    if (hasError(raw, 'moved')) {
      this.post.refetch(raw.name);
      return;
    }
    const outcome = cutShort(raw);
    planNext(slot, raw, began);
    // Someone else synced it meanwhile, so no retry can start before the next fetch.
    if (outcome.state === 'failed' && this.term() && !this.post.isFresh(slot.app, slot.snapshot))
      this.post.refetch(raw.name);
    if (trigger === 'start' && outcome.state === 'synced')
      this.context.spawn(() => this.warming(() => this.warm(slot)));
    this.show(slot.app, annotated(outcome, slot.closed, this.sentry.passEnded(slot, outcome)), trigger);
  }

  /** A first pass that finds nothing moved renders nothing, and the first repair would have to wait for that. */
  private async warm({ app, snapshot }: Slot): Promise<void> {
    if (!this.term()) return;
    const resolved = await snapshot.catalog.resolve(app);
    if (resolved.inputKey) await this.context.session.render(app, resolved);
  }

  private show(app: AppDefinition, outcome: AppOutcome, trigger: Trigger): void {
    const { store, log } = this.context;
    const wrote = outcome.changes.some(({ applied }) => applied);
    // A held or orphaned app gives a commit that our fetch may not have reached.
    if (!outcome.holds && outcome.state !== 'orphaned') this.post.provenance.ran(app.name, outcome.revision, wrote);
    logOutcome(log, outcome, trigger, store.get(app)?.outcome);
    const led = this.post.term?.signal.aborted === false;
    store.record(outcome, { led, source: app.source || undefined, ref: app.ref });
  }

  private free(app: AppDefinition): void {
    this.context.store.amend(app, (record) => ({ ...record, phase: undefined }));
    this.lookout.resume(app.name);
    this.startDue();
  }
}
