import { homedir } from 'node:os';
import { loadSettings } from '../../config/load.js';
import type { Settings } from '../../config/settings.js';
import { silentLogger } from '../../log/logger.js';
import type { AppRef } from '../../model/app.js';

// Short, because the user is waiting at a prompt.
const PATIENCE_MS = 2000;

async function appsInGit(settings: Settings): Promise<AppRef[]> {
  const [{ openSession }, { openCatalog }] = await Promise.all([
    import('../../sync/session.js'),
    import('../../sync/catalog.js'),
  ]);
  const session = openSession({ settings, log: silentLogger, command: 'completion' });
  try {
    return (await openCatalog(session, { offline: true, sealed: true, signal: AbortSignal.timeout(PATIENCE_MS) })).apps;
  } catch {
    return [];
  } finally {
    await session.close();
  }
}

/** Names to complete. Git is asked only when it defines some of them, and a cluster never is. */
export async function namesIn(configFile: string, kind: 'app' | 'cluster'): Promise<string[]> {
  // The shell has not expanded the word yet.
  const settings = await loadSettings(configFile.replace(/^~(?=\/)/, homedir));
  const listed =
    settings.appInterface || (kind === 'app' && settings.appSets.length + settings.trees.length)
      ? await appsInGit(settings)
      : [];
  if (kind === 'app') return [...new Set([...settings.apps, ...listed].map(({ name }) => name))];
  return [...new Set([...settings.clusters.keys(), ...listed.map(({ cluster }) => cluster)])];
}
