import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { loadSettings } from '../../../config/load.js';
import type { Settings } from '../../../config/settings.js';
import { TrueupError } from '../../../model/problem.js';
import { openCatalog } from '../../../sync/catalog.js';
import { runPass } from '../../../sync/pass.js';
import type { Cli } from '../../command.js';
import { withSession } from '../../session.js';
import { commitAndPush, setTag } from './repository.js';

const RELEASES = { checkout: '1.1', catalog: '1.1', search: '1.1-crash' };

/** Delivers a healthy fleet, and then pushes releases for the daemon: one to approve, one to soak and one to roll back. */
export async function openFleet(cli: Cli, repository: string): Promise<Settings> {
  const file = join(repository, 'config.toml');
  const config = `${await readFile(file, 'utf8')}\n${await readFile(join(repository, 'fleet.toml'), 'utf8')}`;
  // The first delivery is not to wait for a soak.
  await writeFile(file, config.replace(/^soak = .*\n/m, ''));
  const { ok, errors, apps } = await withSession(cli, await loadSettings(file), async (session) =>
    runPass(session, await openCatalog(session), { dryRun: false, wait: true, signal: cli.signal }),
  );
  cli.signal.throwIfAborted();
  const [error] = [...errors, ...apps.flatMap((app) => app.errors)];
  if (!ok) throw new TrueupError('demo', `the fleet could not be delivered: ${error?.message}`);

  await writeFile(file, config);
  for (const [app, tag] of Object.entries(RELEASES)) await setTag(join(repository, app, `${app}.yaml`), tag);
  // By default Kubernetes takes ten minutes to call a rollout failed.
  const search = join(repository, 'search/search.yaml');
  await writeFile(search, (await readFile(search, 'utf8')).replace(/^spec:\n/m, '$&  progressDeadlineSeconds: 5\n'));
  await commitAndPush(repository, 'Ship 1.1 of checkout, catalog and search');
  return loadSettings(file);
}
