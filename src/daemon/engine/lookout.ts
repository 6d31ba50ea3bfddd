import type { AppDefinition } from '../../model/app.js';
import type { AppOutcome } from '../../model/outcome.js';
import { messageOf } from '../../model/problem.js';
import { readStatus } from '../../sync/status.js';
import { inShard } from '../shard.js';
import { coalesce } from '../time/coalesce.js';
import type { Post } from './post.js';
import type { Context } from './types.js';

const GAP_MS = 1000;

/**
 * Reads inventories and health between passes, and starts none for it. On a standby that is all there is to show.
 * On a leader it keeps health fresh, and notices a sync by someone else.
 */
export class Lookout {
  private readonly stale = new Set<string>();
  private readonly lookSoon = coalesce(() => this.lookAtStale(), GAP_MS);

  constructor(
    private readonly post: Post,
    private readonly context: Context,
  ) {}

  stir(name: string): void {
    if (!inShard({ name, cluster: this.post.cluster }, this.context.shard)) return;
    this.stale.add(name);
    this.resume(name);
  }

  /** What stirred while the app was in a pass is looked at after it. */
  resume(name: string): void {
    if (this.stale.has(name) && !this.post.runs.has(name)) this.context.spawn(this.lookSoon);
  }

  async lookAtAll(): Promise<void> {
    const { post, context } = this;
    await this.look((name) => inShard({ name, cluster: post.cluster }, context.shard));
  }

  private async lookAtStale(): Promise<void> {
    const names = new Set([...this.stale].filter((name) => !this.post.runs.has(name)));
    for (const name of names) this.stale.delete(name);
    if (names.size > 0) await this.look((name) => names.has(name));
  }

  private async look(wanted: (name: string) => boolean): Promise<void> {
    const { cluster, runs, slots } = this.post;
    const { session, store, signal, log } = this.context;
    if (signal.aborted) return;
    const shown = store.list().filter(({ outcome }) => outcome.cluster === cluster && wanted(outcome.name));
    const checkedAt = new Map(shown.map((record) => [record.outcome.name, record.checkedAt]));
    const select = ({ name, origin }: AppDefinition): boolean => wanted(name) && (!origin.adHoc || slots.has(name));
    const status = await readStatus(session, { clusters: [cluster], select }).catch((error: unknown) =>
      log.debug({ cluster, error: messageOf(error) }, 'cannot read the status'),
    );
    if (!status || signal.aborted) return;
    // A pass that ran meanwhile knows better.
    const untouched = (name: string): boolean =>
      !runs.has(name) && store.get({ name, cluster })?.checkedAt === checkedAt.get(name);
    for (const outcome of status.apps) {
      if (untouched(outcome.name)) this.show(outcome);
      else if (this.post.term) this.stir(outcome.name);
    }
    if (status.errors.length > 0) return;
    const found = new Set(status.apps.map(({ name }) => name));
    for (const { outcome } of shown) {
      if (found.has(outcome.name) || !untouched(outcome.name)) continue;
      if (!this.post.term || !slots.has(outcome.name)) store.remove(outcome);
    }
  }

  private show(outcome: AppOutcome): void {
    const { post } = this;
    const { store } = this.context;
    const app = post.slots.get(outcome.name)?.app;
    const foreign = post.term && post.provenance.saw(outcome.name, outcome.revision);
    if (foreign && Number.isFinite(post.since)) post.refetch(outcome.name);
    if (!post.term || !store.get(outcome)?.led) {
      store.record(outcome, { led: false, source: app?.source, ref: app?.ref });
      return;
    }
    store.amend(outcome, (record) => {
      const held = record.outcome.state === 'blocked' || record.outcome.state === 'suspended';
      if (record.outcome.state !== 'synced' && outcome.health === record.outcome.health) return record;
      const reason = held ? record.outcome.reason : outcome.reason;
      if (outcome.health === record.outcome.health && reason === record.outcome.reason) return record;
      return { ...record, outcome: { ...record.outcome, health: outcome.health, reason } };
    });
  }
}
