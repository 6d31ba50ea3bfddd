import { type ApiType, hasStatus, type Target } from '../../cluster/types.js';
import { groupBy, remember } from '../../model/memo.js';
import type { Change } from '../../model/outcome.js';
import { countsForHealth } from '../../model/policy.js';
import { type Problem, problemOf, TrueupError } from '../../model/problem.js';
import { describe, groupKind, keyOf } from '../../model/resource.js';
import { isCustom } from '../health/assess.js';
import { awaitGone } from '../health/wait.js';
import { type InventoryEntry, targetOf } from '../inventory/entry.js';
import { inParallel } from '../parallel.js';
import { problemWith, targetFor } from '../plan/change.js';
import { holdsData } from '../plan/kinds.js';
import { createReplanner, type Replan } from '../plan/plan.js';
import type { Plan, PlannedChange, Rank } from '../plan/types.js';
import { applyChange, type ChangeResult } from './apply-change.js';
import { awaitKind, withType } from './await-kind.js';
import type { ApplyDependencies, HealthVerdict } from './types.js';

export interface Execution {
  changes: Change[];
  entries: InventoryEntry[];
  errors: Problem[];
  warnings: Problem[];
  /** Every object in git was applied, even if a health check, a hook or a prune then failed. */
  delivered: boolean;
  health?: HealthVerdict;
}

export const INTERRUPTED: Problem = { code: 'interrupted', message: 'The sync was stopped before its end' };

/** The inventory to store before the first write, so that a crash leaves no object untracked. */
export function intendedEntries({ entries, changes, inventory }: Plan): InventoryEntry[] {
  const all = new Map(entries.map((entry) => [keyOf(entry), entry]));
  for (const { key, entry, item, change } of changes) {
    const known = inventory.entries.get(key);
    // A guessed type or scope could make a later sync take the object for one that left git.
    if (item && !change.error && !item.unserved) all.set(key, entry);
    else if (known) all.set(key, { ...known, fingerprint: undefined });
  }
  return [...all.values()];
}

export function healthProblem({ health, reason }: HealthVerdict): Problem | undefined {
  if (health === 'healthy') return undefined;
  return { code: health === 'failed' ? 'unhealthy' : 'not-ready', message: reason ?? `It is ${health}` };
}

function deletesWorkload({ change, target }: PlannedChange): boolean {
  return change.action === 'delete' && target.type.group === 'apps';
}

function isAwaitedHook({ item, entry }: PlannedChange): boolean {
  const hook = item?.options.hook;
  return !!hook && (!hook.asHelm || ['Job.batch', 'Pod'].includes(groupKind(entry)));
}

/** Runs a plan stage by stage: hooks, waves, health, and last the prune. */
export function applyPlan(plan: Plan, dependencies: ApplyDependencies): Promise<Execution> {
  return new PlanRun(plan, dependencies).run();
}

/** The progress of one `applyPlan`. */
class PlanRun {
  private readonly entries: Map<string, InventoryEntry>;
  private readonly results = new Map<PlannedChange, Change | undefined>();
  private readonly errors: Problem[] = [];
  private readonly warnings: Problem[] = [];
  /** By its planned key, a change whose kind came during the sync, with its true type and scope. */
  private readonly located = new Map<string, PlannedChange>();
  private readonly kinds = new Map<string, Promise<ApiType>>();
  private readonly lingering: PlannedChange[] = [];
  /** Time has passed in which someone may have suspended the app. */
  private waited = false;
  private health?: HealthVerdict;
  private fatal = false;
  private readonly replan: Replan;

  constructor(
    private readonly plan: Plan,
    private readonly dependencies: ApplyDependencies,
  ) {
    this.entries = new Map(intendedEntries(plan).map((entry) => [keyOf(entry), entry]));
    this.replan = createReplanner(plan, new Map(this.entries), dependencies.planner);
  }

