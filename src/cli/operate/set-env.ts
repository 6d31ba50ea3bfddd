import { envEdit } from '../../actions/containers.js';
import type { CommandSpec } from '../command.js';
import { collect } from '../reconcile/session.js';
import { runContainerEdit, workloadArguments } from './set-containers.js';

export default {
  define(command) {
    workloadArguments(command)
      .argument('<variables...>', 'KEY=VALUE to set, KEY- to remove')
      .option(
        '-c, --container <name>',
        'only this container (repeatable; * is a wildcard); default: all but init containers',
        collect,
      );
  },
  examples: [
    'trueup set-env shop rollouts/web LOG_LEVEL=debug',
    'trueup set-env shop deploy/web -c worker OLD_FLAG- --dry-run',
    'trueup set-env shop deploy/web RETRIES=5 --push-branch more-retries',
  ],
  run: (cli, command) =>
    runContainerEdit(cli, command, (variables) => envEdit(variables, command.opts().container ?? [])),
} satisfies CommandSpec;
