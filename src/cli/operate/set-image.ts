import { parseObjectName } from '../../actions/object-name.js';
import { setImage } from '../../actions/set-containers.js';
import type { CommandSpec } from '../command.js';
import { actAsUser } from './act.js';
import { showEdit } from './edit-view.js';
import { editRequest, workloadArguments } from './flags.js';

export default {
  define(command) {
    workloadArguments(command).argument('<images...>', 'CONTAINER=IMAGE; * stands for every container');
  },
  examples: [
    'trueup set-image shop deploy/web web=registry.example.com/web:1.4.2 --wait',
    'trueup set-image shop cronjob/report main=report:2 --cluster prod --dry-run',
  ],
  async run(cli, command) {
    const [app = '', name = '', ...images] = command.args;
    const request = { ...editRequest(cli, command), object: parseObjectName(name, command.opts().namespace), images };
    return showEdit(cli, await actAsUser(cli, (session, actor) => setImage(session, actor, request)), app, {
      takesPlan: true,
    });
  },
} satisfies CommandSpec;
