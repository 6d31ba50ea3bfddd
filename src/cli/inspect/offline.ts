import { type Command, Option } from 'commander';
import { redactedFor } from '../../log/secrets.js';
import type { AppSource, Rendering } from '../../model/app.js';
import { type Problem, TrueupError } from '../../model/problem.js';
import { inParallel } from '../../reconcile/index.js';
import { failed } from '../../render/rendering.js';
import { clusterNames } from '../../report/group.js';
import { painter } from '../../report/paint.js';
import { safeName } from '../../report/safe.js';
import { problemText } from '../../report/text.js';
import { openCatalog } from '../../sync/catalog.js';
import { cycleCheck } from '../../sync/cycles.js';
import type { Cli } from '../command.js';
import { withSession } from '../session.js';

export interface Rendered extends Rendering {
  app: AppSource;
  /** Empty when no commit could be read. */
  revision: string;
}

export interface Survey {
  apps: Rendered[];
  /** The errors that concern no single app. */
  errors: Problem[];
}

export interface OfflineFlags {
  ref?: string;
  worktree?: boolean;
  decrypt?: boolean;
}

/** The arguments and flags that say which apps to look at, and in which commit. */
export function defineChoice(command: Command): Command {
  return command
    .argument('[app...]', 'the apps; default: all')
    .option('--ref <ref>', "a branch, tag or commit in place of the source's own")
    .addOption(new Option('--worktree', 'the files of your checkout, committed or not').conflicts('ref'));
}

export function defineNoDecrypt(command: Command): Command {
  return command.option('--no-decrypt', 'use no keys: stand-ins take the place of secret values');
}

/** Works through apps a few at a time, with progress, and starts no more after Ctrl-C. */
export function eachApp<A extends { name: string; cluster: string }, R>(
  cli: Cli,
  apps: A[],
  work: (app: A) => Promise<R>,
): Promise<R[]> {
  return inParallel(apps, async (app) => {
    if (cli.signal.aborted) throw new TrueupError('interrupted', 'interrupted before every app was rendered');
    cli.progress({ app: app.name, cluster: app.cluster, phase: 'rendering' });
    const result = await work(app);
    cli.progress({ app: app.name, cluster: app.cluster, phase: 'done' });
    return result;
  });
}

/** Renders the apps that a command line names. An app's failure is in its `errors`. */
export async function survey(cli: Cli, command: Command, { audit = false } = {}): Promise<Survey> {
  const { ref, worktree, decrypt } = command.opts<OfflineFlags>();
  return withSession(cli, await cli.settings(), async (session) => {
    const catalog = await openCatalog(session, {
      ref,
      worktree,
      offline: true,
      sealed: decrypt === false,
      signal: cli.signal,
    });
    const cycleOf = cycleCheck(catalog.find);
    const apps = await eachApp(cli, catalog.pick({ apps: command.args, clusters: cli.clusters }), async (app) => {
      try {
        const cycle = cycleOf(app);
        if (cycle) throw cycle;
        const { revision, render } = await app.resolve({ sealed: decrypt === false });
        const { errors, warnings, ...rest } = await render();
        return { app, revision, ...rest, ...redactedFor(app.name, { errors, warnings }) };
      } catch (error) {
        return { app, revision: '', ...redactedFor(app.name, failed(error)) };
      }
    });
    const idle = audit ? await catalog.audit?.() : undefined;
    return { apps, errors: [...catalog.errors, ...(idle ?? [])] };
  });
}

export function isSound({ apps, errors }: Survey): boolean {
  return errors.length === 0 && apps.every((app) => app.errors.length === 0);
}

/** Warnings, then errors. One that an app has on several clusters is said once. */
export function surveyProblemLines({ apps, errors }: Survey, colour: boolean): string[] {
  const paint = painter(colour);
  const linesOf = (label: string, problemsOf: (app: Rendered) => Problem[]): string[] => {
    const shared = new Map<string, { name: string; text: string; clusters: string[] }>();
    for (const rendered of apps) {
      const { name, cluster } = rendered.app;
      for (const text of problemsOf(rendered).map(problemText)) {
        const entry = shared.get(`${name} ${text}`) ?? { name, text, clusters: [] };
        shared.set(`${name} ${text}`, { ...entry, clusters: [...entry.clusters, cluster] });
      }
    }
    return [...shared.values()].map(
      ({ name, text, clusters }) => `${label} ${safeName(name)} on ${clusterNames(clusters)}: ${text}`,
    );
  };
  return [
    ...linesOf(paint('yellow', 'warning:'), (app) => app.warnings),
    ...errors.map((error) => `${paint('red', 'error:')} ${problemText(error)}`),
    ...linesOf(paint('red', 'error:'), (app) => app.errors),
  ];
}

/** What the JSON of these commands says of each app. */
export function entryOf({ app, revision, errors, warnings }: Rendered): object {
  const { name, cluster, integration } = app;
  return { name, cluster, integration, revision, ok: errors.length === 0, errors, warnings };
}
