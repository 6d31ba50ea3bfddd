import { affects } from '../apps/index.js';
import { redactedFor } from '../log/secrets.js';
import { type AppDefinition, type AppSource, appKey } from '../model/app.js';
import type { EndTurn } from '../model/fair-queue.js';
import { groupBy, remember } from '../model/memo.js';
import type { AppOutcome, Outcome } from '../model/outcome.js';
import { TrueupError, UsageError } from '../model/problem.js';
import { INTERRUPTED } from '../reconcile/index.js';
import { syncApp } from './app.js';
import type { Catalog } from './catalog.js';
import { findOrphans } from './orphans.js';
import { outcomeOf } from './outcome.js';
import { OwnershipIndex } from './ownership-index.js';
import { type AppResult, failedResult, reportedOutcome } from './result.js';
import type { Session } from './session.js';
import { ClusterSnapshot } from './snapshot.js';
import { recordBreak } from './soak.js';
import { Gates } from './stages/gate.js';
import type { AwaitedHealth } from './stages/health.js';
import { OwnershipCheck } from './stages/ownership.js';
import { recordHealthy } from './stages/record.js';
import { Restarts } from './stages/restart.js';
import { AppTurns, TURN_LIMITS } from './turns.js';
import type { AppOptions, PassOptions } from './types.js';

/** One pass over the apps that `options` picks. Failures of apps are in the Outcome, never thrown. */
export async function runPass(session: Session, catalog: Catalog, options: PassOptions): Promise<Outcome> {
  const apps = catalog.pick(options).filter((app) => options.select?.(app) ?? true);
  const named = !!options.apps?.length;
  const orphanClusters = (options.orphans ?? !named) ? session.clusterNames(options.clusters) : [];
  const pass = new Pass(session, catalog, options, apps, orphanClusters);
  // A real run reads git after the cluster, or it could undo a newer commit that was synced while it logged in.
  const stopFetching = options.dryRun && !options.mayFollow ? catalog.prefetch(apps) : undefined;
  const outcomes = await pass.run().finally(stopFetching);

  // A pass over named apps fails only on the listing errors that may be about those apps.
  const errors = catalog.errors.filter((problem) => !named || apps.some((app) => affects(problem, app)));
  for (const { message, ...problem } of catalog.errors.filter((each) => !errors.includes(each)))
    session.log.warn(problem, message);
  return outcomeOf(options.dryRun, outcomes, errors);
}

interface OpenCluster {
  cluster: ClusterSnapshot;
  ownership: OwnershipCheck;
}

const namespaceKey = ({ cluster, namespace }: AppDefinition): string => `${cluster} ${namespace}`;

/** Runs apps side by side, on a few clusters at a time. Each cluster is read once, and each app is synced once, whoever asks for it first. */
export class Pass {
  private readonly clusters = new Map<string, Promise<OpenCluster>>();
  private readonly results = new Map<string, Promise<AppResult>>();
  private readonly selected: Set<string>;
  private readonly byNamespace: Map<string, AppSource[]>;
  private readonly byCluster: Map<string, AppSource[]>;
  private readonly admissions = new Map<string, Promise<EndTurn>>();
  private readonly gates: Gates;
  private readonly restarts = new Restarts();

  constructor(
    private readonly session: Session,
    private readonly catalog: Catalog,
    private readonly options: PassOptions,
    private readonly apps: AppSource[],
    /** Where to look for apps that have left the config. */
    private readonly orphanClusters: string[] = [],
  ) {
    if (options.holds && !options.dryRun) throw new UsageError('usage', 'Only a dry run can suppose other holds');
    this.selected = new Set(apps.map(appKey));
    this.byNamespace = groupBy(apps, namespaceKey);
    this.byCluster = groupBy(apps, ({ cluster }) => cluster);
    this.gates = new Gates(catalog, {
      isSelected: (app) => this.selected.has(appKey(app)),
      resultOf: (app) => this.resultOf(app),
      clientFor: async (app) => (await this.open(app.cluster)).cluster.clientFor(app),
      onHealth: (result, verdict) => this.recordHealth(result, verdict),
      recordOf: async (app) => (await (await session.connection(app.cluster)).store.fetch(app.name))?.record,
    });
  }

  /** The outcomes in the order of the apps, and then those of the orphans. */
  async run(): Promise<AppOutcome[]> {
    const sweeps = new Set(this.orphanClusters);
    const names = new Set([...this.byCluster.keys(), ...sweeps]);
    const outcomes = new Map<AppSource | string, AppOutcome[]>();
    // A lone cluster has nothing to wait for. The daemon, whose passes have one each, admits them itself.
    for (const name of names.size > 1 ? names : [])
      this.admissions.set(name, this.session.turns.admit(name, this.appsOn(name).length, this.options.priority));
    const runOn = async (name: string): Promise<void> => {
      const leave = await this.admissions.get(name);
      const ends = this.appsOn(name).map(async (app) => outcomes.set(app, await this.sync(app)));
      if (sweeps.has(name)) ends.push(this.syncOrphans(name).then((orphans) => outcomes.set(name, orphans)));
      await Promise.all(ends).finally(leave);
      // With only a few, a session that runs pass after pass does better to keep their inventories.
      if (names.size > TURN_LIMITS.clusters) await this.release(name);
    };
    await Promise.all([...names].map(runOn));
    return [...this.apps, ...sweeps].flatMap((key) => outcomes.get(key) ?? []);
  }

  private appsOn(cluster: string): AppSource[] {
    return this.byCluster.get(cluster) ?? [];
  }

