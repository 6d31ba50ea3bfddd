import { resume } from '../../actions/suspend.js';
import type { CommandSpec } from '../command.js';
import { actAsUser } from './act.js';
import { holdArguments, holdRequest } from './flags.js';
import { holdView, showHolds } from './hold-view.js';

export default {
  define(command) {
    holdArguments(command);
  },
  examples: ['trueup resume shop --dry-run', 'trueup resume shop deploy/web', 'trueup resume --all'],
  async run(cli, command) {
    const request = holdRequest(cli, command);
    const report = await actAsUser(cli, (session, actor) => resume(session, actor, request));
    if (report.plan) return cli.report(report.plan, { preface: holdView(cli, 'resume', report) });
    return showHolds(cli, 'resume', report);
  },
} satisfies CommandSpec;
