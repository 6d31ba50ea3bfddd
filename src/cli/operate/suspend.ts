import { suspend } from '../../actions/suspend.js';
import type { CommandSpec } from '../command.js';
import { withSession } from '../reconcile/session.js';
import { holdArguments, holdRequest, termsFlags, termsFrom } from './flags.js';
import { showHolds } from './hold-view.js';

export default {
  define(command) {
    termsFlags(holdArguments(command));
  },
  examples: [
    'trueup suspend shop --reason "debugging checkout"',
    'trueup suspend shop deploy/web --for 2h',
    'trueup suspend --all --cluster prod --reason "etcd restore"',
  ],
  async run(cli, command) {
    const request = { ...holdRequest(cli, command), ...termsFrom(command) };
    return withSession(cli, await cli.settings(), async (session) =>
      showHolds(cli, 'suspend', await suspend(session, request)),
    );
  },
} satisfies CommandSpec;
