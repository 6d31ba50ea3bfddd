import { promote } from '../../actions/promote/index.js';
import { UsageError } from '../../model/problem.js';
import type { CommandSpec } from '../command.js';
import { actAsUser } from './act.js';
import { showEdit } from './edit-view.js';
import { editRequest, planFlag, pushFlags } from './flags.js';

export default {
  define(command) {
    planFlag(pushFlags(command))
      .argument('<from>', 'the app that runs the release: APP, or APP@CLUSTER')
      .argument('<to>', 'the app that is to get it, named in the same way')
      .option('--keep-repository', "take only the images' tags and digests, where each app has a registry of its own");
  },
  examples: [
    'trueup promote shop@staging shop@prod --dry-run',
    'trueup promote shop-staging shop-prod --wait',
    'trueup promote shop@staging shop@prod --push-branch release-1.4',
  ],
  async run(cli, command) {
    if (cli.clusters.length > 0) throw new UsageError('usage', 'promote takes no --cluster: write APP@CLUSTER');
    const [from = '', to = ''] = command.args;
    const request = { ...editRequest(cli, command), from, to, keepRepository: command.opts().keepRepository };
    const report = await actAsUser(cli, (session, actor) => promote(session, actor, request));
    return showEdit(cli, report, to, { takesPlan: true });
  },
} satisfies CommandSpec;
