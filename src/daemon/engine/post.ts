import type { Term } from '../../cluster/lease.js';
import type { AppDefinition } from '../../model/app.js';
import { Provenance } from './provenance.js';
import type { Context, Run, Slot, Snapshot, Trigger } from './types.js';

/** This shard's apps on one cluster, and what is going on with each. Apps are known here by name. */
export class Post {
  readonly slots = new Map<string, Slot>();
  /** Never two for one app. */
  readonly runs: Map<string, Run>;
  readonly provenance = new Provenance();
  /** Set while this process leads the cluster. */
  term?: Term;
  /** From when on a fetch is new enough for this term. */
  since = Number.POSITIVE_INFINITY;
  /** The last listing, by which an app has or has not left the config. */
  latest?: Snapshot;

  constructor(
    readonly cluster: string,
    private readonly context: Context,
    /** Has whatever is due started soon. */
    readonly dispatch: () => void,
  ) {
    this.runs = context.flights.runsOn(cluster);
  }

  wake(slot: Slot, trigger: Trigger): void {
    slot.due ??= trigger;
    this.dispatch();
  }

  /** Whether a snapshot is new enough to write the app from. */
  isFresh({ name, source }: AppDefinition, { fetchedAt }: Snapshot): boolean {
    const at = fetchedAt.get(source) ?? 0;
    return at > this.since && this.provenance.allows(name, at);
  }

  /** Goes again once git has been fetched. An app that has left the config may be back in any source. */
  refetch(name: string): void {
    const source = this.slots.get(name)?.app.source;
    const wanted = (app: AppDefinition): boolean => app.name === name && app.cluster === this.cluster;
    this.context.refresh('moved', wanted, source ? [source] : undefined);
  }

  /** Ends the app's wait, now or when it comes to one. What is being applied is never cut short. */
  supersede(name: string): void {
    const run = this.runs.get(name);
    if (!run) return;
    run.superseded = true;
    if (run.phase === 'waiting') run.abort.abort();
  }
}
