import type { Settings } from '../../config/settings.js';
import type { Logger } from '../../log/logger.js';
import type { AppRef } from '../../model/app.js';
import { reportCommitStatuses } from '../commit-status/index.js';
import type { Metrics } from '../metrics.js';
import type { AppStore } from '../store.js';
import { createEventWriter, type EventPlace } from './events.js';
import { logFailedHealth } from './health-log.js';
import { subscribeToNotifications } from './notifications.js';
import { createNotifier, type Notifier } from './notifier.js';

export interface Reports {
  configure(settings: Settings): void;
  /** Resolves when what is queued has gone out. */
  stop(): Promise<void>;
}

interface ReportOptions {
  metrics: Metrics;
  log: Logger;
  placeOf(app: AppRef): Promise<EventPlace | undefined>;
}

/** Sends Events, notifications and commit statuses for the store's changes. A reload repeats none of them. */
export function startReports(store: AppStore, { metrics, log, placeOf }: ReportOptions): Reports {
  const { dryRun } = store.info();
  const events = dryRun ? [] : [createEventWriter(placeOf, log)];
  let notifiers: Notifier[] = [];
  let statuses: { key: string; stop(): Promise<void> } | undefined;
  const unsubscribe = subscribeToNotifications(store, (notification) => {
    for (const notifier of [...events, ...notifiers]) notifier.notify(notification);
  });
  const stopLogging = logFailedHealth(store, log);
  return {
    configure({ instance, daemon: { notifications, commitStatuses } }) {
      notifiers = notifications.map((target, index) =>
        createNotifier(target, {
          instance,
          dryRun,
          log: log.child({ notification: index }),
          onResult: metrics.notified,
        }),
      );
      const key = JSON.stringify([instance, commitStatuses]);
      if (key === statuses?.key) return;
      void statuses?.stop();
      statuses = { key, stop: reportCommitStatuses(store, commitStatuses, log) };
    },
    async stop() {
      unsubscribe();
      stopLogging();
      await Promise.all([statuses?.stop(), ...[...events, ...notifiers].map((notifier) => notifier.flush())]);
    },
  };
}
