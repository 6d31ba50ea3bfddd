import { hostname } from 'node:os';
import pLimit from 'p-limit';
import { type ApiType, type Client, hasStatus } from '../../cluster/types.js';
import type { Logger } from '../../log/logger.js';
import type { AppRef } from '../../model/app.js';
import type { JsonObject } from '../../model/json.js';
import { FIELD_MANAGER } from '../../model/marks.js';
import { remember } from '../../model/memo.js';
import { messageOf } from '../../model/problem.js';
import type { News } from './news.js';
import type { Notifier } from './notifier.js';

/** The object that an Event is about. `kubectl describe` shows the Event only when the uid is right. */
export type Subject = JsonObject & { apiVersion: string; kind: string; namespace?: string; name: string; uid?: string };

export interface EventPlace {
  /** Fenced, like every other write. */
  client: Client;
  inventory: Subject & { namespace: string };
  uidOf(object: NonNullable<News['object']>): Promise<string | undefined>;
}

const EVENTS: ApiType = { group: '', version: 'v1', kind: 'Event', plural: 'events', namespaced: true };
const REASONS = { sync: 'Synced', failure: 'Failed', recovery: 'Recovered', drift: 'Drifted' };
const MOST_WAITING = 500;

async function create(client: Client, namespace: string, subject: Subject, news: News): Promise<void> {
  const body = {
    apiVersion: 'v1',
    kind: 'Event',
    metadata: { name: `trueup.${crypto.randomUUID()}`, namespace },
    involvedObject: subject,
    type: news.topic === 'failure' || news.topic === 'drift' ? 'Warning' : 'Normal',
    reason: news.repaired ? 'DriftRepaired' : REASONS[news.topic],
    message: `${news.app?.name}: ${news.message}`,
    source: { component: FIELD_MANAGER, host: hostname() },
    firstTimestamp: news.time,
    lastTimestamp: news.time,
    count: 1,
  };
  const target = { type: EVENTS, namespace, name: body.metadata.name };
  await client.send({ verb: 'create', target, body, manager: FIELD_MANAGER });
}

/** Drift goes on the object, where whoever edited it will look. The rest, and what RBAC keeps from there, goes on the inventory. */
async function record({ client, inventory, uidOf }: EventPlace, news: News): Promise<void> {
  if (news.object?.namespace) {
    try {
      return await create(client, news.object.namespace, { ...news.object, uid: await uidOf(news.object) }, news);
    } catch (error) {
      if (!hasStatus(error, 403, 404)) throw error;
    }
  }
  await create(client, inventory.namespace, inventory, news);
}

/** Best effort, one at a time for each cluster, so that Events never crowd out a repair. */
export function createEventWriter(placeOf: (app: AppRef) => Promise<EventPlace | undefined>, log: Logger): Notifier {
  const queues = new Map<string, { limit: ReturnType<typeof pLimit>; failing: boolean }>();
  return {
    tell(news) {
      const { app } = news;
      if (!app) return;
      const queue = remember(queues, app.cluster, () => ({ limit: pLimit(1), failing: false }));
      if (queue.limit.pendingCount >= MOST_WAITING) return;
      void queue.limit(async () => {
        try {
          const place = await placeOf(app);
          if (place) await record(place, news);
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
