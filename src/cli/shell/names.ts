import { homedir } from 'node:os';
import { loadSettings } from '../../config/load.js';

/** For completion. The shell has not expanded a `~` in the path yet. */
export async function namesIn(configFile: string, kind: 'app' | 'cluster'): Promise<string[]> {
  const settings = await loadSettings(configFile.replace(/^~(?=\/)/, homedir));
  return kind === 'cluster' ? [...settings.clusters.keys()] : settings.apps.map(({ name }) => name);
}