  async run(): Promise<Execution> {
    const { changes, app, errors } = this.plan;
    // Helm's post hooks do not wait for health: the pods may be waiting for them.
    const hooksNeedHealth = changes.some(({ rank, item }) => rank.phase === 'post-sync' && !item?.options.hook?.asHelm);
    try {
      await this.applyPhase('pre-sync');
      if (!this.hasFailed('pre-sync')) await this.applyPhase('sync');
      if (this.clean && (app.policy.wait || hooksNeedHealth))
        this.health = await this.awaitWaves(Number.POSITIVE_INFINITY);
      if (this.clean) await this.applyPhase('post-sync');
      if (this.clean) await this.applyPhase('pre-delete');
      if (this.clean || app.policy.revokes) await this.applyPhase('prune');
      if (this.clean) await this.applyPhase('post-delete');
      if (this.errors.length > 0 && !this.stopped) await this.applyPhase('on-failure');
    } catch (error) {
      this.errors.push(problemOf(error));
    }
    const undone = changes.filter((planned) => planned.rank.phase !== 'on-failure' && !this.results.has(planned));
    if (this.dependencies.signal?.aborted && (undone.length > 0 || this.errors.length > 0))
      this.errors.unshift(INTERRUPTED);
    // As under Helm, a delete hook stays unless its policy deletes it. No inventory is left to list it.
    if (app.ending && this.errors.length === 0) for (const { key } of this.plan.items) this.entries.delete(key);
    const objects = changes.filter(({ item }) => item && !item.options.hook);
    // An object that was never reached is as the last sync left it, and its drift can still be told.
    for (const { key } of objects.filter((planned) => !this.results.has(planned))) {
      const known = this.plan.inventory.entries.get(key);
      if (known && this.plan.inventory.previous.length === 0) this.entries.set(key, known);
    }
    return {
      changes: changes.flatMap((planned) =>
        this.results.has(planned) ? (this.results.get(planned) ?? []) : { ...planned.change, applied: false },
      ),
      entries: [...this.entries.values()],
      errors: this.errors,
      warnings: this.warnings,
      delivered: errors.length === 0 && objects.every((planned) => this.results.get(planned)?.applied),
      health: this.health,
    };
  }

  private get stopped(): boolean {
    return this.fatal || !!this.dependencies.signal?.aborted;
  }

  private get clean(): boolean {
    return !this.stopped && this.errors.length === 0 && this.plan.errors.length === 0;
  }

  /** Whether a change of this phase, in a wave before the given one, failed or was refused. */
  private hasFailed(phase: Rank['phase'], wave = Number.POSITIVE_INFINITY): boolean {
    return this.plan.changes.some(
      (planned) =>
        planned.rank.phase === phase && planned.rank.wave < wave && (this.results.get(planned) ?? planned.change).error,
    );
  }

  private async applyPhase(phase: Rank['phase']): Promise<void> {
    const changes = this.plan.changes.filter(({ rank, change }) => rank.phase === phase && !change.error);
    // A drift repair does not wait for earlier waves: the drift itself may be why they are unhealthy.
    const delivers = phase === 'sync' && changes.some(({ change }) => change.cause !== 'drift');
    const goesOn = phase === 'sync' && this.plan.app.policy.onError === 'continue';
    const errorsBefore = this.errors.length;
    let wave: number | undefined;
    for (const stage of groupBy(changes, ({ rank }) => `${rank.wave} ${rank.tier}`).values()) {
      if (this.stopped || (this.errors.length > errorsBefore && !goesOn)) break;
      if (stage[0]?.rank.wave !== wave) {
        wave = stage[0]?.rank.wave ?? 0;
        if (this.hasFailed(phase, wave)) break;
        if (delivers && (await this.awaitWaves(wave)).health !== 'healthy') break;
      }
      if (stage.some(deletesWorkload)) await this.awaitFinalizers();
      if (this.waited && !this.stopped) await this.dependencies.checkHolds();
      this.waited = false;
      // A Service whose port another one needs is deleted in the sync phase. Like any prune, not after a failure.
      const due = stage.filter(({ item }) => item || phase === 'prune' || this.errors.length === 0);
      await inParallel(due, (planned) => this.applyAndRecord(planned));
      await this.awaitHooks(stage);
    }
    await this.deleteFinishedHooks(changes, this.errors.length > errorsBefore);
  }

  private actual(planned: PlannedChange): PlannedChange {
    const found = this.located.get(planned.key);
    return found ? { ...found, rank: planned.rank } : planned;
  }

  private async kindOf({ change }: PlannedChange): Promise<ApiType> {
    this.dependencies.onProgress?.({ phase: 'waiting', detail: `${describe(change)} waits for its CRD` });
    const type = await awaitKind(change, this.dependencies, this.plan.app.policy.timeoutMs);
    await this.dependencies.checkHolds();
    return type;
  }

  private async locateAndApply(planned: PlannedChange): Promise<ChangeResult> {
    const { item, change, key } = planned;
    if (item?.unserved) {
      try {
        const type = await remember(this.kinds, `${change.apiVersion}/${change.kind}`, () => this.kindOf(planned));
        this.located.set(key, withType(planned, type));
      } catch (error) {
        return { change: { ...change, applied: false, error: problemWith(planned, error) } };
      }
    }
    return applyChange(this.actual(planned), this.plan, this.dependencies, this.replan);
  }

