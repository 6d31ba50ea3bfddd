import { InvalidArgumentError, Option } from 'commander';
import { deliver } from '../../actions/deliver.js';
import { pin } from '../../actions/pin.js';
import { rollBackApp } from '../../actions/rollback-app.js';
import { rollBackObject } from '../../actions/rollback-object.js';
import { UsageError } from '../../model/problem.js';
import type { CommandSpec } from '../command.js';
import { withSession } from '../reconcile/session.js';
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
      .option('--to <commit>', 'the commit or tag to go back to; default: the version before')
      .addOption(
        new Option('--to-revision <number>', 'a revision from "history APP KIND/NAME"')
          .argParser(wholeNumber)
          .conflicts('to'),
      )
      .addOption(
        new Option('--hold', 'push nothing: pin the whole app on the cluster until "resume"').conflicts('pushBranch'),
      );
    termsFlags(editFlags(command)).option('--allow-mass-delete', 'go back even if that prunes most of the app');
  },
  examples: [
    'trueup rollback shop rollouts/web',
    'trueup rollback shop deploy/web --to-revision 3 --dry-run',
    'trueup rollback shop --to 4f2a9c1',
    'trueup rollback shop --hold --cluster prod --reason "checkout is down"',
  ],
  async run(cli, command) {
    const {
      to: commit,
      toRevision: revision,
      hold,
    } = command.opts<{ to?: string; toRevision?: number; hold?: boolean }>();
    const [request, object, terms] = [
      editRequest(cli, command),
      objectFrom(command, command.args[1]),
      termsFrom(command),
    ];
    if (revision !== undefined && !object)
      throw new UsageError('usage', '--to-revision needs KIND/NAME; for a whole app use --to');
    if (!hold && (terms.reason !== undefined || terms.forMs))
      throw new UsageError('usage', '--for and --reason go with --hold');
    const propose = object ? rollBackObject(object, { commit, revision }) : rollBackApp(commit);
    return withSession(cli, await cli.settings(), async (session) => {
      const report = hold
        ? pin(session, { ...request, ...terms, object, commit, revision })
        : deliver(session, request, propose);
      return showEdit(cli, await report, request.app);
    });
  },
} satisfies CommandSpec;
