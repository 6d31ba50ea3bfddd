// `diff --rehearse`: throwaway servers judge the step between two commits, with no cluster. `../rehearsal/` is for
// `sync --dry-run --rehearse`, which replays a plan that was made against a real one.
import { DEFAULT_NODE_PORT_RANGE } from '../../config/cluster.js';
import { digest } from '../../manifest/json.js';
import { type AppSource, appKey } from '../../model/app.js';
import { groupBy } from '../../model/memo.js';
import type { AppOutcome, Outcome } from '../../model/outcome.js';
import { type Problem, problemOf, UsageError } from '../../model/problem.js';
import type { Finding, Rehearsal } from '../../model/rehearsal.js';
import { emulationOf, minorOf } from '../../sandbox/version.js';
import type { Tree } from '../../sources/tree.js';
import type { Catalog } from '../catalog.js';
import { cycleCheck } from '../cycles.js';
import { rehearseStep, type StepOptions } from './cluster.js';
import { inheritedAmong, needsCluster } from './faults.js';
import { createPinpoint, type Pinpoint } from './lines.js';
import { type ClusterRules, readRules } from './rules-file.js';
import { RehearsalServer, type ServerOptions } from './server.js';
import type { SandboxedSession } from './session.js';
import { type Surroundings, surroundingsOf } from './surroundings.js';
import type { AppStep, ClusterResult, Located, Side, TouchedStep } from './types.js';
import { verdictOf } from './verdict.js';

interface CommitRehearsalOptions extends StepOptions {
  session: SandboxedSession;
  trees: Record<Side, Tree>;
  worktree?: boolean;
  /** Files and folders with what the clusters have and git lacks. */
  rules: string[];
  /** Over the version in the rules. */
  kubernetesVersion?: string;
  /** What it is doing, a line at a time. */
  onProgress?(text: string): void;
}

const FAILS_AT_BOTH = { code: 'prerequisite', message: 'what the change does to it, since it fails at both commits' };

/** The server acts as the wanted version. For an exported one that it cannot act as, the nearest will do. */
async function versionFor(
  rules: ClusterRules,
  { kubernetesVersion: given, signal, onProgress }: CommitRehearsalOptions,
): Promise<{ version?: ServerOptions['version']; unjudged: Finding[] }> {
  const text = given ?? rules.kubernetesVersion;
  const wanted = minorOf(text ?? '');
  if (text === undefined || wanted === undefined) return { unjudged: [] };
  const { minor, range, apiServerFlags } = await emulationOf(wanted, { signal, onProgress });
  const full = /\.\d+\./.test(text) ? text.replace(/^v?/, 'v') : `v1.${wanted}.0`;
  if (minor === wanted) return { version: { text: full, apiServerFlags }, unjudged: [] };
  const why = `the installed kube-apiserver acts as 1.${range[0]} to 1.${range[1]}. For 1.${wanted}, put that version's etcd and kube-apiserver in the folder that KUBEBUILDER_ASSETS names`;
  if (given) throw new UsageError('kube-version', `--kube-version: ${why}`);
  const unjudged = [{ code: 'kubernetes-version', message: `what differs between 1.${minor} and ${text}: ${why}` }];
  return { version: { text: `v1.${minor}.0`, apiServerFlags }, unjudged };
}

/** Equal for two clusters whose rehearsals would go alike. */
function stepKey(steps: TouchedStep[], surroundings: Surroundings, settings: unknown): string {
  const { touched, neighbours, supplied, known, broken, complete } = surroundings;
  const contents = (objects: Located[]) => objects.map(({ key, desired }) => [key, desired]);
  const policies = (app: AppSource | undefined) => app && [app.policy, app.after.map(({ name }) => name), app.ending];
  return digest(
    JSON.stringify(
      [
        steps.map((step) => [step.name, policies(step.base), policies(step.head), step.outcome.errors, step.inherited]),
        neighbours.map(({ app, objects }) => [app.name, contents(objects)]),
        [touched.base, touched.head, supplied].map(contents),
        contents(known.head.filter(({ kind }) => kind.includes('WebhookConfiguration.'))),
        [broken.map(({ app, error }) => [app.name, error]), complete, settings],
      ],
      (_, value) => (typeof value === 'bigint' ? String(value) : value),
    ),
  );
}

