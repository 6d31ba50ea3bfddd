import { openCatalog } from '../../sync/catalog.js';
import { uninstall } from '../../sync/uninstall.js';
import type { CommandSpec } from '../command.js';
import { withSession } from '../session.js';

export default {
  define(command) {
    command
      .argument('<app>', 'an app that is no longer in the config')
      .option('--orphan', "remove trueup's marks and inventory, and delete nothing")
      .option('--skip-hooks', "run none of the chart's delete hooks");
  },
  examples: ['trueup --dry-run uninstall shop', 'trueup uninstall shop --orphan'],
  async run(cli, command) {
    const { dryRun, clusters, signal, progress } = cli;
    const { orphan, skipHooks } = command.opts<{ orphan?: boolean; skipHooks?: boolean }>();
    const options = {
      dryRun,
      clusters,
      signal,
      onProgress: progress,
      orphan,
      skipHooks,
    };
    const outcome = await withSession(cli, await cli.settings(), async (session) =>
      uninstall(session, await openCatalog(session, { signal }), command.args[0] ?? '', options),
    );
    return cli.report(outcome);
  },
} satisfies CommandSpec;
