import { join } from 'node:path';
import type { Settings } from '../../../config/settings.js';
import { startDaemon } from '../../../daemon/daemon.js';
import { painter } from '../../../report/paint.js';
import type { Sandbox } from '../../../sandbox/index.js';
import { findProgram } from '../../../sandbox/install.js';
import type { Cli } from '../../command.js';
import { shellWord } from '../shell-word.js';
import { untilStopped } from '../stopped.js';
import { openFleet } from './fleet.js';

export async function serve(
  cli: Cli,
  settings: Settings,
  sandbox: Sandbox,
  repository: string,
  controllers: boolean,
): Promise<void> {
  if (controllers) cli.note('Delivering a small fleet for the page');
  const daemon = await startDaemon({
    // Stages open on health, which needs pods.
    settings: controllers ? await openFleet(cli, repository) : settings,
    log: cli.log,
    dryRun: cli.dryRun,
    listen: { host: '127.0.0.1', port: 0 },
  });
  try {
    const kubectl = shellWord(findProgram('kubectl', [sandbox.programDir]) ?? 'kubectl');
    cli.print(
      [
        '',
        `The daemon is running. Its page is at ${painter(cli.colour)('bold', daemon.url)}`,
        `${controllers ? 'There, checkout waits for approval, catalog soaks, and search needs a rollback. ' : 'No pods run here, so the Deployment stays progressing. '}In another terminal, make a hand edit:`,
        `  ${kubectl} --kubeconfig ${shellWord(sandbox.kubeconfig)} -n shop scale deploy/web --replicas 9`,
        `or edit ${join(repository, 'shop/web.yaml')}, commit and push.`,
        'Ctrl-C removes everything.',
      ].join('\n'),
    );
    await untilStopped(cli.signal);
  } finally {
    await daemon.stop();
  }
}
