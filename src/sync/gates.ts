import { setMaxListeners } from 'node:events';
import { type AppDefinition, type AppSource, appKey, type Dependency } from '../model/app.js';
import { remember } from '../model/memo.js';
import type { Problem } from '../model/problem.js';
import { describe } from '../model/resource.js';
import { describeHold, INTERRUPTED, type PlannedChange } from '../reconcile/index.js';
import type { Catalog } from './catalog.js';
import { healthOf } from './health.js';
import type { Look } from './look.js';
import type { Result, Turn } from './turn.js';
import { Vigil, type Wait } from './vigil.js';

export interface Gate {
  blocker?: Problem;
  waited?: boolean;
}

interface Roster {
  isInPass(app: AppDefinition): boolean;
  /** An app outside the pass is only planned. */
  resultOf(app: AppSource): Promise<Result>;
}

/** Holds apps back until what they depend on, and the stage before them, is in place and healthy. */
export class Gates {
  private readonly provided = new Map<string, Promise<PlannedChange[]>>();
  private readonly vigils = new Map<string, Vigil>();

  constructor(
    private readonly catalog: Catalog,
    private readonly roster: Roster,
  ) {}

  /** Waits for the apps of this pass that go first, and gives what they change on the app's cluster. */
  earlier(app: AppDefinition): Promise<PlannedChange[]> {
    return remember(this.provided, appKey(app), async () => {
      const firsts = app.after.flatMap((ref) => this.catalog.find(ref) ?? []).filter(this.roster.isInPass);
      const lists = await Promise.all(
        firsts.map(async (other) => {
          const { provides } = await this.roster.resultOf(other);
          return other.cluster === app.cluster ? [...(await this.earlier(other)), ...provides] : [];
        }),
      );
      return [...new Set(lists.flat())];
    });
  }

  async pass(turn: Turn, { revision, holds }: Look): Promise<Gate> {
    // A rollback that is held on one cluster is no rollout, and cannot wait for one.
    const stages = holds.some((hold) => hold.revision) ? [] : this.stagesBefore(turn.source);
    const needs = [...turn.source.after.filter(({ needs }) => needs === 'healthy'), ...stages];
    // One that fails ends the wait for the others.
    const giveUp = new AbortController();
    const signal = AbortSignal.any([giveUp.signal, ...(turn.signal ? [turn.signal] : [])]);
    setMaxListeners(0, signal);
    let blocker: Problem | undefined;
    const waits = await Promise.all(
      needs.map(async (need) => {
        const { why, waited } = await this.check({ ...turn, signal }, need, revision);
        if (why && !blocker) {
          const who =
            need.needs === 'stage'
              ? `the stage with ${need.cluster}`
              : `app "${need.name}"${need.cluster === turn.source.cluster ? '' : ` on ${need.cluster}`}`;
          blocker = turn.signal?.aborted
            ? INTERRUPTED
            : { code: 'blocked', message: `Waiting for ${who}, which ${why}` };
          giveUp.abort();
        }
        return waited;
      }),
    );
    return { blocker, waited: waits.some(Boolean) };
  }

  /** All of them, so that a stage with nothing to change cannot let a failed rollout through. */
  private stagesBefore(app: AppDefinition | undefined): Dependency[] {
    const direct = app?.after.filter(({ needs }) => needs === 'stage') ?? [];
    return direct[0] ? [...direct, ...this.stagesBefore(this.catalog.find(direct[0]))] : [];
  }

  private async check(
    { source, options, signal, progress }: Turn & { signal: AbortSignal },
    need: Dependency,
    revision: string,
  ): Promise<{ why?: string; waited?: boolean }> {
    const other = this.catalog.find(need);
    if (!other) return { why: 'is not configured' };
    const { outcome, turn, members, seen } = await this.roster.resultOf(other);
    if (!outcome.ok || !turn)
      return { why: `${outcome.state === 'blocked' ? 'is blocked' : 'failed'}: ${outcome.errors[0]?.message}` };
    if (outcome.state === 'suspended' && (need.needs === 'stage' || members.length === 0))
      return { why: `is ${outcome.reason}` };
    // What is suspended there has not tried the commit, and is healthy on an older one.
    const hold = need.needs === 'stage' ? outcome.holds?.find(({ object }) => object) : undefined;
    if (hold?.object) return { why: `has ${describe(hold.object)} ${describeHold(hold)}` };
    if (need.needs === 'stage' && other.ref === source.ref && outcome.revision !== revision) {
      return { why: `is at ${outcome.revision.slice(0, 12)}, not at ${revision.slice(0, 12)}` };
    }
    if (outcome.state === 'out-of-sync')
      return this.roster.isInPass(other) ? {} : { why: `has yet to sync ${outcome.revision.slice(0, 12)}` };
    const onProgress = ({ detail }: { detail?: string }): void =>
      progress({ phase: 'waiting', detail: `${need.name} on ${need.cluster}: ${detail}` });
    const timeoutMs = options.dryRun ? undefined : source.policy.timeoutMs;
    const key = `${appKey(other)} ${timeoutMs}`;
    if (this.vigils.get(key)?.isOver) this.vigils.delete(key);
    // Sightings date from the start of the pass, which may be many waits ago.
    const vouched = options.dryRun ? seen : new Map();
    const wait: Wait = async (watcher) =>
      healthOf(await turn.scene.vantage(other), members, vouched, timeoutMs ? { timeoutMs, ...watcher } : undefined);
    const vigil = remember(this.vigils, key, () => new Vigil(wait));
    const { health, reason, waited } = await vigil.join({ signal, onProgress });
    // A dry run does not wait, and what is under way may well get there.
    return health === 'healthy' || (options.dryRun && health !== 'failed')
      ? { waited }
      : { why: `is not healthy: ${reason}` };
  }
}
