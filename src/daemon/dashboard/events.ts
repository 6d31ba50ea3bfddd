import { jsonReport } from '../../report/json.js';
import { type Exchange, sendText } from '../http/route.js';
import { lacksOf, visibleInfo } from '../status.js';
import type { AppStore } from '../store.js';
import { HEARTBEAT_MS, type Update } from './wire.js';

const SHORTEST_BATCH_MS = 200;
/** Each event makes a page ask for its view, which costs time by the size of the fleet. */
const BATCH_MS_AN_APP = 0.1;
/** A tab in the background gives its stream up. */
const MOST_STREAMS = 200;

/** Server-sent events, which say only that something has changed. */
function streamEvents(store: AppStore, { request, response, viewer }: Exchange): void {
  response.writeHead(200, { 'content-type': 'text/event-stream', 'x-accel-buffering': 'no' });
  if (request.method === 'HEAD') return void response.end();

  let changed = false;
  let lastAbout = '';
  let batch: NodeJS.Timeout | undefined;

  /** Unless it is a heartbeat, it sends nothing when nothing has changed for this viewer. */
  const flush = (isHeartbeat: boolean): void => {
    clearTimeout(batch);
    batch = undefined;
    // A reader that lags gets the news with a later event.
    if (response.writableNeedDrain) return;
    const info = visibleInfo(store, viewer);
    const about = {
      instance: info.instance,
      dryRun: info.dryRun,
      errors: info.errors,
      lacks: lacksOf(store, viewer, info),
    };
    const isNews = JSON.stringify(about) !== lastAbout;
    if (!isHeartbeat && !changed && !isNews) return;
    const update: Update = { now: Date.now(), about: isNews ? about : undefined };
    response.write(`data: ${jsonReport(update, { compact: true })}\n\n`);
    [changed, lastAbout] = [false, JSON.stringify(about)];
  };

  flush(true);
  const heartbeat = setInterval(flush, HEARTBEAT_MS, true);
  const unsubscribe = store.subscribe((event) => {
    if (event.type !== 'info') {
      if (!viewer.canSee(event.type === 'app' ? event.record.outcome : event.app)) return;
      changed = true;
    }
    batch ??= setTimeout(flush, Math.max(SHORTEST_BATCH_MS, store.size() * BATCH_MS_AN_APP), false);
  });
  response.once('close', () => {
    unsubscribe();
    clearInterval(heartbeat);
    clearTimeout(batch);
  });
}

/** The route's handler. The page tries again by itself when it is turned away. */
export function eventStreams(store: AppStore): (exchange: Exchange) => void {
  let open = 0;
  return (exchange) => {
    const { response } = exchange;
    // A caller that hung up while its token was checked has had its 'close' already.
    if (response.destroyed) return;
    if (open >= MOST_STREAMS) {
      response.setHeader('retry-after', '5').setHeader('connection', 'close');
      return sendText(response, 503, `${MOST_STREAMS} dashboards are open already`);
    }
    open++;
    response.once('close', () => open--);
    streamEvents(store, exchange);
  };
}