  /** Frees what was held for a cluster whose apps have all ended, unless an app elsewhere may yet ask about one of them. */
  private async release(name: string): Promise<void> {
    if (this.catalog.hasDependentsElsewhere(name)) return;
    for (const app of this.appsOn(name)) this.results.delete(appKey(app));
    const opened = this.clusters.get(name);
    this.clusters.delete(name);
    (await opened?.catch(() => undefined))?.cluster.connection.release();
  }

  /** Syncs an app and reports it. Gives nothing for an app that has no objects in git and none on the cluster. */
  private async sync(app: AppSource): Promise<AppOutcome[]> {
    let result = await this.resultOf(app);
    if (result.restarts.length > 0) result = await this.restartWorkloads(app, result);
    const outcome = reportedOutcome(result);
    this.options.onProgress?.({ app: app.name, cluster: app.cluster, phase: 'done' });
    const contents = outcome.unchanged + outcome.changes.length + outcome.warnings.length + result.entries.length;
    if (outcome.state === 'synced' && contents === 0 && !outcome.lastSync && !this.options.apps?.length) return [];
    this.options.onApp?.(outcome);
    return [outcome];
  }

  /** Reports the apps that a cluster has and the config does not, and prunes those that their provider retires. */
  private async syncOrphans(name: string): Promise<AppOutcome[]> {
    // If the cluster cannot be read, its configured apps report that.
    const opened = await this.open(name).catch(() => undefined);
    if (!opened) return [];
    const { retired, orphans } = await findOrphans(name, opened.cluster.state, this.catalog, this.options);
    for (const app of retired) this.selected.add(appKey(app));
    for (const orphan of orphans) this.options.onApp?.(orphan);
    return [...(await Promise.all(retired.map((app) => this.sync(app)))).flat(), ...orphans];
  }

  private resultOf(app: AppSource): Promise<AppResult> {
    const { catalog, gates } = this;
    const { log } = this.session;
    return remember(this.results, appKey(app), () => {
      const options = this.optionsFor(app);
      const flagged = this.selected.has(appKey(app)) ? withFlags(app, this.options) : app;
      return this.open(app.cluster).then(
        (opened) => syncApp(flagged, options, { ...opened, catalog, gates, log }),
        (error: unknown) => failedResult(app, undefined, error, options, log),
      );
    });
  }

  private async recordHealth(result: AppResult, verdict: AwaitedHealth): Promise<void> {
    const { cluster } = await this.open(result.app.cluster);
    const { log } = this.session;
    // A stage outside the pass is otherwise only read. Its soak must begin even if nobody else looks at it.
    const options = result.app.policy.soakMs || result.app.publishes ? this.options : this.optionsFor(result.app);
    if (options.dryRun) return;
    await recordBreak(cluster, result.app.name, verdict, log);
    if (verdict.health === 'healthy') await recordHealthy(result, cluster, options, log);
  }

  private open(name: string): Promise<OpenCluster> {
    return remember(this.clusters, name, async () => {
      const { fence, contestPatienceMs, priority, signal } = this.options;
      // A pass that was stopped does not go on to connect to the rest of a fleet.
      if ((await this.admissions.get(name)) && signal?.aborted)
        throw new TrueupError(INTERRUPTED.code, INTERRUPTED.message);
      const connection = await this.session.connection(name);
      const expected = this.appsOn(name);
      // The apps share this client, so it waits for the server as long as the most patient of them would.
      const ms = expected.reduce((most, { policy }) => Math.max(most, policy.timeoutMs), 0);
      const stateClient = connection.client.view({ fence, priority, patience: { ms, signal } });
      const cluster = new ClusterSnapshot(connection, await connection.state(), stateClient, priority);
      const index = new OwnershipIndex(cluster, this.catalog);
      return { cluster, ownership: new OwnershipCheck(index, expected, contestPatienceMs) };
    });
  }

  private optionsFor(app: AppDefinition): AppOptions {
    // A dependency outside the pass gets a dry run, to learn whether it is in sync.
    const options = this.selected.has(appKey(app)) ? this.options : { dryRun: true, signal: this.options.signal };
    const { signal, signalFor, onProgress, ...common }: PassOptions = options;
    const signals = [signal, signalFor?.(app)].filter((each) => each !== undefined);
    const turns = new AppTurns(this.session.turns, app.cluster, this.options.priority);
    return {
      turns,
      ...common,
      command: this.session.command,
      signal: signals.length > 1 ? AbortSignal.any(signals) : signals[0],
      onProgress(progress) {
        if (progress.phase === 'waiting') turns.end();
        onProgress?.({ app: app.name, cluster: app.cluster, ...redactedFor(app.name, progress) });
      },
    };
  }

  /** Waits for the other apps of the namespace first, since they may change data that the same workloads use. */
  private async restartWorkloads(app: AppSource, result: AppResult): Promise<AppResult> {
    const neighbours = app.namespace ? (this.byNamespace.get(namespaceKey(app)) ?? []) : [];
    const results = await Promise.all([...new Set([...neighbours, app])].map((each) => this.resultOf(each)));
    return this.restarts.run(result, results, (await this.open(app.cluster)).cluster, this.optionsFor(app));
  }
}

/** The app with the command's flags added to its policy. */
function withFlags(
  app: AppSource,
  { wait, unattended, takeOver = [], allowEmpty, allowMassDelete }: PassOptions,
): AppSource {
  const { policy } = app;
  return {
    ...app,
    policy: {
      ...policy,
      // Only a wait can tell that a release is not healthy in time.
      wait: policy.wait || !!wait || (!!unattended && policy.onFailure === 'rollback'),
      takeOver: [...policy.takeOver, ...takeOver],
      allowEmpty: policy.allowEmpty || allowEmpty,
      allowMassDelete: policy.allowMassDelete || allowMassDelete,
    },
  };
}
