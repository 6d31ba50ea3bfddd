import type { Integration } from '../../apps/app-interface/integration.js';
import type { CommandSpec } from '../command.js';
import { defineFlags, type Flags } from './flags.js';
import { openRunner } from './runner.js';

/** The subcommand of one integration. */
export function commandFor(integration: Integration): CommandSpec {
  const narrowed = { namespace: ' --namespace-name shop', cluster: '', target: ' --saas-file-name shop' }[
    integration.per
  ];
  return {
    define: (command) => defineFlags(command, integration),
    examples: [`trueup --dry-run ${integration.name}`, `trueup ${integration.name} --cluster-name prod${narrowed}`],
    async run(cli, command) {
      const flags = command.opts<Flags>();
      const { session, pass } = await openRunner(cli, integration, flags);
      return cli.report(await pass().finally(() => session.close()), { exitCode: flags.exitCode });
    },
  };
}
