import { readFile, rm, writeFile } from 'node:fs/promises';
import type { Settings } from '../../config/settings.js';
import type { Outcome } from '../../model/outcome.js';
import { messageOf, TrueupError, UsageError } from '../../model/problem.js';
import type { Plan } from '../../reconcile/index.js';
import { openCatalog } from '../../sync/catalog.js';
import { runPass } from '../../sync/pass.js';
import { applySavedPlan, parseSavedPlan, recordPlans, type SavedPlan, type Shaping } from '../../sync/saved-plan.js';
import type { Session } from '../../sync/session.js';
import type { Cli, CommandSpec } from '../command.js';
import { withSession } from '../session.js';
import { collectOwner } from './take-over.js';

interface Flags extends Omit<Shaping, 'apps' | 'clusters'> {
  worktree?: boolean;
  wait?: boolean;
  exitCode?: boolean;
  rehearse?: boolean;
  savePlan?: string;
  plan?: string;
  repo?: string;
  path?: string;
  namespace?: string;
  context?: string;
  stateNamespace?: string;
  prune?: boolean;
}

function spelt(flag: string): string {
  return `--${flag.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
}

function check(cli: Cli, apps: string[], flags: Flags): void {
  function refuse(names: (keyof Flags)[], why: string): void {
    const given = names.find((name) => flags[name] !== undefined);
    if (given) throw new UsageError('usage', `${spelt(given)} ${why}`);
  }
  if (!cli.dryRun) refuse(['worktree', 'savePlan', 'rehearse'], 'works only with --dry-run');
  if (flags.worktree) refuse(['ref', 'savePlan', 'plan'], 'needs a commit, so it cannot go with --worktree');
  if (flags.plan)
    refuse(
      ['savePlan', 'deep', 'takeOver', 'allowEmpty', 'allowMassDelete'],
      'cannot go with --plan, which repeats the saved flags',
    );
  if (!flags.repo)
    refuse(
      ['path', 'namespace', 'context', 'stateNamespace', 'prune'],
      'goes with --repo; otherwise set it in config.toml',
    );
  else if (apps.length !== 1)
    throw new UsageError('usage', 'with --repo, give the app one name: trueup sync NAME --repo URL');
}

async function settingsFor(
  cli: Cli,
  [name = '']: string[],
  { repo, path, namespace, context, stateNamespace, prune }: Flags,
): Promise<Settings> {
  if (!repo) return cli.settings();
  const { adHocSettings } = await import('../../config/ad-hoc.js');
  return adHocSettings({ name, repo, path, namespace, context, stateNamespace, prune: !!prune });
}

function listsNoApps({ apps, appSets, trees, appInterface }: Settings): boolean {
  return apps.length === 0 && appSets.length === 0 && trees.length === 0 && !appInterface;
}

async function readPlan(file: string, apps: string[], clusters: string[]): Promise<SavedPlan> {
  const text = await readFile(file, 'utf8').catch((error: unknown) => {
    throw new UsageError('bad-plan', `cannot read the plan: ${messageOf(error)}`);
  });
  const saved = parseSavedPlan(text, file);
  const differs = (given: string[], was: string[] = []): boolean =>
    given.length > 0 && `${given.toSorted()}` !== `${was.toSorted()}`;
  if (differs(apps, saved.options.apps) || differs(clusters, saved.options.clusters)) {
    throw new UsageError(
      'usage',
      'a saved plan is applied whole: name the same apps and clusters as when it was saved, or none',
    );
  }
  return saved;
}

async function sync(cli: Cli, session: Session, apps: string[], flags: Flags): Promise<Outcome> {
  const { ref, deep, takeOver, allowEmpty, allowMassDelete, worktree, wait } = flags;
  const saved = flags.plan ? await readPlan(flags.plan, apps, cli.clusters) : undefined;
  const shaping = saved?.options ?? { apps, clusters: cli.clusters, ref, deep, takeOver, allowEmpty, allowMassDelete };
  const catalog = await openCatalog(session, { ref: ref ?? shaping.ref, worktree, signal: cli.signal });
  const plans: Plan[] = [];
  const review = (plan: Plan): [] => {
    plans.push(plan);
    return [];
  };
  const options = {
    ...shaping,
    dryRun: cli.dryRun,
    terse: !cli.dryRun && cli.output === 'text',
    wait,
    signal: cli.signal,
    onProgress: cli.progress,
    review: flags.rehearse ? review : undefined,
  };
  const recorder = flags.savePlan ? recordPlans(session, options, shaping) : undefined;
  let outcome = await (saved
    ? applySavedPlan(session, catalog, options, saved)
    : runPass(session, catalog, recorder?.options ?? options));
  if (flags.rehearse) {
    const { rehearse } = await import('../../sync/rehearsal/index.js');
    outcome = await rehearse(outcome, plans, {
      log: cli.log,
      signal: cli.signal,
      onProgress: cli.note,
      readerFor: async ({ app }) => (await (await session.connection(app.cluster)).scopedClient(app.policy)).client,
    });
  }
  if (flags.savePlan) {
    const plan = outcome.ok ? recorder?.saved() : undefined;
    if (plan) await writeFile(flags.savePlan, `${JSON.stringify(plan, null, 2)}\n`).catch(cannotSave);
    else cli.note('The plan has errors, so it was not saved.');
  }
  return outcome;
}

function cannotSave(error: unknown): never {
  throw new TrueupError('cannot-write', `cannot save the plan: ${messageOf(error)}`);
}

export default {
  define(command) {
    command
      .argument('[apps...]', 'the apps to sync; default: all')
      .option('--ref <ref>', 'a branch, tag or commit in place of the configured one')
      .option('--worktree', 'read the files of your checkout, committed or not (dry run only)')
      .option('--deep', 'ask the server about every object, whatever its fingerprint says')
      .option('--wait', 'wait until the apps are healthy, and prune only then')
      .option(
        '--take-over <owner>',
        'take objects from flux, argocd, helm, kapp, kluctl, applyset, qontract, app:NAME, instance:NAME or repository:URL',
        collectOwner,
      )
      .option('--allow-empty', 'sync an app that renders to nothing')
      .option('--allow-mass-delete', 'prune more than the guard allows')
      .option('--exit-code', 'exit with 3 when there are changes')
      .option('--rehearse', 'also really apply the plan on a throwaway server (dry run only)')
      .option('--save-plan <file>', 'write the plan to a file, for --plan (dry run only)')
      .option('--plan <file>', 'apply exactly the saved plan, or refuse and say what moved')
      .option('--repo <url>', 'sync one app from this repository, with no config file')
      .option('--path <path>', 'with --repo: the folder in the repository')
      .option('-n, --namespace <name>', 'with --repo: the namespace for objects that name none')
      .option('--context <name>', 'with --repo: the kubeconfig context')
      .option('--state-namespace <name>', 'with --repo: where the inventory is kept; default: trueup')
      .option('--prune', 'with --repo: delete what left git');
  },
  examples: [
    'trueup --dry-run sync',
    'trueup sync shop --wait',
    'trueup --dry-run sync --ref my-branch --save-plan plan.json',
    'trueup sync --plan plan.json',
    'trueup sync shop --repo https://git.example.com/deploy.git --path apps/shop --prune',
  ],
  async run(cli, command) {
    const flags = command.opts<Flags>();
    check(cli, command.args, flags);
    // However this run ends, an older plan must not pass for its result.
    if (flags.savePlan) await rm(flags.savePlan, { force: true }).catch(cannotSave);
    const settings = await settingsFor(cli, command.args, flags);
    const outcome = await withSession(cli, settings, (session) => sync(cli, session, command.args, flags));
    if (outcome.ok && outcome.apps.length === 0 && listsNoApps(settings)) {
      cli.note(`${cli.configFile} has no apps. Add one as [apps.NAME], with its path.`);
    }
    return cli.report(outcome, { exitCode: flags.exitCode });
  },
} satisfies CommandSpec;
