import { setMaxListeners } from 'node:events';
import { redactedFor } from '../../log/secrets.js';
import {
  type AppDefinition,
  type AppRef,
  type AppSource,
  appKey,
  type Dependency,
  isSameObject,
  type LeftObject,
} from '../../model/app.js';
import { remember } from '../../model/memo.js';
import { ANY_APP, mentionsOf } from '../../model/mentions.js';
import type { Problem } from '../../model/problem.js';
import { describe, identityOf } from '../../model/resource.js';
import {
  type AppRecord,
  describeHold,
  INTERRUPTED,
  type Plan,
  type PlannedChange,
  sameInput,
} from '../../reconcile/index.js';
import { duration } from '../../report/words.js';
import type { Catalog } from '../catalog.js';
import type { ScopedClient } from '../connection.js';
import { cycleCheck } from '../cycles.js';
import { deliveredCommit, followedCommit } from '../published.js';
import type { AppResult } from '../result.js';
import { SharedHealthWait } from '../shared-wait.js';
import { soakEnd } from '../soak.js';
import type { AppOptions, Monitor } from '../types.js';
import { type AwaitedHealth, healthOf, healthOfObjects } from './health.js';
import { checkPromotion, type PublisherNow } from './promotion.js';
import { rollbackPinIn } from './rollback-pin.js';
import { toleratesAll } from './self-heal.js';

export type GateResult =
  /** Why the plan may not be applied and, if that is a soak, until when. */
  | { blocker: Problem; soakUntil?: string }
  /** With `waited`, time was spent waiting for health, so the plan may be out of date. */
  | { blocker?: undefined; waited?: boolean };

/** Without `why`, the dependency is ready. */
interface Readiness {
  why?: string;
  /** The further apps that `why` tells of. */
  mentions?: AppRef[];
  soakUntil?: string;
  waited?: boolean;
}

/** What the gates need from their pass. */
interface OtherApps {
  isSelected(app: AppDefinition): boolean;
  /** An app that is not selected gets a dry run. */
  resultOf(app: AppSource): Promise<AppResult>;
  clientFor(app: AppDefinition): Promise<ScopedClient>;
  /** Called when a real run has seen a dependency's health. */
  onHealth(result: AppResult, verdict: AwaitedHealth): Promise<void>;
  /** As the cluster has it now. */
  recordOf(app: AppRef): Promise<AppRecord | undefined>;
}

type GateOptions = Pick<AppOptions, 'dryRun'> & Monitor;
type GatedApp = AppDefinition & { revision: string };

/**
 * Whether a plan delivers something new. A drift repair does not: its inputs, the renderer's version among them, have
 * passed the gate before. An app that does not render fails on that, and has nothing to wait for.
 */
export function needsGate({ app, inventory, changes, errors }: Plan): boolean {
  const isRepair = sameInput({ app, inventory }) && !inventory.record?.hooksOwed;
  const failsAnyway = app.errors.length > 0 && app.policy.onError === 'stop';
  return !isRepair && !failsAnyway && (changes.length > 0 || errors.length > 0);
}

/** Why a dependency's own sync keeps `app` back, whatever its health. The words follow "which". */
function whyNotReady(
  app: GatedApp,
  { needs }: Dependency,
  { app: other, outcome, entries }: AppResult,
): string | undefined {
  if (!outcome.ok)
    return `${outcome.state === 'blocked' ? 'is blocked' : 'failed'}: ${redactedFor(other.name, outcome.errors[0]?.message)}`;
  if (outcome.state === 'suspended' && (needs === 'stage' || entries.length === 0)) return `is ${outcome.reason}`;
  if (outcome.state === 'awaiting-approval') return 'waits for approval';
  if (needs !== 'stage') return undefined;
  const rolledBack = rollbackPinIn(outcome.holds);
  if (rolledBack) return `was rolled back, since ${rolledBack.reason}`;
  // A suspended object has not tried the commit, so its health says nothing about it.
  const hold = outcome.holds?.find(({ object }) => object);
  if (hold?.object) return `has ${describe(hold.object)} ${describeHold(hold)}`;
  if (other.ref === app.ref && outcome.revision !== app.revision)
    return `is at ${outcome.revision.slice(0, 12)}, not at ${app.revision.slice(0, 12)}`;
  return undefined;
}

/** Whether its owner has yet to apply an object as git has it. `isPreview`: the real run would sync the owner first. */
function isUnapplied(left: LeftObject, { outcome, entries }: AppResult, isPreview: boolean): boolean {
  const change = outcome.changes.find(({ apiVersion, kind, namespace, name }) =>
    isSameObject(left, identityOf({ apiVersion, kind, metadata: { namespace, name } })),
  );
  if (change) return !change.applied && !(isPreview && outcome.state === 'out-of-sync');
  // An owner that is in sync has no entry for an object that is marked to be ignored.
  return !entries.some((entry) => isSameObject(left, entry)) && (!outcome.ok || !!outcome.holds?.length);
}

