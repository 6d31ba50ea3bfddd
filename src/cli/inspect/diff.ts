import { writeFile } from 'node:fs/promises';
import { InvalidArgumentError } from 'commander';
import type { Settings } from '../../config/settings.js';
import { type AppSource, appKey } from '../../model/app.js';
import type { Outcome } from '../../model/outcome.js';
import { messageOf, TrueupError, UsageError } from '../../model/problem.js';
import { codeQualityReport, githubAnnotations } from '../../report/annotations.js';
import { jsonReport } from '../../report/json.js';
import { minorOf } from '../../sandbox/version.js';
import type { Tree } from '../../sources/tree.js';
import { type Catalog, openCatalog } from '../../sync/catalog.js';
import { SandboxedSession } from '../../sync/commit-rehearsal/session.js';
import { outcomeOf } from '../../sync/outcome.js';
import type { Session } from '../../sync/session.js';
import type { Cli, CommandSpec } from '../command.js';
import { collect } from '../flags.js';
import { diffApp, type Pair, withMoves } from './app-diff.js';
import { defineChoice, eachApp, type OfflineFlags } from './offline.js';

interface Flags extends OfflineFlags {
  base: string;
  source?: string;
  exitCode?: boolean;
  rehearse?: boolean;
  rules?: string[];
  kubeVersion?: string;
  githubAnnotations?: boolean;
  codeQuality?: string;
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

function kubeVersion(text: string): string {
  if (minorOf(text) === undefined) throw new InvalidArgumentError('It must be a version such as 1.33 or v1.33.4.');
  return text;
}

/** A source at one commit, and the apps that it then has. No key is used and no cluster is asked. */
async function open(
  session: Session,
  source: string,
  { ref, worktree }: OfflineFlags,
  signal: AbortSignal,
): Promise<{ catalog: Catalog; tree: Tree }> {
  const repository = session.repository(source);
  const tree = await (worktree ? repository.worktree() : repository.tree(ref, signal));
  const pin = (name: string): string | undefined => (name === source ? tree.commit : undefined);
  const fetch = (name: string): boolean => name !== source;
  return { tree, catalog: await openCatalog(session, { pin, fetch, worktree, sealed: true, signal }) };
}

async function diff(cli: Cli, session: SandboxedSession, names: string[], flags: Flags): Promise<Outcome> {
  const { signal } = cli;
  const source = sourceOf(session.settings, names, flags.source);
  await session.repository(source).fetch(signal);
  const base = await open(session, source, { ref: flags.base }, signal);
  const head = await open(session, source, flags, signal);
  const pairs = pairsOf(base.catalog, head.catalog, names, cli, source);
  const steps = await eachApp(cli, pairs, (pair) => diffApp(pair, head.tree.commit, !!flags.rehearse));
  if (!flags.rehearse) {
    const apps = withMoves(steps.map(({ outcome }) => outcome));
    return outcomeOf(true, apps, head.catalog.errors);
  }
  const { rehearseCommits } = await import('../../sync/commit-rehearsal/index.js');
  return rehearseCommits(steps, {
    session,
    catalogs: { base: base.catalog, head: head.catalog },
    trees: { base: base.tree, head: head.tree },
    worktree: flags.worktree,
    rules: flags.rules ?? [],
    kubernetesVersion: flags.kubeVersion,
    signal,
    onProgress: cli.note,
    onApp: cli.progress,
  });
}

async function annotate(cli: Cli, outcome: Outcome, { githubAnnotations: github, codeQuality }: Flags): Promise<void> {
  if (github) for (const line of githubAnnotations(outcome)) cli.note(line);
  if (!codeQuality) return;
  await writeFile(codeQuality, `${jsonReport(codeQualityReport(outcome))}\n`).catch((error: unknown) => {
    throw new TrueupError('cannot-write', `cannot write the Code Quality report: ${messageOf(error)}`);
  });
}

export default {
  define(command) {
    defineChoice(command)
      .requiredOption('--base <ref>', 'the branch, tag or commit to compare with')
      .option('--source <name>', 'the source that has these commits, when there are several')
      .option('--exit-code', 'exit with 3 when there are changes')
      .option('--rehearse', 'really make the step on a throwaway server, and exit with 1 if the sync would fail')
      .option('--rules <path>', 'with --rehearse: a file or folder of CRDs and policies that git lacks', collect)
      .option('--kube-version <version>', 'with --rehearse: the Kubernetes version to judge by', kubeVersion)
      .option('--github-annotations', 'also print errors and warnings to stderr as GitHub annotations')
      .option('--code-quality <file>', "also write errors and warnings as GitLab's Code Quality report");
  },
  examples: [
    'trueup diff --base main --ref my-branch',
    'trueup diff --base main --ref my-branch --rehearse',
    'trueup diff shop --base HEAD --worktree --rehearse --rules .trueup-rules.yaml',
    'trueup diff --base main --ref refs/pull/12/head --output markdown',
  ],
  async run(cli, command) {
    const flags = command.opts<Flags>();
    const stray = flags.rules ? '--rules' : flags.kubeVersion && '--kube-version';
    if (stray && !flags.rehearse) throw new UsageError('usage', `${stray} goes with --rehearse`);
    const session = new SandboxedSession({ settings: await cli.settings(), log: cli.log, command: cli.command });
    const outcome = await diff(cli, session, command.args, flags).finally(() => session.close());
    await annotate(cli, outcome, flags);
    return cli.report(outcome, { exitCode: flags.exitCode, offline: true });
  },
} satisfies CommandSpec;
