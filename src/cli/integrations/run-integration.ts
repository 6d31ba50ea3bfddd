import { chooseShard, inShard } from '../../daemon/shard.js';
import type { AppDefinition } from '../../model/app.js';
import { type CommandSpec, EXIT } from '../command.js';
import { defaultGlobalFlags, readLoop } from './environment.js';
import { openRunner } from './runner.js';

const VARIABLES = `
Variables:
  INTEGRATION_NAME, INTEGRATION_EXTRA_ARGS   the integration and its flags
  CONFIG, LOG_LEVEL, DRY_RUN                 the global flags; DRY_RUN is --dry-run or --no-dry-run
  RUN_ONCE                                   true: one pass, and its exit status
  SLEEP_DURATION_SECS, SLEEP_ON_ERROR        between passes (600), and after one that could not start (10)
  SHARDS, SHARD_ID                           this process's share of the namespaces
  PROMETHEUS_PORT                            for /metrics, on the host of daemon.listen`;

export default {
  define(command) {
    command.addHelpText('after', VARIABLES);
    if (command.parent) defaultGlobalFlags(command.parent, process.env);
  },
  examples: ['trueup run-integration'],
  async run(cli) {
    const loop = readLoop(process.env);
    const shard = chooseShard({}, process.env);
    const { session, pass } = await openRunner(cli, loop.integration, loop.flags);
    const mine = (app: AppDefinition): boolean => inShard(app, shard);
    try {
      if (loop.once) return await cli.report(await pass(mine), { exitCode: loop.flags.exitCode });
      const { repeat } = await import('./repeat.js');
      await repeat(cli, { session, pass: () => pass(mine) }, loop, shard);
      return EXIT.done;
    } finally {
      await session.close();
    }
  },
} satisfies CommandSpec;