/** The apps that `whyNotReady` tells of besides the dependency: those of its error, or the ancestor that suspends it. */
function mentionsIn({ app, outcome }: AppResult): AppRef[] {
  if (!outcome.ok) return outcome.errors.slice(0, 1).flatMap(mentionsOf);
  return app.policy.suspendedBy && app.parent ? [ANY_APP] : [];
}

function blockedBy(
  app: AppDefinition,
  { needs, name, cluster }: Dependency,
  { why, mentions = [] }: Readiness,
): Problem {
  const who =
    needs === 'stage' ? `the stage with ${cluster}` : `app "${name}"${cluster === app.cluster ? '' : ` on ${cluster}`}`;
  return { code: 'blocked', message: `Waiting for ${who}, which ${why}`, mentions: [{ name, cluster }, ...mentions] };
}

/** Holds an app back for its `depends_on`, its earlier rollout stages and their soak, and a promotion. One for each pass. */
export class Gates {
  private readonly pending = new Map<string, Promise<PlannedChange[]>>();
  private readonly waits = new Map<string, SharedHealthWait>();
  private readonly cycleOf: ReturnType<typeof cycleCheck>;

  constructor(
    private readonly catalog: Pick<Catalog, 'find'>,
    private readonly others: OtherApps,
  ) {
    this.cycleOf = cycleCheck(catalog.find);
  }

  /** Throws for an app that would wait for itself. */
  refuseCycle(app: AppDefinition): void {
    const cycle = this.cycleOf(app);
    if (cycle) throw cycle;
  }

  /** Waits for the selected apps that go first. Gives their changes to the app's cluster that the server does not show yet. */
  pendingChanges(app: AppDefinition): Promise<PlannedChange[]> {
    if (app.after.length === 0) return Promise.resolve([]);
    return remember(this.pending, appKey(app), async () => {
      const predecessors = app.after.flatMap((ref) => this.catalog.find(ref) ?? []).filter(this.others.isSelected);
      const lists = await Promise.all(
        predecessors.map(async (other) => {
          const { pending } = await this.others.resultOf(other);
          return other.cluster === app.cluster ? [...(await this.pendingChanges(other)), ...pending] : [];
        }),
      );
      return [...new Set(lists.flat())];
    });
  }

  /** Returns once the plan may be applied, or is known to be blocked. */
  async check(plan: Plan, { dryRun, signal, onProgress }: GateOptions): Promise<GateResult> {
    const { app } = plan;
    // In an outage the apps that go first may well be sick too.
    if (app.action?.action === 'rollback') return {};
    const promotion = await checkPromotion(plan, {
      recordOf: this.others.recordOf,
      look: (publisher, commit) =>
        this.lookAtPublisher(app, publisher, commit, {
          dryRun,
          onProgress,
          signal: signal ?? new AbortController().signal,
        }),
    });
    if (promotion.blocker && signal?.aborted) return { blocker: INTERRUPTED };
    if (promotion.blocker) return promotion;
    const unapplied = await this.checkLeftObjects(plan, dryRun);
    if (unapplied) return { blocker: signal?.aborted ? INTERRUPTED : unapplied };
    if (!needsGate(plan)) return promotion;
    const awaited = app.after.filter(({ needs }) => needs === 'healthy' || needs === 'applied');
    const dependencies = [...awaited, ...this.stagesBefore(app)];
    // The first dependency that blocks ends the wait for the others.
    const blocked = new AbortController();
    const options = { dryRun, onProgress, signal: AbortSignal.any([blocked.signal, ...(signal ? [signal] : [])]) };
    setMaxListeners(0, options.signal);
    let blocker: Problem | undefined;
    let longestSoak: { blocker: Problem; soakUntil: string } | undefined;
    const waits = await Promise.all(
      dependencies.map(async (dependency) => {
        const readiness = await this.checkDependency(app, dependency, options);
        const { why, soakUntil, waited } = readiness;
        if (why && !soakUntil) {
          blocker ??= signal?.aborted ? INTERRUPTED : blockedBy(app, dependency, readiness);
          blocked.abort();
        } else if (why && soakUntil && soakUntil > (longestSoak?.soakUntil ?? '')) {
          longestSoak = { blocker: blockedBy(app, dependency, readiness), soakUntil };
        }
        return waited;
      }),
    );
    return blocker ? { blocker } : (longestSoak ?? { waited: promotion.waited || waits.some(Boolean) });
  }

  /** Holds back even an empty plan, since the app is not in sync without the objects that it leaves to others. */
  private async checkLeftObjects({ app, inventory }: Plan, dryRun: boolean): Promise<Problem | undefined> {
    if (sameInput({ app, inventory }) || app.errors.length > 0) return undefined;
    for (const left of app.leftToOthers ?? []) {
      // An owner that does not go first may be waiting for this app.
      const dependency = app.after.find((each) => appKey(each) === appKey(left.owner));
      const owner = dependency && this.catalog.find(dependency);
      if (owner && isUnapplied(left, await this.others.resultOf(owner), dryRun && this.others.isSelected(owner)))
        return blockedBy(app, dependency, { why: `has yet to apply ${describe(left.id)} for both` });
    }
    return undefined;
  }

