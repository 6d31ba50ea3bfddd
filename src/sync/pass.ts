import { type AppDefinition, type AppSource, appKey } from '../model/app.js';
import { groupBy, remember } from '../model/memo.js';
import type { AppOutcome, Outcome } from '../model/outcome.js';
import { type Problem, problemOf, TrueupError, UsageError } from '../model/problem.js';
import { INTERRUPTED } from '../reconcile/index.js';
import { syncApp } from './app.js';
import { recordFailure } from './bookkeeping.js';
import type { Catalog } from './catalog.js';
import { type Contests, contestsAmong, contestWarnings, type Entrant } from './contests.js';
import { cycleCheck } from './cycles.js';
import { Gates } from './gates.js';
import { lookAt } from './look.js';
import { OwnershipIndex } from './neighbourhood.js';
import { appOutcome, outcomeOf } from './outcome.js';
import { Restarts } from './restarts.js';
import type { Session } from './session.js';
import { ClusterSnapshot } from './snapshot.js';
import { straysOn } from './strays.js';
import type { Result, Turn } from './turn.js';
import type { PassOptions } from './types.js';

// Failures of the attempt rather than of the app, or of the very state that would record them.
const UNRECORDED = new Set([
  'unreachable',
  'unauthorized',
  'interrupted',
  'locked',
  'moved',
  'other-source',
  'plan-moved',
  'state-damaged',
  'state-too-new',
]);

/** One pass over the apps that `options` picks. Failures of apps are in the Outcome, never thrown. */
export async function runPass(session: Session, catalog: Catalog, options: PassOptions): Promise<Outcome> {
  const apps = catalog.pick(options).filter((app) => options.select?.(app) ?? true);
  const pass = new Pass(session, catalog, options, apps);
  const clusters = (options.orphans ?? !options.apps?.length) ? session.clusterNames(options.clusters) : [];
  // A real run reads git after the cluster, or it could undo a newer commit that was synced while it logged in.
  const stopFetching = options.dryRun && !options.mayFollow ? catalog.prefetch(apps) : undefined;
  const outcomes = await Promise.all([
    ...apps.map((app) => pass.outcomeOf(app)),
    ...clusters.map((cluster) => pass.straysOn(cluster)),
  ]).finally(stopFetching);
  const errors = catalog.errors.filter((problem) => mayConcern(problem, apps, options));
  for (const { message, ...problem } of catalog.errors.filter((each) => !errors.includes(each)))
    session.log.warn(problem, message);
  return outcomeOf(options.dryRun, outcomes.flat(), errors);
}

/** An app that config.toml spells out is complete whatever else cannot be listed, unless another claims its name. */
function mayConcern({ message }: Problem, apps: AppSource[], options: PassOptions): boolean {
  return (
    !options.apps?.length ||
    apps.some(({ name, integration, origin }) => integration !== 'manifests' || origin.set || message.includes(name))
  );
}

/** Runs apps side by side, each waiting only for what it depends on. */
export class Pass {
  private readonly scenes = new Map<string, Promise<{ scene: ClusterSnapshot; neighbourhood: OwnershipIndex }>>();
  private readonly looks = new Map<string, Promise<Entrant>>();
  private readonly contests = new Map<string, Promise<Contests>>();
  private readonly results = new Map<string, Promise<Result>>();
  private readonly inPass: Set<string>;
  private readonly byNamespace: Map<string, AppSource[]>;
  private readonly gates: Gates;
  private readonly cycleOf: ReturnType<typeof cycleCheck>;
  private readonly restarts = new Restarts();

  constructor(
    private readonly session: Session,
    private readonly catalog: Catalog,
    private readonly options: PassOptions,
    private readonly apps: AppSource[],
  ) {
    if (options.holds && !options.dryRun) throw new UsageError('usage', 'Only a dry run can suppose other holds');
    this.inPass = new Set(apps.map(appKey));
    this.byNamespace = groupBy(apps, (app) => `${app.cluster} ${app.namespace}`);
    this.cycleOf = cycleCheck(catalog.find);
    this.gates = new Gates(catalog, {
      isInPass: (app) => this.inPass.has(appKey(app)),
      resultOf: (app) => this.resultOf(app),
    });
  }

  /** Empty for an app that neither asks for anything nor has anything. */
  async outcomeOf(app: AppSource): Promise<AppOutcome[]> {
    const result = await this.resultOf(app);
    let { outcome } = result;
    if (result.restarts.length > 0) {
      const peers = app.namespace ? (this.byNamespace.get(`${app.cluster} ${app.namespace}`) ?? []) : [];
      outcome = await this.restarts.settle(
        result,
        await Promise.all([...new Set([...peers, app])].map((peer) => this.resultOf(peer))),
      );
    }
    this.options.onProgress?.({ app: app.name, cluster: app.cluster, phase: 'done' });
    const vacant =
      outcome.state === 'synced' &&
      outcome.unchanged + outcome.changes.length + outcome.warnings.length + result.members.length === 0;
    if (vacant && !outcome.lastSync && !this.options.apps?.length) return [];
    this.options.onApp?.(outcome);
    return [outcome];
  }

