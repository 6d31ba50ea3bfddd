import { silentLogger } from '../../log/logger.js';
import type { AppOutcome, Outcome } from '../../model/outcome.js';
import { STATUS_STYLE } from '../../report/paint.js';
import { otherRevisions } from '../../report/pins.js';
import { safeLine } from '../../report/safe.js';
import { holdOf } from '../../report/summary.js';
import { type Cell, table } from '../../report/table.js';
import { problemText } from '../../report/text.js';
import { duration, relativeTime, shortCommit } from '../../report/words.js';
import { NO_ROLLBACK, readStatus } from '../../sync/status.js';
import { type CommandSpec, EXIT } from '../command.js';
import { withSession } from '../session.js';
import { problemLines } from './problems.js';

function reasonOf(app: AppOutcome): string {
  const { holds = [], reason, healthReason, errors } = app;
  // Otherwise the reason is the hold or the error over again.
  const own = errors[0] ? problemText(errors[0]) : holds.every(({ object }) => object) && reason;
  // A wait that failed told what was wrong then. What is wrong now takes its place.
  const isOutdated = healthReason && ['not-ready', 'unhealthy'].includes(errors[0]?.code ?? '');
  const reasons = new Set([!isOutdated && own, healthReason]);
  const left = Date.parse(app.soakUntil ?? '') - Date.now();
  const soak = left > 0 && `${duration(left)} left`;
  const refusal = app.warnings.find(({ code }) => code === NO_ROLLBACK)?.message;
  return safeLine([...holds.map(holdOf), ...otherRevisions(app), ...reasons, soak, refusal].filter(Boolean).join('; '));
}

function rowOf(app: AppOutcome): Cell[] {
  const { name, cluster, revision, state, health, lastSync } = app;
  const [stateCell, healthCell] = [state, health].map((text) => ({ text, style: STATUS_STYLE[text] })) as [Cell, Cell];
  return [
    name,
    cluster,
    shortCommit(revision) || '-',
    stateCell,
    healthCell,
    lastSync ? relativeTime(lastSync) : '-',
    reasonOf(app),
  ];
}

export function statusText({ apps, errors }: Outcome, colour: boolean): string {
  const head = ['app', 'cluster', 'commit', 'state', 'health', 'last sync', 'reason'];
  const body =
    apps.length > 0 ? [table(head, apps.map(rowOf), colour)] : errors.length > 0 ? [] : ['No app has been synced yet.'];
  return [...body, ...problemLines('error', errors, colour)].join('\n');
}

export default {
  define(command) {
    command
      .argument('[app...]', 'the apps to show; default: all')
      .option('--exit-code', "exit with 1 also when an app's health is failed");
  },
  examples: ['trueup status', 'trueup status shop --cluster prod --output json'],
  run: async (cli, command) =>
    withSession(cli, await cli.settings(), async (session) => {
      // Whoever may only read gets the same answer, with no warning.
      const recordHealth = cli.dryRun ? undefined : { log: silentLogger };
      const outcome = await readStatus(session, { apps: command.args, clusters: cli.clusters, recordHealth });
      cli.show({ json: outcome, text: (colour) => statusText(outcome, colour) });
      const isDown = command.opts().exitCode && outcome.apps.some(({ health }) => health === 'failed');
      return outcome.ok && !isDown ? EXIT.done : EXIT.failed;
    }),
} satisfies CommandSpec;
