import type { Logger } from '../../log/logger.js';
import { appKey } from '../../model/app.js';
import type { AppStore } from '../store.js';

/** Logs when an app's health fails and when it is healthy again. Either can happen with no sync to log. */
export function logFailedHealth(store: AppStore, log: Logger): () => void {
  const failed = new Set<string>();
  return store.subscribe((event) => {
    if (event.type === 'removed') failed.delete(appKey(event.app));
    if (event.type !== 'app' || !event.record.led) return;
    const { outcome } = event.record;
    const { name: app, cluster, revision, health, healthReason: reason } = outcome;
    if (health === 'failed' && !failed.has(appKey(outcome))) {
      failed.add(appKey(outcome));
      log.error({ app, cluster, revision, health, reason }, 'unhealthy');
    } else if (health === 'healthy' && failed.delete(appKey(outcome))) {
      log.info({ app, cluster, revision, health }, 'healthy again');
    }
  });
}
