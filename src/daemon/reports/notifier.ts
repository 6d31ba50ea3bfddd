import type { NotificationSettings } from '../../config/daemon-reports.js';
import type { Logger } from '../../log/logger.js';
import { messageOf } from '../../model/problem.js';
import { readSecret } from '../secret-file.js';
import { coalesce } from '../time/coalesce.js';
import { covers } from '../time/windows.js';
import type { Notification } from './notifications.js';
import { postJson } from './post-json.js';

export interface Notifier {
  notify(notification: Notification): void;
  /** Resolves when everything so far is sent or given up. */
  flush(): Promise<void>;
}

interface NotifierOptions {
  instance: string;
  dryRun: boolean;
  log: Logger;
  onResult(ok: boolean): void;
}

/** Slack takes about one message a second. */
const GAP_MS = 1000;
const MOST_EVENTS = 200;
const MOST_LINES = 20;

function genericBody(batch: Notification[], dropped: number, { instance, dryRun }: NotifierOptions): object {
  const events = batch.map(({ topic, app, ...rest }) => ({
    type: topic,
    app: app?.name,
    cluster: app?.cluster,
    revision: app?.revision,
    ...rest,
  }));
  return { version: 1, instance, dryRun, events, dropped };
}

function slackBody(batch: Notification[], dropped: number, { instance, dryRun }: NotifierOptions): object {
  const who = `trueup${instance === 'default' ? '' : ` ${instance}`}${dryRun ? ' (dry run)' : ''}`;
  const lines = batch.slice(0, MOST_LINES).map(({ topic, app, message }) => {
    const where = app ? `${app.name} on ${app.cluster}: ` : '';
    return `${who} ${topic}: ${where}${message.replace(/\s+/g, ' ')}`;
  });
  const more = batch.length - lines.length + dropped;
  const text = [...lines, ...(more > 0 ? [`and ${more} more`] : [])].join('\n');
  // `<` starts a link or a mention, and messages quote git and the cluster.
  return { text: text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;'), mrkdwn: false };
}

async function post(target: NotificationSettings, body: string): Promise<void> {
  const url = target.url ?? (await readSecret(target.urlFile ?? ''));
  if (!/^https?:\/\//.test(url) || !URL.canParse(url))
    throw new Error(`${target.urlFile} holds no http or https address`);
  await postJson(url, body);
}

/** Sends what happens together as one message, in order, and never holds up a pass. */
export function createNotifier(target: NotificationSettings, options: NotifierOptions): Notifier {
  const queue: Notification[] = [];
  let dropped = 0;
  let sending = Promise.resolve();
  const send = coalesce(async () => {
    const body = (target.format === 'slack' ? slackBody : genericBody)(queue.splice(0), dropped, options);
    dropped = 0;
    try {
      await post(target, JSON.stringify(body));
      options.onResult(true);
    } catch (error) {
      options.onResult(false);
      options.log.warn({ error: messageOf(error) }, 'could not send a notification');
    }
  }, GAP_MS);
  return {
    notify(notification) {
      if (
        !target.on.some((topic) => topic === notification.topic) ||
        (notification.app && !covers(target, notification.app))
      )
        return;
      if (queue.length < MOST_EVENTS) queue.push(notification);
      else dropped++;
      sending = send();
    },
    flush: () => sending,
  };
}
