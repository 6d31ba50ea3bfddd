import { hostname } from 'node:os';
import pLimit from 'p-limit';
import { EVENTS } from '../../cluster/built-in.js';
import { type Client, hasStatus } from '../../cluster/types.js';
import type { Logger } from '../../log/logger.js';
import type { AppRef } from '../../model/app.js';
import type { JsonObject } from '../../model/json.js';
import { FIELD_MANAGER } from '../../model/marks.js';
import { remember } from '../../model/memo.js';
import { messageOf } from '../../model/problem.js';
import type { Notification } from './notifications.js';
import type { Notifier } from './notifier.js';

/** The object that an Event is about. `kubectl describe` shows the Event only when the uid is right. */
export type Subject = JsonObject & { apiVersion: string; kind: string; namespace?: string; name: string; uid?: string };

export interface EventPlace {
  /** Fenced, like every other write. */
  client: Client;
  inventory: Subject & { namespace: string };
  uidOf(object: NonNullable<Notification['object']>): Promise<string | undefined>;
}

const REASONS = {
  sync: 'Synced',
  failure: 'Failed',
  recovery: 'Recovered',
  drift: 'Drifted',
  approval: 'AwaitingApproval',
};
const MOST_WAITING = 500;

async function create(client: Client, namespace: string, subject: Subject, notification: Notification): Promise<void> {
  const body = {
    apiVersion: 'v1',
    kind: 'Event',
    metadata: { name: `trueup.${crypto.randomUUID()}`, namespace },
    involvedObject: subject,
    type: notification.topic === 'failure' || notification.topic === 'drift' ? 'Warning' : 'Normal',
    reason: notification.repaired ? 'DriftRepaired' : REASONS[notification.topic],
    message: `${notification.app?.name}: ${notification.message}`,
    source: { component: FIELD_MANAGER, host: hostname() },
    firstTimestamp: notification.time,
    lastTimestamp: notification.time,
    count: 1,
  };
  const target = { type: EVENTS, namespace, name: body.metadata.name };
  await client.send({ verb: 'create', target, body, manager: FIELD_MANAGER });
}

/** An Event about drift goes on the object, unless RBAC forbids that. All others go on the app's inventory. */
async function record({ client, inventory, uidOf }: EventPlace, notification: Notification): Promise<void> {
  if (notification.object?.namespace) {
    try {
      return await create(
        client,
        notification.object.namespace,
        { ...notification.object, uid: await uidOf(notification.object) },
        notification,
      );
    } catch (error) {
      if (!hasStatus(error, 403, 404)) throw error;
    }
  }
  await create(client, inventory.namespace, inventory, notification);
}

/** Best effort, one at a time for each cluster, so that Events never crowd out a repair. */
export function createEventWriter(placeOf: (app: AppRef) => Promise<EventPlace | undefined>, log: Logger): Notifier {
  const queues = new Map<string, { limit: ReturnType<typeof pLimit>; failing: boolean }>();
  return {
    notify(notification) {
      const { app } = notification;
      if (!app) return;
      const queue = remember(queues, app.cluster, () => ({ limit: pLimit(1), failing: false }));
      if (queue.limit.pendingCount >= MOST_WAITING) return;
      void queue.limit(async () => {
        try {
          const place = await placeOf(app);
          if (place) await record(place, notification);
          queue.failing = false;
        } catch (error) {
          const fields = { cluster: app.cluster, error: messageOf(error) };
          log[queue.failing ? 'debug' : 'warn'](fields, 'could not write an Event');
          queue.failing = true;
        }
      });
    },
    async flush() {
      await Promise.all([...queues.values()].map(({ limit }) => limit(() => {})));
    },
  };
}
