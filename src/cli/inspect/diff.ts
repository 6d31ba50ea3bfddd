import type { Settings } from '../../config/settings.js';
import { type AppSource, appKey } from '../../model/app.js';
import { UsageError } from '../../model/problem.js';
import { type Catalog, openCatalog } from '../../sync/catalog.js';
import type { Cli, CommandSpec } from '../command.js';
import { withSession } from '../reconcile/session.js';
import { diffApp, type Pair, withMoves } from './app-diff.js';
import { defineChoice, eachApp, type OfflineFlags } from './offline.js';

interface Flags extends OfflineFlags {
  base: string;
  source?: string;
  exitCode?: boolean;
}

function sourceOf({ sources, apps }: Settings, named: string[], flag?: string): string {
  const ofNamed = named.map((name) => apps.find((app) => app.name === name)?.source);
  const [only, second] = new Set(named.length > 0 && ofNamed.every(Boolean) ? ofNamed : sources.keys());
  const source = flag ?? (second ? undefined : only);
  if (source) return source;
  throw new UsageError(
    'ambiguous-source',
    `Say which source has these commits: --source ${[...sources.keys()].join(' or ')}`,
  );
}

/** An app that only the base has may be named too. */
function pairsOf(base: Catalog, head: Catalog, names: string[], { clusters }: Cli, source: string): Pair[] {
  const pick = (catalog: Catalog): AppSource[] =>
    catalog.pick({ clusters }).filter(({ name }) => names.length === 0 || names.includes(name));
  // After an error in listing the apps, a missing app may not have been removed.
  const apps = new Map([...(head.errors.length > 0 ? [] : pick(base)), ...pick(head)].map((app) => [appKey(app), app]));
  const listed = new Set([...apps.values()].map(({ name }) => name));
  const unknown = names.filter((name) => !listed.has(name));
  if (unknown.length > 0) head.pick({ apps: unknown, clusters });
  const foreign = [...apps.values()].find((app) => app.source !== source && names.includes(app.name));
  if (foreign)
    throw new UsageError(
      'other-source',
      `App "${foreign.name}" comes from the source ${foreign.source}, not ${source}`,
    );
  return [...apps.values()]
    .filter((app) => app.source === source)
    .map((app) => ({
      name: app.name,
      cluster: app.cluster,
      app,
      base: base.find(app),
      head: head.find(app) ?? head.retire?.(app),
    }));
}

export default {
  define(command) {
    defineChoice(command)
      .requiredOption('--base <ref>', 'the branch, tag or commit to compare with')
      .option('--source <name>', 'the source that has these commits, when there are several')
      .option('--exit-code', 'exit with 3 when there are changes');
  },
  examples: [
    'trueup diff --base main --ref my-branch',
    'trueup diff shop --base HEAD --worktree',
    'trueup diff --base main --ref refs/pull/12/head --output markdown',
  ],
  async run(cli, command) {
    const flags = command.opts<Flags>();
    const settings = await cli.settings();
    const source = sourceOf(settings, command.args, flags.source);
    return withSession(cli, settings, async (session) => {
      const repository = session.repository(source);
      await repository.fetch(cli.signal);
      const at = async (ref: string | undefined, worktree?: boolean): Promise<{ catalog: Catalog; commit: string }> => {
        const { commit } = await (worktree ? repository.worktree() : repository.tree(ref, cli.signal));
        const pin = (name: string): string | undefined => (name === source ? commit : undefined);
        const fetch = (name: string): boolean => name !== source;
        const options = { pin, fetch, worktree, sealed: true, signal: cli.signal };
        return { commit, catalog: await openCatalog(session, options) };
      };
      const [base, head] = [await at(flags.base), await at(flags.ref, flags.worktree)];
      const pairs = pairsOf(base.catalog, head.catalog, command.args, cli, source);
      const apps = withMoves(await eachApp(cli, pairs, (pair) => diffApp(pair, head.commit)));
      const { errors } = head.catalog;
      const ok = errors.length === 0 && apps.every((app) => app.ok);
      return cli.report({ version: 1, dryRun: true, ok, errors, apps }, { exitCode: flags.exitCode, offline: true });
    });
  },
} satisfies CommandSpec;