  private async applyAndRecord(planned: PlannedChange): Promise<void> {
    if (this.stopped) return;
    const { change, entry, warnings, lingers, fatal } = await this.locateAndApply(planned);
    const { key } = this.actual(planned);
    this.results.set(planned, change);
    if (entry && (planned.item || this.entries.has(key))) this.entries.set(key, entry);
    else this.entries.delete(key);
    if (lingers && !planned.item && isCustom(planned.target.type)) this.lingering.push(planned);
    this.warnings.push(...(warnings ?? []));
    // Once the connection has failed, the same error from every other request says nothing new.
    if (change?.error && !(fatal && this.fatal)) this.errors.push(change.error);
    this.fatal ||= fatal ?? false;
    this.dependencies.onProgress?.({
      phase: planned.item ? 'applying' : 'pruning',
      done: this.results.size,
      total: this.plan.changes.length,
    });
  }

  /** Waits for all objects of earlier waves, changed or not, so that a second try cannot skip the gate. */
  private async awaitWaves(wave: number): Promise<HealthVerdict> {
    const targets: Target[] = this.plan.items
      .map((item) => this.located.get(item.key)?.item ?? item)
      .filter(({ options, key }) => options.wave < wave && !options.hook && this.entries.get(key)?.fingerprint)
      .filter(({ id }) => countsForHealth(this.plan.app.policy, id))
      .map(targetFor);
    const verdict = targets.length > 0 ? await this.dependencies.awaitHealthy(targets) : { health: 'healthy' as const };
    this.waited ||= targets.length > 0;
    const problem = healthProblem(verdict);
    if (problem) {
      this.errors.push(problem);
      this.health = verdict;
    }
    return verdict;
  }

  private async awaitHooks(stage: PlannedChange[]): Promise<void> {
    const hooks = stage.filter((planned) => isAwaitedHook(planned) && this.results.get(planned)?.applied);
    this.waited ||= hooks.length > 0;
    await Promise.all(
      hooks.map(async (planned) => {
        const { key, target, entry } = this.actual(planned);
        const { health, reason } = await this.dependencies.awaitHealthy([target], true);
        if (health === 'healthy') return;
        // It may still be running. The missing uid tells the next sync not to start it again.
        if (health !== 'failed') this.entries.set(key, { ...entry, uid: undefined });
        const what = health === 'failed' ? 'failed' : 'did not finish';
        // The problem names the hook already.
        const why = reason?.replace(`${describe(entry)}: `, '');
        const error = problemWith(
          planned,
          new TrueupError(health === 'failed' ? 'hook-failed' : 'not-ready', `the hook ${what}: ${why}`),
        );
        this.results.set(planned, { ...planned.change, applied: true, error });
        this.errors.push(error);
      }),
    );
  }

  /** With its operator gone, a custom resource would wait for its finalizer for ever. */
  private async awaitFinalizers(): Promise<void> {
    const { client, signal, onProgress } = this.dependencies;
    const deadline = performance.now() + this.plan.app.policy.timeoutMs;
    for (const planned of this.lingering.splice(0)) {
      this.waited = true;
      onProgress?.({ phase: 'waiting', detail: `${describe(planned.entry)} waits for its finalizers` });
      const waitOptions = { timeoutMs: Math.max(Math.ceil(deadline - performance.now()), 0), signal };
      if (!(await awaitGone(client, planned.target, planned.live?.metadata.uid ?? '', waitOptions))) return;
      this.results.set(planned, { ...planned.change, applied: true });
      this.entries.delete(planned.key);
    }
  }

  /** At the end of the phase, since one hook may be another's account or config. */
  private async deleteFinishedHooks(changes: PlannedChange[], failed: boolean): Promise<void> {
    // Helm also tidies the hooks that passed before one that failed. One that still runs may need them.
    const hookFailed = changes.some((planned) => this.results.get(planned)?.error?.code === 'hook-failed');
    for (const planned of changes.toReversed()) {
      const passed = !failed || (hookFailed && planned.item?.options.hook?.asHelm);
      const result = this.results.get(planned);
      const entry = this.entries.get(this.actual(planned).key);
      const ended = result?.error ? result.error.code === 'hook-failed' && 'failed' : passed && 'succeeded';
      if (
        this.stopped ||
        !result?.applied ||
        !entry?.uid ||
        !ended ||
        !planned.item?.options.hook?.deleteOn.includes(ended) ||
        holdsData(entry)
      )
        continue;
      try {
        await this.dependencies.client.send({
          verb: 'delete',
          target: targetOf(entry),
          uid: entry.uid,
          propagation: 'Background',
        });
      } catch (error) {
        if (!hasStatus(error, 404)) this.warnings.push(problemWith(planned, error));
      }
    }
  }
}
