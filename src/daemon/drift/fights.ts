import type { Change } from '../../model/outcome.js';
import type { Problem } from '../../model/problem.js';
import { describe, keyOf, splitApiVersion } from '../../model/resource.js';
import { series } from '../../report/words.js';
import { backoffMs } from '../time/backoff.js';

/** Repairs in a row that make a fight. */
const ROUNDS = 5;
/** A repair that lasts this long ends it. */
const PEACE_MS = 30_000;

interface Fight {
  rounds: number;
  repairedAt: number;
  truceUntil: number;
  /** The repair was undone, and the next one waits for the truce to end. */
  undone: boolean;
  warning: Problem;
}

export function changeKey(change: Pick<Change, 'apiVersion' | 'kind' | 'namespace' | 'name'>): string {
  const { apiVersion, kind, namespace = '', name } = change;
  return keyOf({ group: splitApiVersion(apiVersion).group, kind, namespace, name });
}

function warningFor(change: Change): Problem {
  const rival = change.driftedBy?.length ? series(change.driftedBy) : 'something';
  const deed = change.action === 'create' ? 'deleting' : 'changing';
  const remedy = "Take the field out of git, or add it to the app's `ignore`.";
  const message = `${rival} keeps ${deed} ${describe(change)}, so repairs are backing off. ${remedy}`;
  return { code: 'fight', message, source: change.source };
}

/** The objects of one app that something keeps undoing. */
export class Fights {
  private readonly fights = new Map<string, Fight>();

  /** Takes note of a pass's repairs. A person with kubectl is never a rival: their edits are always undone at once. */
  note(changes: Change[], now: number): void {
    this.expire(now);
    for (const change of changes) {
      if (change.cause !== 'drift' || !change.applied) continue;
      if (change.driftedBy?.length && change.driftedBy.every((manager) => manager.startsWith('kubectl'))) continue;
      const rounds = (this.fights.get(changeKey(change))?.rounds ?? 0) + 1;
      const truceUntil = rounds < ROUNDS ? now : now + backoffMs(rounds - ROUNDS + 1);
      this.fights.set(changeKey(change), {
        rounds,
        repairedAt: now,
        truceUntil,
        undone: false,
        warning: warningFor(change),
      });
    }
  }

  /** Told that an object has drifted, it says whether the repair must wait. */
  defers(key: string, now: number): boolean {
    const fight = this.fights.get(key);
    if (!fight || now >= fight.truceUntil) return false;
    fight.undone = true;
    return true;
  }

  /** Forgets the fights that are over, and says whether that changes the warnings. */
  expire(now: number): boolean {
    let ended = false;
    for (const [key, { undone, truceUntil, repairedAt, rounds }] of this.fights) {
      if (now < (undone ? truceUntil : repairedAt) + PEACE_MS) continue;
      this.fights.delete(key);
      ended ||= rounds >= ROUNDS;
    }
    return ended;
  }

  warnings(): Problem[] {
    return [...this.fights.values()].filter(({ rounds }) => rounds >= ROUNDS).map(({ warning }) => warning);
  }
}
