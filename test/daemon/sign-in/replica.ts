import { loadSettings } from '../../../src/config/load.js';
import { startDaemon } from '../../../src/daemon/daemon.js';
import { silentLogger } from '../../../src/log/logger.js';
import { defer } from '../../support/index.js';

/** A daemon in this process. */
export async function startReplica(site, options = {}) {
  const load = () => loadSettings(site.configFile);
  const daemon = await startDaemon({ settings: await load(), log: silentLogger, dryRun: false, ...options });
  defer(() => daemon.stop());
  return {
    url: daemon.url,
    reload: () => daemon.reload(load),
    get: (path: string, headers = {}) => fetch(daemon.url + path, { headers, redirect: 'manual' }),
    async post(path: string, body: unknown, headers = {}) {
      const response = await fetch(daemon.url + path, {
        method: 'POST',
        headers: { 'content-type': 'application/json', ...headers },
        body: typeof body === 'string' ? body : JSON.stringify(body),
      });
      const text = await response.text();
      return { status: response.status, text, ...(text.startsWith('{') && JSON.parse(text)) };
    },
  };
}