  async straysOn(cluster: string): Promise<AppOutcome[]> {
    // Its apps report a cluster that cannot be read.
    const scene = await this.sceneOn(cluster).then(
      (found) => found.scene,
      () => undefined,
    );
    if (!scene) return [];
    const { retired, orphans } = await straysOn(
      cluster,
      scene.state,
      this.catalog,
      (app) => this.options.select?.(app) ?? true,
    );
    for (const app of retired) this.inPass.add(appKey(app));
    for (const orphan of orphans) this.options.onApp?.(orphan);
    return [...(await Promise.all(retired.map((app) => this.outcomeOf(app)))).flat(), ...orphans];
  }

  private sceneOn(cluster: string): Promise<{ scene: ClusterSnapshot; neighbourhood: OwnershipIndex }> {
    return remember(this.scenes, cluster, async () => {
      const link = await this.session.connection(cluster);
      const scene = new ClusterSnapshot(link, await link.state(), link.client.view({ fence: this.options.fence }));
      return { scene, neighbourhood: new OwnershipIndex(this.session, scene, this.catalog) };
    });
  }

  private async turnFor(app: AppSource): Promise<Turn> {
    const { session, catalog } = this;
    const inPass = this.inPass.has(appKey(app));
    // A dependency outside the pass is only looked at.
    const options: PassOptions = inPass ? this.options : { dryRun: true, signal: this.options.signal };
    const signals = [options.signal, options.signalFor?.(app)].filter((signal) => signal !== undefined);
    const progress: Turn['progress'] = (state) =>
      options.onProgress?.({ app: app.name, cluster: app.cluster, ...state });
    const { scene } = await this.sceneOn(app.cluster);
    return {
      session,
      catalog,
      options,
      source: withFlags(app, options),
      scene,
      progress,
      signal: signals.length > 1 ? AbortSignal.any(signals) : signals[0],
    };
  }

  private firstLook(app: AppSource): Promise<Entrant> {
    return remember(this.looks, appKey(app), async () => {
      const turn = await this.turnFor(app);
      const { observe } = await turn.scene.vantage(app);
      return { turn, look: await lookAt(turn.source, { ...turn, state: turn.scene.state, observe }) };
    });
  }

  private contestsOn(cluster: string, neighbourhood: OwnershipIndex): Promise<Contests> {
    return remember(this.contests, cluster, () => {
      const looks = this.apps.filter((app) => app.cluster === cluster).map((app) => this.firstLook(app));
      return contestsAmong(looks, neighbourhood, this.options.contestPatienceMs);
    });
  }

  private resultOf(app: AppSource): Promise<Result> {
    return remember(this.results, appKey(app), async () => {
      const result = await this.attempt(app);
      const { outcome, turn, recorded } = result;
      if (
        turn &&
        !turn.options.dryRun &&
        !outcome.ok &&
        !recorded &&
        !app.ending &&
        !UNRECORDED.has(outcome.errors[0]?.code ?? '')
      ) {
        await recordFailure(turn, { ...outcome, command: this.session.command }).catch((error: unknown) => {
          this.session.log.warn(
            { app: app.name, cluster: app.cluster, error: problemOf(error).message },
            'could not record the failure',
          );
        });
      }
      return result;
    });
  }

  private async attempt(app: AppSource): Promise<Result> {
    let revision = '';
    try {
      const cycle = this.cycleOf(app);
      if (cycle) throw cycle;
      const { turn, look } = await this.firstLook(app);
      ({ revision } = look);
      const { neighbourhood } = await this.sceneOn(app.cluster);
      const contests = await this.contestsOn(app.cluster, neighbourhood);
      const result = await syncApp(turn, look, {
        neighbours: neighbourhood.around(app, contests),
        earlier: () => this.gates.earlier(app),
        gate: () => this.gates.pass(turn, look),
      });
      if (!look.app) result.outcome.warnings.push(...contestWarnings(app, look, contests));
      return result;
    } catch (error) {
      if (!(error instanceof TrueupError))
        this.session.log.debug({ app: app.name, stack: (error as Error).stack }, 'unexpected error');
      const turn = await this.turnFor(app).catch(() => undefined);
      const errors = [(turn?.signal ?? this.options.signal)?.aborted ? INTERRUPTED : problemOf(error)];
      return {
        outcome: appOutcome(app, { revision, errors }),
        turn,
        members: [],
        seen: new Map(),
        provides: [],
        restarts: [],
      };
    }
  }
}

function withFlags<T extends AppDefinition>(
  app: T,
  { wait, takeOver = [], allowEmpty, allowMassDelete }: PassOptions,
): T {
  const { policy } = app;
  return {
    ...app,
    policy: {
      ...policy,
      wait: policy.wait || !!wait,
      takeOver: [...policy.takeOver, ...takeOver],
      allowEmpty: policy.allowEmpty || allowEmpty,
      allowMassDelete: policy.allowMassDelete || allowMassDelete,
    },
  };
}
