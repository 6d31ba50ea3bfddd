import { planResume, resume } from '../../actions/suspend.js';
import type { CommandSpec } from '../command.js';
import { withSession } from '../reconcile/session.js';
import { holdArguments, holdRequest } from './flags.js';
import { holdView, showHolds } from './hold-view.js';

export default {
  define(command) {
    holdArguments(command);
  },
  examples: ['trueup resume shop --dry-run', 'trueup resume shop deploy/web', 'trueup resume --all'],
  async run(cli, command) {
    const request = holdRequest(cli, command);
    return withSession(cli, await cli.settings(), async (session) => {
      const report = await resume(session, request);
      if (!cli.dryRun || report.holds.length === 0 || report.errors.length > 0) return showHolds(cli, 'resume', report);
      return cli.report(await planResume(session, request, report.holds), { preface: holdView(cli, 'resume', report) });
    });
  },
} satisfies CommandSpec;
