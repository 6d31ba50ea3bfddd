import { parseObjectName } from '../../actions/object-name.js';
import { onlyCluster } from '../../actions/scope.js';
import type { AppSource } from '../../model/app.js';
import { annotate } from '../../sync/annotate.js';
import { openCatalog } from '../../sync/catalog.js';
import type { CommandSpec } from '../command.js';
import { withSession } from '../session.js';
import { collectOwner } from './take-over.js';

export default {
  define(command) {
    command
      .argument('<app>', 'the app that is to own it')
      .argument('<kind/name>', "the object, in kubectl's spelling")
      .option('-n, --namespace <name>', "its namespace; default: the app's")
      .option('--take-over <owner>', 'take it from another tool or app', collectOwner);
  },
  examples: ['trueup --dry-run annotate shop deploy/web', 'trueup annotate shop cm/settings -n shop --take-over helm'],
  async run(cli, command) {
    const [app = '', object = ''] = command.args;
    const { namespace, takeOver } = command.opts<{ namespace?: string; takeOver?: string[] }>();
    const target = parseObjectName(object, namespace);
    const outcome = await withSession(cli, await cli.settings(), async (session) => {
      const catalog = await openCatalog(session, { signal: cli.signal });
      const sources = catalog.pick({ apps: [app], clusters: cli.clusters });
      onlyCluster(sources.map(({ cluster }) => cluster));
      return annotate(session, catalog, sources[0] as AppSource, target, { dryRun: cli.dryRun, takeOver });
    });
    return cli.report(outcome, { annotating: true });
  },
} satisfies CommandSpec;
