import type { Change } from '../../model/outcome.js';
import type { Problem } from '../../model/problem.js';
import { describe, keyOf, splitApiVersion } from '../../model/resource.js';
import { series } from '../../report/words.js';
import { backoffMs } from '../time/backoff.js';

/** The backoff begins when one object has been repaired this many times in a row. */
const REPAIRS_BEFORE_BACKOFF = 5;
/** A repair that lasts this long ends the conflict. */
const STABLE_MS = 30_000;

interface Conflict {
  repairs: number;
  repairedAt: number;
  retryAt: number;
  /** The last repair was undone, and the next one is waiting for `retryAt`. */
  undone: boolean;
  warning: Problem;
}

export function changeKey(change: Pick<Change, 'apiVersion' | 'kind' | 'namespace' | 'name'>): string {
  const { apiVersion, kind, namespace = '', name } = change;
  return keyOf({ group: splitApiVersion(apiVersion).group, kind, namespace, name });
}

function warningFor(change: Change): Problem {
  const managers = change.driftedBy?.length ? series(change.driftedBy) : 'something';
  const verb = change.action === 'create' ? 'deleting' : 'changing';
  const remedy = "Take the field out of git, or add it to the app's `ignore`.";
  const message = `${managers} keeps ${verb} ${describe(change)}, so repairs are backing off. ${remedy}`;
  return { code: 'fight', message, source: change.source };
}

/** Slows the repairs of one app's objects that another field manager keeps changing back. */
export class ConflictBackoff {
  private readonly conflicts = new Map<string, Conflict>();

  get size(): number {
    return this.conflicts.size;
  }

  /** An edit with kubectl never counts towards the backoff, so it is always repaired at once. */
  recordRepairs(changes: Change[], now: number): void {
    this.expire(now);
    for (const change of changes) {
      if (change.cause !== 'drift' || !change.applied) continue;
      if (change.driftedBy?.length && change.driftedBy.every((manager) => manager.startsWith('kubectl'))) continue;
      const repairs = (this.conflicts.get(changeKey(change))?.repairs ?? 0) + 1;
      const retryAt = repairs < REPAIRS_BEFORE_BACKOFF ? now : now + backoffMs(repairs - REPAIRS_BEFORE_BACKOFF + 1);
      this.conflicts.set(changeKey(change), {
        repairs,
        repairedAt: now,
        retryAt,
        undone: false,
        warning: warningFor(change),
      });
    }
  }

  /** Records that an object has drifted, and says whether its repair must wait. */
  defers(key: string, now: number): boolean {
    const conflict = this.conflicts.get(key);
    if (!conflict || now >= conflict.retryAt) return false;
    conflict.undone = true;
    return true;
  }

  /** Forgets the conflicts that are over. True when that removes a warning. */
  expire(now: number): boolean {
    let ended = false;
    for (const [key, { undone, retryAt, repairedAt, repairs }] of this.conflicts) {
      if (now < (undone ? retryAt : repairedAt) + STABLE_MS) continue;
      this.conflicts.delete(key);
      ended ||= repairs >= REPAIRS_BEFORE_BACKOFF;
    }
    return ended;
  }

  warnings(): Problem[] {
    return [...this.conflicts.values()]
      .filter(({ repairs }) => repairs >= REPAIRS_BEFORE_BACKOFF)
      .map(({ warning }) => warning);
  }
}
