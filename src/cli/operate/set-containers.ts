import type { Command } from 'commander';
import type { ContainerEdit } from '../../actions/containers.js';
import { deliver } from '../../actions/deliver.js';
import { parseObjectName } from '../../actions/object-name.js';
import { setContainers } from '../../actions/set.js';
import type { Cli } from '../command.js';
import { withSession } from '../reconcile/session.js';
import { showEdit } from './edit-view.js';
import { editFlags, editRequest } from './flags.js';

export function workloadArguments(command: Command): Command {
  return editFlags(command)
    .argument('<app>', 'the app')
    .argument('<kind/name>', 'anything with a pod template or a workloadRef');
}

export async function runContainerEdit(
  cli: Cli,
  command: Command,
  edit: (assignments: string[]) => ContainerEdit,
): Promise<number> {
  const [, object = '', ...assignments] = command.args;
  const request = editRequest(cli, command);
  const propose = setContainers(parseObjectName(object, command.opts().namespace), edit(assignments));
  return withSession(cli, await cli.settings(), async (session) =>
    showEdit(cli, await deliver(session, request, propose), request.app),
  );
}
