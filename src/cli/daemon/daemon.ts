import { once } from 'node:events';
import { ADDRESS_HINT, addressOf } from '../../config/daemon.js';
import { loadSettings } from '../../config/load.js';
import type { ShardFlags } from '../../daemon/shard.js';
import { UsageError } from '../../model/problem.js';
import { type CommandSpec, EXIT } from '../command.js';

export default {
  define(command) {
    command
      .option('--listen <address>', 'host and port to serve on, in place of daemon.listen')
      .option('--shards <n>', 'how many daemons share the apps (default: $SHARDS, or 1)')
      .option('--shard-id <i>', "which of them this is, from 0 (default: $SHARD_ID, or the pod's index)")
      .option('--shard-by <unit>', 'what is shared out: app or cluster (default: $SHARD_BY, or app)');
  },
  examples: ['trueup daemon', 'trueup daemon --dry-run', 'trueup daemon --shards 3 --shard-id 0'],
  async run(cli, command) {
    const flags = command.opts<{ listen?: string } & ShardFlags>();
    const { chooseShard } = await import('../../daemon/shard.js');
    const shard = chooseShard(flags, process.env);
    const listen = flags.listen === undefined ? undefined : addressOf(flags.listen);
    if (flags.listen !== undefined && !listen) throw new UsageError('usage', `--listen must be ${ADDRESS_HINT}`);

    const { log, dryRun, clusters, configFile, signal } = cli;
    const { watchConfig } = await import('../../daemon/config-watch.js');
    // The file watch and SIGHUP are set up before the config is first read, so that no change is missed.
    const reload = (): void =>
      void starting.then(
        (daemon) => daemon.reload(() => loadSettings(configFile)),
        () => {},
      );
    const unwatch = await watchConfig(configFile, reload);
    process.on('SIGHUP', reload);
    const starting = Promise.all([import('../../daemon/daemon.js'), cli.settings()]).then(
      ([{ startDaemon }, settings]) => startDaemon({ settings, log, dryRun, listen, shard, clusters }),
    );
    try {
      const daemon = await starting;
      if (!signal.aborted) await once(signal, 'abort');
      await daemon.stop();
      return EXIT.done;
    } finally {
      unwatch();
    }
  },
} satisfies CommandSpec;