/** `done` has the results of the clusters before this one. */
async function rehearseCluster(
  cluster: string,
  steps: TouchedStep[],
  rules: ClusterRules,
  done: Map<string, ClusterResult>,
  options: CommitRehearsalOptions & { pinpoint: Pinpoint },
): Promise<ClusterResult> {
  const { session, catalogs, signal, onProgress } = options;
  const { instance, clusters } = session.settings;
  const { version, unjudged } = await versionFor(rules, options);
  const nodePortRange = clusters.get(cluster)?.nodePortRange ?? DEFAULT_NODE_PORT_RANGE;
  const start = (): Promise<RehearsalServer> =>
    RehearsalServer.start({ cluster, instance, nodePortRange, version, log: session.log, signal, onProgress });
  // The first is sure to be needed, and starts while the other apps are rendered.
  let starting = done.size === 0 ? start() : undefined;
  starting?.catch(() => {});
  try {
    const names = new Set(steps.map(({ name }) => name));
    const untouched = catalogs.base.apps.filter((app) => app.cluster === cluster && !names.has(app.name));
    const staying = new Set(untouched.filter(catalogs.head.find).map(({ name }) => name));
    const surroundings = await surroundingsOf(steps, untouched, rules);
    const key = stepKey(steps, surroundings, [nodePortRange, version, [...staying]]);
    let result = done.get(key);
    if (!result) {
      starting ??= start();
      const step = { steps, staying, surroundings, server: await starting };
      session.attach(step.server.connection);
      onProgress?.(`Rehearsing the change on a stand-in for ${cluster}`);
      result = await verdictOf(step, await rehearseStep(step, options), options.pinpoint);
      done.set(key, result);
    }
    const here = <T>(items: T[]): T[] => items.map((item) => ({ ...item, cluster }));
    const { apps, baseFaults } = result;
    return {
      ...result,
      apps: here(apps),
      baseFaults: here(baseFaults),
      unjudged: here([...unjudged, ...result.unjudged]),
    };
  } finally {
    await (await starting?.catch(() => undefined))?.stop();
  }
}

/** Gives a function that finds what would keep an app at the gate for ever. */
function dependencyCheck({ find }: Catalog): (app: AppSource | undefined) => Problem[] {
  const cycleOf = cycleCheck(find);
  return (app) => {
    const cycle = app && cycleOf(app);
    const missing = app?.after.filter((other) => other.needs !== 'order' && !find(other)) ?? [];
    return [
      ...(cycle ? [problemOf(cycle)] : []),
      ...missing.map(({ name }) => ({
        code: 'blocked',
        message: `it waits for app "${name}", and there is no such app`,
      })),
    ];
  };
}

function withDependencyErrors(steps: AppStep[], { base, head }: Record<Side, Catalog>): AppStep[] {
  const [before, after] = [dependencyCheck(base), dependencyCheck(head)];
  return steps.map((step) => {
    const errors = step.outcome.ok ? after(step.head) : [];
    if (errors.length === 0) return step;
    const inherited = inheritedAmong(errors, before(step.base));
    const own = errors.filter((error) => !inherited.includes(error));
    const outcome: AppOutcome =
      own.length > 0 ? { ...step.outcome, ok: false, state: 'failed', errors: own } : step.outcome;
    return { ...step, outcome, inherited: [...step.inherited, ...inherited], touched: undefined };
  });
}

/** Judges the step for the apps that it touches. With none, no server is started. */
export async function rehearseCommits(compared: AppStep[], options: CommitRehearsalOptions): Promise<Outcome> {
  const { session, catalogs, trees } = options;
  const rulesFor = await readRules(options.rules, session.clusterNames());
  const steps = withDependencyErrors(compared, catalogs);
  const touched = steps.filter((step): step is TouchedStep => !!step.touched);
  const withPinpoint = { ...options, pinpoint: createPinpoint(trees) };
  const done = new Map<string, ClusterResult>();
  const results: ClusterResult[] = [];
  for (const [cluster, onCluster] of groupBy(touched, ({ cluster }) => cluster))
    results.push(await rehearseCluster(cluster, onCluster, rulesFor(cluster), done, withPinpoint));

  const judged = new Map(results.flatMap(({ apps }) => apps).map((app) => [appKey(app), app]));
  const apps = steps.map((step) => judged.get(appKey(step)) ?? step.outcome);
  const unlisted = inheritedAmong(catalogs.head.errors, catalogs.base.errors);
  const errors = catalogs.head.errors.filter((error) => !unlisted.includes(error));
  const inherited: Finding[] = [
    ...unlisted,
    ...steps.flatMap(({ name: app, cluster, inherited }) => inherited.map((error) => ({ ...error, app, cluster }))),
  ];
  const ok = errors.length === 0 && apps.every((app) => app.ok);
  const stuck = steps.filter(
    (step) => !step.touched && step.inherited.length > 0 && !step.inherited.some(needsCluster),
  );
  const found = [
    ...stuck.map(({ name: app, cluster }) => ({ ...FAILS_AT_BOTH, app, cluster })),
    ...results.flatMap(({ unjudged }) => unjudged),
  ];
  const isSaid = (finding: Finding): boolean =>
    finding.code === 'not-loaded' && inherited.some((each) => each.app && each.app === finding.app);
  const rehearsal: Rehearsal = {
    verdict: !ok ? 'fails' : touched.length > 0 ? 'passes' : 'unchanged',
    base: trees.base.commit,
    head: trees.head.commit,
    worktree: options.worktree,
    kubernetesVersions: [...new Set(results.map(({ kubernetesVersion }) => `1.${minorOf(kubernetesVersion)}`))],
    baseFaults: [...inherited.filter((error) => !needsCluster(error)), ...results.flatMap((each) => each.baseFaults)],
    unjudged: [...inherited.filter(needsCluster), ...found.filter((finding) => !isSaid(finding))],
  };
  return { version: 1, dryRun: true, ok, rehearsal, errors, apps };
}
