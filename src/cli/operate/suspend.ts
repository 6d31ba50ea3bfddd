import { suspend } from '../../actions/suspend.js';
import type { CommandSpec } from '../command.js';
import { actAsUser } from './act.js';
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
    return showHolds(cli, 'suspend', await actAsUser(cli, (session, actor) => suspend(session, actor, request)));
  },
} satisfies CommandSpec;
