import { join } from 'node:path';
import { loadSettings } from '../../../config/load.js';
import { startSandbox } from '../../../sandbox/index.js';
import { type CommandSpec, EXIT } from '../../command.js';
import { withSession } from '../../reconcile/session.js';
import { createDemoRepository } from './repository.js';
import { tour } from './tour.js';

export default {
  define() {},
  examples: ['trueup demo'],
  outputs: ['text'],
  async run(cli) {
    const sandbox = await startSandbox({ onProgress: cli.note, signal: cli.signal });
    try {
      const repository = join(sandbox.dir, 'repository');
      await createDemoRepository(repository);
      const settings = await loadSettings(join(repository, 'config.toml'));
      await withSession(cli, settings, (session) => tour(cli, session, repository));
      cli.print('\nThat is the tour. To start on your own repository, run "trueup init" in it.');
      return EXIT.done;
    } finally {
      await sandbox.stop();
    }
  },
} satisfies CommandSpec;
