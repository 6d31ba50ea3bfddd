import { appHistory } from '../../src/actions/history.js';
import { loadSettings } from '../../src/config/load.js';
import { silentLogger } from '../../src/log/logger.js';
import { openCatalog } from '../../src/sync/catalog.js';
import { runPass } from '../../src/sync/pass.js';
import { openSession } from '../../src/sync/session.js';

export const ann = { name: 'Ann', email: 'ann@example.invalid' };
export const bob = { name: 'Bob', email: 'bob@example.invalid' };

/** Each call has a session of its own, and so knows only what a new process would. */
export function inProcess(site) {
  async function act(action) {
    const session = openSession({ settings: await loadSettings(site.configFile), log: silentLogger, command: 'test' });
    return action(session).finally(() => session.close());
  }
  const pass = (options) => act(async (session) => runPass(session, await openCatalog(session), options));
  return {
    act,
    /** One pass as the daemon runs it. Gives the first app. */
    daemonPass: async (options = {}) =>
      (await pass({ dryRun: false, unattended: true, health: true, ...options })).apps[0],
    history: () => act((session) => appHistory(session, { app: 'shop', clusters: [] })),
  };
}
