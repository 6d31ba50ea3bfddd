import { setTimeout as sleep } from 'node:timers/promises';
import type { Movement } from '../../cluster/watch-cache-mirror.js';
import { remember } from '../../model/memo.js';
import type { AppOutcome } from '../../model/outcome.js';
import type { Problem } from '../../model/problem.js';
import { keyOf } from '../../model/resource.js';
import { matchesFingerprint } from '../../reconcile/index.js';
import { knownMembers, observeApp } from '../details.js';
import type { Post } from '../engine/post.js';
import type { Context, Slot } from '../engine/types.js';
import { coalesce } from '../time/coalesce.js';
import { changeKey, Fights } from './fights.js';
import { isOwnWrite, Suspects } from './suspects.js';
import type { Trace } from './trace.js';

interface Watched {
  suspects: Suspects;
  fights: Fights;
  check(): Promise<void>;
  /** Objects of others that it supplies fields of. Undefined until its watches are started. */
  shared?: Set<string>;
  /** Passes in a row that changed nothing, and when the last one ended. */
  idle: { passes: number; at: number };
}

/** For our own writes to come back through the watches. */
const ECHO_MS = 1000;
const IDLE_STEP_MS = 25;
const LONGEST_IDLE_MS = 500;

/** Decides which writes on a cluster are drift, and wakes their apps. It makes no request to do so. */
export class Sentry {
  private readonly apps = new Map<string, Watched>();

  constructor(
    private readonly post: Post,
    private readonly context: Context,
  ) {}

  moved(movement: Movement<Trace>): void {
    const { object, before, after } = movement;
    const names = new Set([before?.app, after?.app]);
    if (before?.sharedFingerprint ?? after?.sharedFingerprint) {
      for (const [name, { shared }] of this.apps) if (shared?.has(keyOf(object))) names.add(name);
    }
    for (const name of names) {
      if (!name || !this.post.slots.has(name)) continue;
      const { suspects, check } = this.watched(name);
      if (suspects.note(movement) && this.mayCheck(name)) this.context.spawn(check);
    }
  }

  /** Call it before the outcome is shown. It gives the warnings about fights. */
  passEnded(slot: Slot, outcome: AppOutcome): Problem[] {
    const watched = this.watched(outcome.name);
    const applied = outcome.changes.filter((change) => change.applied);
    watched.fights.note(applied, performance.now());
    watched.idle = { passes: applied.length > 0 ? 0 : watched.idle.passes + 1, at: performance.now() };
    if (watched.suspects.size > 0) this.context.spawn(watched.check);
    if (!watched.shared || applied.some(({ action }) => action !== 'update')) {
      const keys = new Set(applied.map(changeKey));
      this.context.spawn(() => this.cover(slot, watched, keys));
    }
    return watched.fights.warnings();
  }

  /** Picks up the repairs that were put off. */
  beat(): void {
    for (const [name, { suspects, fights, check }] of this.apps) {
      const slot = this.post.slots.get(name);
      if (!slot) this.apps.delete(name);
      else if (suspects.size > 0 && this.mayCheck(name)) this.context.spawn(check);
      else if (fights.expire(performance.now())) this.post.wake(slot, 'drift');
    }
  }

  private watched(name: string): Watched {
    return remember(this.apps, name, () => ({
      suspects: new Suspects(),
      fights: new Fights(),
      check: coalesce(() => this.check(name)),
      idle: { passes: 0, at: 0 },
    }));
  }

  private mayCheck(name: string): boolean {
    const run = this.post.runs.get(name);
    return !run || (run.phase === 'waiting' && !run.superseded);
  }

  /** A pass watches only the kinds that the app had before it. This starts the rest, and looks for what they missed. */
  private async cover({ app }: Slot, watched: Watched, written: Set<string>): Promise<void> {
    const { session, signal } = this.context;
    const first = await observeApp(session, app);
    watched.shared = new Set(first.members.filter(({ sharedAs }) => sharedAs).map(keyOf));
    const unheard = first.members.filter(
      (member) =>
        written.has(keyOf(member)) && !member.hook && !matchesFingerprint(member, first.seen.get(keyOf(member))),
    );
    if (unheard.length === 0) return;
    await sleep(ECHO_MS, undefined, { signal });
    const { seen } = await observeApp(session, app);
    for (const member of unheard) {
      const now = seen.get(keyOf(member)) as Trace | undefined;
      if (now?.latest !== 'status' && !matchesFingerprint(member, now)) watched.suspects.add(keyOf(member), now);
    }
  }

  private async check(name: string): Promise<void> {
    const { post, context } = this;
    const { suspects, fights, idle } = this.watched(name);
    // A controller that writes its own fields without pause must not keep the daemon busy.
    const early = idle.at + Math.min(idle.passes * IDLE_STEP_MS, LONGEST_IDLE_MS) - performance.now();
    if (early > 0) await sleep(early);
    const slot = post.slots.get(name);
    if (!slot || !post.term) return suspects.keepOnly([]);
    const members = await knownMembers(context.session, slot.app);
    const found = suspects.among(members);
    if (post.runs.has(name)) {
      // A hook that is cut short would run again, so only a wait for health gives way to a repair.
      const byHand = found.some(
        ({ member, suspect: { edited } }) => edited?.latest === 'hand' && !matchesFingerprint(member, edited),
      );
      if (!byHand || !this.mayCheck(name) || [...members.values()].some(({ hook }) => hook)) return;
      post.wake(slot, 'drift');
      return post.supersede(name);
    }
    const reporting = context.dryRun || slot.closed !== undefined;
    const drifted = found.filter(
      ({ member, suspect }) =>
        reporting || !(isOwnWrite(member, suspect) || (slot.attempts > 0 && !member.fingerprint)),
    );
    const deferred = drifted.map(({ member }) => keyOf(member)).filter((key) => fights.defers(key, performance.now()));
    suspects.keepOnly(deferred);
    if (drifted.some(({ member, suspect: { latest } }) => !member.sharedAs && latest?.app && latest.app !== name)) {
      post.provenance.doubt(name);
      post.refetch(name);
    } else if (drifted.length > deferred.length) post.wake(slot, 'drift');
    else if (deferred.length > 0) {
      context.store.amend(slot.app, (record) =>
        record.outcome.state === 'synced'
          ? { ...record, outcome: { ...record.outcome, state: 'out-of-sync' } }
          : record,
      );
    }
  }
}
