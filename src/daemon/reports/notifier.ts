import type { NotificationSettings } from '../../config/daemon-reports.js';
import type { Logger } from '../../log/logger.js';
import { messageOf } from '../../model/problem.js';
import { readSecret } from '../secret-file.js';
import { coalesce } from '../time/coalesce.js';
import { covers } from '../time/windows.js';
import type { News } from './news.js';

export interface Notifier {
  tell(news: News): void;
  /** Resolves when what was told so far is sent or given up. */
  flush(): Promise<void>;
}

interface Context {
  instance: string;
  dryRun: boolean;
  log: Logger;
  onResult(ok: boolean): void;
}

/** Slack takes about one message a second. */
const GAP_MS = 1000;
const MOST_EVENTS = 200;
const MOST_LINES = 20;

function genericBody(batch: News[], dropped: number, { instance, dryRun }: Context): object {
  const events = batch.map(({ topic, app, ...rest }) => ({
    type: topic,
    app: app?.name,
    cluster: app?.cluster,
    revision: app?.revision,
    ...rest,
  }));
  return { version: 1, instance, dryRun, events, dropped };
}

function slackBody(batch: News[], dropped: number, { instance, dryRun }: Context): object {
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
  const { postJson } = await import('./post-json.js');
  await postJson(url, body);
}

/** Sends what happens together as one message, in order, and never holds up a pass. */
export function createNotifier(target: NotificationSettings, context: Context): Notifier {
  const queue: News[] = [];
  let dropped = 0;
  let sending = Promise.resolve();
  const send = coalesce(async () => {
    const body = (target.format === 'slack' ? slackBody : genericBody)(queue.splice(0), dropped, context);
    dropped = 0;
    try {
      await post(target, JSON.stringify(body));
      context.onResult(true);
    } catch (error) {
      context.onResult(false);
      context.log.warn({ error: messageOf(error) }, 'could not send a notification');
    }
  }, GAP_MS);
  return {
    tell(news) {
      if (!target.on.some((topic) => topic === news.topic) || (news.app && !covers(target, news.app))) return;
      if (queue.length < MOST_EVENTS) queue.push(news);
      else dropped++;
      sending = send();
    },
    flush: () => sending,
  };
}
