import { ifValid } from '../../apps/app-interface/data/fault.js';
import type { Data } from '../../apps/app-interface/data/load.js';
import { enabledIntegrations } from '../../apps/app-interface/index.js';
import type { Integration } from '../../apps/app-interface/integration.js';
import { namespaceOfApp } from '../../apps/app-interface/names.js';
import { appInterfaceProvider } from '../../apps/app-interface/provider.js';
import { affectsRun } from '../../apps/app-interface/run-errors.js';
import { saasRun } from '../../apps/app-interface/saas/run.js';
import type { AppInterfaceSettings } from '../../config/app-interface.js';
import type { Settings } from '../../config/settings.js';
import type { AppDefinition } from '../../model/app.js';
import type { Outcome } from '../../model/outcome.js';
import { UsageError } from '../../model/problem.js';
import { didYouMean } from '../../model/suggest.js';
import { openCatalog } from '../../sync/catalog.js';
import { outcomeOf } from '../../sync/outcome.js';
import { runPass } from '../../sync/pass.js';
import { openSession, type Session } from '../../sync/session.js';
import type { Cli } from '../command.js';
import { type Flags, ownersIn, withFlags } from './flags.js';

/** One integration, narrowed by its flags, for one pass or many. */
export interface Runner {
  session: Session;
  pass(also?: (app: AppDefinition) => boolean): Promise<Outcome>;
}

export function sectionFor({ appInterface, file }: Settings, integration: Integration): AppInterfaceSettings {
  if (!appInterface) throw new UsageError('config', `${integration.name} needs an [app_interface] table`, file);
  const enabled = enabledIntegrations(appInterface);
  if (enabled.includes(integration)) return appInterface;
  if (appInterface.integrations) {
    throw new UsageError('config', `app_interface.integrations leaves out ${integration.name}`, file);
  }
  return { ...appInterface, integrations: [...enabled, integration].map(({ name }) => name) };
}

function clustersFor(session: Session, data: Data, named: string[], flags: Flags): string[] {
  const { excludeCluster = [], internal, external } = flags;
  session.clusterNames(excludeCluster);
  const isWanted = (name: string): boolean => {
    const cluster = data.clusters.find((each) => each.name === name);
    // A cluster whose `internal` field is invalid matches neither --internal nor --external.
    return !(internal || external) || ifValid(() => cluster?.internal) === Boolean(internal);
  };
  return session.clusterNames(named).filter((name) => !excludeCluster.includes(name) && isWanted(name));
}

function checkNamespaces(names: string[], data: Data, clusters: string[], outcome: Outcome): void {
  const known = data.namespaces.filter(({ cluster }) => clusters.includes(cluster.name)).map(({ name }) => name);
  // A namespace that was removed from git still counts if this run had an app for it.
  const unknown = names.find(
    (name) => !known.includes(name) && !outcome.apps.some((app) => namespaceOfApp(app.name) === name),
  );
  if (unknown === undefined) return;
  const message = `there is no namespace "${unknown}" on ${clusters.join(' or ')}${didYouMean(unknown, known)}`;
  if (outcome.apps.length + outcome.errors.length === 0) throw new UsageError('unknown-namespace', message);
  outcome.errors.push({ code: 'unknown-namespace', message });
  outcome.ok = false;
}

export async function openRunner(cli: Cli, integration: Integration, flags: Flags): Promise<Runner> {
  const { clusterName = [], namespaceName = [], ref, worktree, deep, wait, allowMassDelete } = flags;
  const { dryRun, signal } = cli;
  if (worktree && !dryRun) throw new UsageError('usage', '--worktree works only with --dry-run');
  const configured = await cli.settings();
  const section = withFlags(sectionFor(configured, integration), flags);
  const settings = { ...configured, appInterface: section };
  const session = openSession({ settings, log: cli.log, command: cli.command, concurrency: flags.threadPoolSize });

  async function pass(also?: (app: AppDefinition) => boolean): Promise<Outcome> {
    const catalog = await openCatalog(session, { ref, worktree, signal });
    const appInterface = await session.discovery.open(appInterfaceProvider);
    const snapshot = await appInterface.snapshotOf(await catalog.tree(section.source, section.ref));
    const { data } = snapshot;
    const saas = integration.per === 'target' ? saasRun(snapshot, flags) : undefined;
    const named = [...cli.clusters, ...clusterName];
    const run = {
      integration,
      clusters: named,
      namespaces: namespaceName,
      byInternal: !!(flags.internal || flags.external),
    };
    const errors = catalog.errors.filter((problem) => affectsRun(problem, run, data) || saas?.isAffectedBy(problem));
    if (errors.length === 0) saas?.requireTargets();
    for (const { message, ...problem } of catalog.errors.filter((each) => !errors.includes(each))) {
      cli.log.warn(problem, `${message}; this run does not depend on it`);
    }
    // The cluster that was asked for may be the very file that is broken.
    const hidden = errors.length > 0 && !named.every((name) => session.clusterNames().includes(name));
    const clusters = hidden ? [] : clustersFor(session, data, named, flags);
    if (clusters.length === 0 && !hidden) cli.log.warn({}, 'no cluster matches the flags, so there is nothing to do');
    if (clusters.length === 0) return outcomeOf(dryRun, [], errors);
    const select = (app: AppDefinition): boolean =>
      app.integration === integration.name &&
      (namespaceName.length === 0 || namespaceName.includes(namespaceOfApp(app.name) ?? '')) &&
      (saas?.includes(app) ?? true) &&
      (also?.(app) ?? true);
    const options = {
      dryRun,
      clusters,
      select,
      deep,
      wait,
      takeOver: ownersIn(flags),
      allowMassDelete,
      signal,
      onProgress: cli.progress,
    };
    const outcome = outcomeOf(dryRun, (await runPass(session, catalog, options)).apps, errors);
    checkNamespaces(namespaceName, data, clusters, outcome);
    return outcome;
  }

  return { session, pass };
}
