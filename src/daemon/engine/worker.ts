import { setMaxListeners } from 'node:events';
import type { Term } from '../../cluster/lease.js';
import type { Movement } from '../../cluster/watch-cache-mirror.js';
import { type AppRef, type AppSource, appKey } from '../../model/app.js';
import type { Problem } from '../../model/problem.js';
import { hasHealth, holdsName, inventoryName, isStateName } from '../../reconcile/index.js';
import { appOutcome } from '../../sync/outcome.js';
import { Sentry } from '../drift/sentry.js';
import type { Trace } from '../drift/trace.js';
import { coalesce } from '../time/coalesce.js';
import { Dispatcher } from './dispatcher.js';
import { followHolds } from './holds.js';
import { Lookout } from './lookout.js';
import { Post } from './post.js';
import { preempt } from './preempt.js';
import type { Context, Snapshot, Trigger } from './types.js';

/** Turns all that happens to one cluster into apps that are due. */
export class Worker {
  readonly post: Post;
  private readonly sentry: Sentry;
  private readonly lookout: Lookout;
  private readonly checkHolds: () => Promise<void>;
  private readonly dispatcher: Dispatcher;
  private standing?: Term | 'standby' | 'cut off';

  constructor(
    readonly cluster: string,
    private readonly context: Context,
  ) {
    this.post = new Post(cluster, context, () => this.dispatcher.startDue());
    this.sentry = new Sentry(this.post, context);
    this.lookout = new Lookout(this.post, context);
    this.dispatcher = new Dispatcher(this.post, this.sentry, this.lookout, context);
    this.checkHolds = coalesce(followHolds(this.post, context));
  }

  /** Leads with a term, and stands by without one. `problem` is why the Lease is out of reach. */
  follow(term: Term | undefined, problem: Problem | undefined): void {
    const standing = term ?? (problem ? 'cut off' : 'standby');
    if (standing === this.standing) return;
    this.standing = standing;
    this.lead(term);
  }

  private lead(term: Term | undefined): void {
    const { post, context, cluster } = this;
    post.term = term;
    post.since = Number.POSITIVE_INFINITY;
    if (term) setMaxListeners(0, term.signal);
    else for (const { outcome } of context.store.list()) this.disown(outcome);
    context.spawn(async () => {
      await this.lookout.lookAtAll();
      if (!term || post.term !== term) return;
      post.since = performance.now();
      context.refresh('start', (app) => app.cluster === cluster);
      await this.checkHolds();
    });
  }

  /** Takes in a listing: this shard's apps on this cluster, and which of them are now due. */
  adopt(snapshot: Snapshot, apps: AppSource[], trigger: Trigger, wanted: (app: AppSource) => boolean): void {
    const { post, context } = this;
    post.latest = snapshot;
    for (const app of apps) {
      const slot = post.slots.get(app.name) ?? { app, snapshot, attempts: 0 };
      const missedFetch = slot.snapshot.failing.has(app.source) && !snapshot.failing.has(app.source);
      const stale = missedFetch || !post.isFresh(app, slot.snapshot);
      if (post.slots.has(app.name) && !stale && !wanted(app)) continue;
      if (post.runs.has(app.name)) context.spawn(() => preempt(post, slot.app, app, context));
      post.slots.set(app.name, Object.assign(slot, { app, snapshot }));
      post.wake(slot, trigger);
    }
    // A listing with errors may lack apps that are still in git.
    if (snapshot.catalog.errors.length > 0) return;
    const listed = new Set(apps.map(({ name }) => name));
    const gone = [...post.slots.keys()].filter((name) => !listed.has(name));
    for (const name of gone) {
      post.slots.delete(name);
      post.supersede(name);
    }
    this.dispatcher.sweep();
  }

  /** Shows why apps cannot run at all: their source or their Lease is out of reach. */
  showStalled(problemFor: (app: AppSource) => Problem | undefined): void {
    const { post, context } = this;
    for (const { app, snapshot } of post.slots.values()) {
      const problem = post.isFresh(app, snapshot) || post.runs.has(app.name) ? undefined : problemFor(app);
      if (problem)
        context.store.record(appOutcome(app, { errors: [problem] }), {
          led: !!post.term,
          source: app.source,
          ref: app.ref,
        });
    }
  }

  moved(movement: Movement<Trace>): void {
    const { object, before, after } = movement;
    const app = after?.app ?? before?.app;
    const isState = object.kind === 'ConfigMap' && isStateName(object.name);
    const place = { instance: this.context.session.settings.instance, namespace: object.namespace };
    if (isState && object.name === holdsName(place)) {
      this.context.spawn(() => (this.post.term ? this.checkHolds() : this.lookout.lookAtAll()));
    }
    if (app && isState && !after && object.name === inventoryName(place, app)) this.lostInventory(app);
    if (app && (isState || hasHealth(object))) this.lookout.stir(app);
    if (this.post.term && !isState) this.sentry.moved(movement);
  }

  /** Wakes the apps whose time has come. `stirredAt` says when another app last changed. */
  beat(now: number, stirredAt: (app: AppRef) => number): void {
    const { post, context } = this;
    if (!post.term) return;
    this.sentry.beat();
    for (const slot of post.slots.values()) {
      const { app, alarm, blockedAt } = slot;
      if (post.runs.has(app.name)) continue;
      // A pass from before a reload does not tell this worker when it frees an app.
      if (slot.due) post.dispatch();
      else if (slot.closed !== context.calendar(app, now)) post.wake(slot, 'window');
      else if (alarm && alarm.at <= now) post.wake(slot, alarm.trigger);
      else if (blockedAt && app.after.some((other) => stirredAt(other) > blockedAt)) {
        slot.blockedAt = undefined;
        // Its snapshot may hold the other app at a commit that that one has left behind.
        context.spawn(() => context.relist('dependency', (other) => appKey(other) === appKey(app)));
      }
    }
  }

  /** For a standby, whose watches may never have started. */
  look(): void {
    if (!this.post.term) this.context.spawn(() => this.lookout.lookAtAll());
  }

  /** Whoever removed the app may know a newer git. With no inventory, nothing else keeps a pass from bringing it back. */
  private lostInventory(name: string): void {
    const { post } = this;
    if (!post.term || !post.slots.has(name)) return;
    post.provenance.doubt(name);
    post.runs.get(name)?.abort.abort();
    post.refetch(name);
  }

  private disown(app: AppRef): void {
    if (app.cluster !== this.cluster) return;
    this.context.store.amend(app, (record) => ({ ...record, led: false, phase: undefined }));
  }
}
