import { join } from 'node:path';
import { loadSettings } from '../../../config/load.js';
import { startSandbox } from '../../../sandbox/index.js';
import { findControlPlane } from '../../../sandbox/programs.js';
import { type CommandSpec, EXIT } from '../../command.js';
import { withSession } from '../../session.js';
import { createDemoRepository, DEMO_GIT_ENV } from './repository.js';
import { tour } from './tour.js';

export default {
  define(command) {
    command.option('--serve', 'then keep a daemon running, with its page, until Ctrl-C');
  },
  examples: ['trueup demo', 'trueup demo --serve'],
  outputs: ['text'],
  async run(cli, command) {
    const options = { onProgress: cli.note, signal: cli.signal };
    const controllers = !cli.dryRun && !!(await findControlPlane(options)).controllerManager;
    const sandbox = await startSandbox({ ...options, controllers });
    try {
      // For the whole process, since the tour's rollback and the page's actions commit too.
      Object.assign(process.env, DEMO_GIT_ENV);
      const repository = join(sandbox.dir, 'repository');
      await createDemoRepository(repository);
      const settings = await loadSettings(join(repository, 'config.toml'));
      await withSession(cli, settings, (session) => tour(cli, session, repository, controllers));
      if (command.opts().serve)
        await (await import('./serve.js')).serve(cli, settings, sandbox, repository, controllers);
      cli.print('\nThat is the tour. To start on your own repository, run "trueup init" in it.');
      return EXIT.done;
    } finally {
      await sandbox.stop();
    }
  },
} satisfies CommandSpec;