  /** Every earlier stage, so that a stage with nothing to change cannot let a failed rollout through. */
  private stagesBefore(app: AppDefinition | undefined): Dependency[] {
    const direct = app?.after.filter(({ needs }) => needs === 'stage') ?? [];
    return direct[0] ? [...direct, ...this.stagesBefore(this.catalog.find(direct[0]))] : [];
  }

  private async checkDependency(
    app: GatedApp,
    dependency: Dependency,
    options: Required<GateOptions>,
  ): Promise<Readiness> {
    const other = this.catalog.find(dependency);
    if (!other) return { why: 'is not configured' };
    const result = await this.others.resultOf(other);
    const why = whyNotReady(app, dependency, result);
    if (why) return { why, mentions: mentionsIn(result) };
    const soakMs = dependency.needs === 'stage' ? app.policy.soakMs : undefined;
    const soaking = soakMs ? { why: `has yet to be healthy for ${duration(soakMs)}` } : {};
    // Only a dry run ends so. If the dependency is selected, the real run would have synced it by now.
    if (result.outcome.state === 'out-of-sync' && !toleratesAll(other, result.outcome.changes))
      return this.others.isSelected(other)
        ? soaking
        : { why: `has yet to sync ${result.outcome.revision.slice(0, 12)}` };
    const { health, reason, waited } = await (dependency.needs === 'applied'
      ? this.awaitObjects(other, dependency, options)
      : this.awaitHealth(result, app.policy.timeoutMs, options));
    // A dry run does not wait, and a rollout that is under way may still succeed.
    const passes = health === 'healthy' || (options.dryRun && health !== 'failed');
    if (!passes) return { why: `is not healthy: ${reason}` };
    if (!soakMs) return { waited };
    if (health !== 'healthy') return soaking;
    const [record, { client }] = await Promise.all([this.others.recordOf(other), this.others.clientFor(other)]);
    const end = await soakEnd(record, result.entries, client, soakMs);
    if (end === undefined) return soaking;
    return end > Date.now() ? { ...soaking, soakUntil: new Date(end).toISOString() } : { waited };
  }

  private async lookAtPublisher(
    app: GatedApp,
    publisher: Dependency,
    commit: string,
    options: Required<GateOptions>,
  ): Promise<PublisherNow | undefined> {
    const other = this.catalog.find(publisher);
    if (!other) return undefined;
    const { outcome, entries } = await this.others.resultOf(other);
    // A suspended object has not tried the commit, so its health says nothing about it.
    if (followedCommit(outcome.pins) !== commit || outcome.holds?.some(({ object }) => object)) return undefined;
    const { why, mentions, waited } = await this.checkDependency(app, publisher, options);
    if (why || outcome.state !== 'synced') return { why, mentions, waited };
    const [record, { client }] = await Promise.all([this.others.recordOf(other), this.others.clientFor(other)]);
    return {
      waited,
      since: deliveredCommit(record) === commit ? await soakEnd(record, entries, client, 0) : undefined,
    };
  }

  private async awaitObjects(
    other: AppDefinition,
    { objects }: Dependency,
    { dryRun, signal }: GateOptions,
  ): Promise<AwaitedHealth> {
    if (!objects) return { health: 'healthy' };
    const { timeoutMs, healthChecks } = other.policy;
    const wait = dryRun ? undefined : { timeoutMs, signal };
    return healthOfObjects(await this.others.clientFor(other), objects, healthChecks, wait);
  }

  private awaitHealth(
    result: AppResult,
    timeoutMs: number,
    { dryRun, signal, onProgress }: Required<GateOptions>,
  ): Promise<AwaitedHealth> {
    const { app } = result;
    const { name, cluster } = app;
    const key = `${appKey(app)} ${dryRun || timeoutMs}`;
    if (this.waits.get(key)?.isOver) this.waits.delete(key);
    const start = (): SharedHealthWait =>
      new SharedHealthWait(async (watcher) => {
        const client = await this.others.clientFor(app);
        if (dryRun) return healthOf(client, result);
        // The observed metadata dates from the start of the pass, which may be many waits ago.
        const verdict = await healthOf(
          client,
          { ...result, live: new Map() },
          timeoutMs ? { timeoutMs, ...watcher } : undefined,
        );
        await this.others.onHealth(result, verdict);
        return verdict;
      });
    return remember(this.waits, key, start).join({
      signal,
      onProgress: ({ detail }) =>
        onProgress({ phase: 'waiting', detail: `${name} on ${cluster}: ${detail}`, mentions: [{ name, cluster }] }),
    });
  }
}
