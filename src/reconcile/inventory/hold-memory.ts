import { revisionOf } from '../../cluster/identity.js';
import type { Hold } from '../../model/outcome.js';
import { keyOf } from '../../model/resource.js';
import { inForce } from './holds.js';

/** One version of the ConfigMap that stores a cluster's holds. */
export interface StoredHolds {
  uid: string;
  resourceVersion: string;
  holds: Hold[];
}

/** `resume` edits the ConfigMap. Only a restore, a failover or a delete makes it vanish or go back in time. */
function follows(next: StoredHolds | undefined, last: StoredHolds): boolean {
  return next?.uid === last.uid && revisionOf(next.resourceVersion) >= revisionOf(last.resourceVersion);
}

function subjectOf({ app, object, revision }: Hold): string {
  return JSON.stringify([app, object && keyOf(object), !!revision]);
}

function supersedes(hold: Hold, other: Hold): boolean {
  return subjectOf(hold) === subjectOf(other) && hold.since >= other.since;
}

/** The holds that one process has seen on one cluster. One that vanishes without being lifted goes on counting. */
export class HoldMemory {
  private last?: StoredHolds;
  private lost: Hold[] = [];

  constructor(private readonly onLost: (holds: Hold[]) => void = () => {}) {}

  /** Whether a lost hold is not back on the cluster yet. */
  get hasLost(): boolean {
    return inForce(this.lost).length > 0;
  }

  /** Takes what was just read, and gives the holds that count. `reread` asks the server, past every cache. */
  async update(read: StoredHolds | undefined, reread: () => Promise<StoredHolds | undefined>): Promise<Hold[]> {
    let stored = read;
    // A slow reply or a lagging watch also looks like a step back, so only a read that began after `last` proves one.
    for (let last = this.last; last && !follows(stored, last); last = this.last) {
      stored = await reread();
      if (last !== this.last || follows(stored, last)) continue;
      const lost = missingFrom(stored?.holds ?? [], last.holds);
      this.lost = [...missingFrom(lost, this.lost), ...lost];
      this.last = undefined;
      if (lost.length > 0) this.onLost(lost);
    }
    if (stored?.resourceVersion !== this.last?.resourceVersion) this.last = stored;
    this.lost = missingFrom(stored?.holds ?? [], this.lost);
    return this.withLost(stored?.holds ?? []);
  }

  /** A lost hold takes the place of an older one on the same subject, which a restore may have brought back. */
  withLost(holds: Hold[]): Hold[] {
    const lost = missingFrom(holds, this.lost);
    return [...holds.filter((hold) => !lost.some((each) => supersedes(each, hold))), ...lost];
  }
}

/** Those of `wanted` that are in force, and for which `holds` has nothing as new. */
function missingFrom(holds: Hold[], wanted: Hold[]): Hold[] {
  return inForce(wanted).filter((each) => !holds.some((hold) => supersedes(hold, each)));
}
