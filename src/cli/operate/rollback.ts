import { InvalidArgumentError, Option } from 'commander';
import { rollback } from '../../actions/rollback/index.js';
import type { CommandSpec } from '../command.js';
import { actAsUser } from './act.js';
import { showEdit } from './edit-view.js';
import { editFlags, editRequest, objectFrom, termsFlags, termsFrom } from './flags.js';

function wholeNumber(text: string): number {
  if (/^\d+$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a number that "trueup history APP KIND/NAME" prints.');
}

export default {
  define(command) {
    command
      .argument('<app>', 'the app')
      .argument('[kind/name]', 'restore only the pod template of this workload')
      .option('--to <commit>', 'the commit or tag to go back to; default: the last one that was seen healthy')
      .addOption(
        new Option('--to-revision <number>', 'a revision from "history APP KIND/NAME"')
          .argParser(wholeNumber)
          .conflicts('to'),
      )
      .addOption(
        new Option('--hold', 'push nothing: pin the whole app on the cluster until "resume"').conflicts('pushBranch'),
      );
    termsFlags(editFlags(command))
      .option('--skip-hooks', 'run no hook, such as a migration')
      .option('--allow-mass-delete', 'go back even if that prunes most of the app');
  },
  examples: [
    'trueup rollback shop rollouts/web',
    'trueup rollback shop deploy/web --to-revision 3 --dry-run',
    'trueup rollback shop --to 4f2a9c1',
    'trueup rollback shop --hold --cluster prod --reason "checkout is down"',
  ],
  async run(cli, command) {
    const { to, toRevision, hold, skipHooks } = command.opts<{
      to?: string;
      toRevision?: number;
      hold?: boolean;
      skipHooks?: boolean;
    }>();
    const object = objectFrom(command, command.args[1]);
    const request = {
      ...editRequest(cli, command),
      ...termsFrom(command),
      object,
      commit: to,
      revision: toRevision,
      hold,
      skipHooks,
    };
    return showEdit(cli, await actAsUser(cli, (session, actor) => rollback(session, actor, request)), request.app);
  },
} satisfies CommandSpec;
