import type { Command } from 'commander';
import type { EditRequest } from '../../actions/edit/types.js';
import type { HoldTerms } from '../../actions/holds.js';
import { type ObjectName, parseObjectName } from '../../actions/object-name.js';
import type { HoldRequest } from '../../actions/suspend.js';
import { parseDuration } from '../../config/duration.js';
import { UsageError } from '../../model/problem.js';
import type { Cli } from '../command.js';

export function namespaceFlag(command: Command): Command {
  return command.option('-n, --namespace <name>', "the object's namespace, where its name alone is not enough");
}

export function editFlags(command: Command): Command {
  return pushFlags(namespaceFlag(command).option('--all', 'act on every cluster that the app runs on'));
}

export function planFlag(command: Command): Command {
  return command.option('--plan <digest>', 'do exactly what the dry run with this digest showed, or nothing');
}

export function pushFlags(command: Command): Command {
  return command
    .option('--push-branch <branch>', 'push the commit to this branch and stop, as for a pull request')
    .option('--wait', 'wait until the app is healthy');
}

export function termsFlags(command: Command): Command {
  return command
    .option('--for <duration>', 'end the hold by itself after this long, such as 2h')
    .option('--reason <text>', 'why, for whoever finds the hold');
}

export function holdArguments(command: Command): Command {
  return namespaceFlag(command)
    .argument('[app]', 'the app')
    .argument('[kind/name]', 'one of its objects')
    .option('--all', 'every cluster of the app; with no app, everything');
}

export function workloadArguments(command: Command): Command {
  return planFlag(editFlags(command))
    .argument('<app>', 'the app')
    .argument('<kind/name>', 'anything with a pod template or a workloadRef');
}

export function objectFrom(command: Command, text: string | undefined): ObjectName | undefined {
  const { namespace } = command.opts<{ namespace?: string }>();
  if (text !== undefined) return parseObjectName(text, namespace);
  if (namespace !== undefined) throw new UsageError('usage', '--namespace goes with KIND/NAME');
  return undefined;
}

export function editRequest({ clusters, dryRun, signal, progress }: Cli, command: Command): EditRequest {
  const { all, pushBranch, wait, plan, allowMassDelete } = command.opts<Partial<EditRequest>>();
  const app = command.args[0] ?? '';
  return { app, clusters, all, pushBranch, wait, plan, allowMassDelete, dryRun, signal, onProgress: progress };
}

export function termsFrom(command: Command): HoldTerms {
  const { for: duration, reason } = command.opts<{ for?: string; reason?: string }>();
  return { reason, forMs: duration === undefined ? undefined : parseDuration(duration) };
}

export function holdRequest({ clusters, dryRun, signal }: Cli, command: Command): HoldRequest {
  const [app, object] = command.args;
  const { all } = command.opts<{ all?: boolean }>();
  return { app, object: objectFrom(command, object), clusters, all, dryRun, signal };
}
