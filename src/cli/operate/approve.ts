import { type Approval, approve } from '../../actions/approve.js';
import type { AppOutcome } from '../../model/outcome.js';
import { safeLine } from '../../report/safe.js';
import { shortCommit } from '../../report/words.js';
import { type CommandSpec, EXIT } from '../command.js';
import { actAsUser } from './act.js';

function lineOf(app: string, { cluster, plan, revision, result, by }: Approval): string {
  const what = `plan ${plan} of ${app} on ${cluster}, at ${shortCommit(revision)}`;
  if (result === 'planned') return `Would approve ${what}. To approve only this one, add --plan ${plan}`;
  return result === 'approved'
    ? `Approved ${what}. The daemon delivers it.`
    : `Already approved by ${by}: ${what}. The daemon delivers it.`;
}

export default {
  define(command) {
    command
      .argument('<app>', 'an app with approval = true')
      .option('--plan <digests>', 'approve only these plans, comma-separated; default: those that the daemon announced')
      .option('--all', 'every cluster of the app on which a plan waits');
  },
  examples: ['trueup approve shop --dry-run', 'trueup approve shop --cluster prod --plan 5d41402abc4b'],
  async run(cli, command) {
    const { clusters, dryRun, signal } = cli;
    const app = command.args[0] ?? '';
    const { plan, all } = command.opts<{ plan?: string; all?: boolean }>();
    const request = { app, clusters, all, plans: plan?.split(','), dryRun, signal };
    const { approvals, outcome } = await actAsUser(cli, (session, actor) => approve(session, actor, request));
    const lines = approvals.length > 0 ? approvals.map((each) => lineOf(app, each)) : ['Nothing was approved.'];
    await cli.report(outcome, { preface: { json: { approvals }, text: () => lines.map(safeLine).join('\n') } });
    const isUnplanned = ({ ok, cluster }: AppOutcome): boolean =>
      !ok && !approvals.some((each) => each.cluster === cluster);
    return approvals.length === 0 || outcome.apps.some(isUnplanned) ? EXIT.failed : EXIT.done;
  },
} satisfies CommandSpec;
