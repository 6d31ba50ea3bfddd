import { parseObjectName } from '../../actions/object-name.js';
import { setEnv } from '../../actions/set-containers.js';
import type { CommandSpec } from '../command.js';
import { collect } from '../flags.js';
import { actAsUser } from './act.js';
import { showEdit } from './edit-view.js';
import { editRequest, workloadArguments } from './flags.js';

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
  async run(cli, command) {
    const [app = '', name = '', ...variables] = command.args;
    const { namespace, container: containers = [] } = command.opts<{ namespace?: string; container?: string[] }>();
    const request = { ...editRequest(cli, command), object: parseObjectName(name, namespace), variables, containers };
    return showEdit(cli, await actAsUser(cli, (session, actor) => setEnv(session, actor, request)), app, {
      takesPlan: true,
    });
  },
} satisfies CommandSpec;
