import { type AppRef, appKey } from '../../model/app.js';
import { jsonReport } from '../../report/json.js';
import { type Exchange, sendText } from '../http/route.js';
import type { AppStore } from '../store.js';
import { rowOf } from './row.js';
import { HEARTBEAT_MS, type Update } from './wire.js';

const BATCH_MS = 200;
/** Each costs a copy of every update. A tab in the background gives its stream up. */
const MOST_STREAMS = 200;

/** Server-sent events: every row, and from then on the rows that change. */
function streamEvents(store: AppStore, { request, response }: Exchange): void {
  response.writeHead(200, { 'content-type': 'text/event-stream', 'x-accel-buffering': 'no' });
  if (request.method === 'HEAD') return void response.end();

  const send = (update: Omit<Update, 'now'>): void => {
    response.write(`data: ${jsonReport({ ...update, now: Date.now() }, { compact: true })}\n\n`);
  };
  const changed = new Map<string, AppRef>();
  const mark = ({ name, cluster }: AppRef): void => void changed.set(appKey({ name, cluster }), { name, cluster });
  let infoChanged = false;
  let batch: NodeJS.Timeout | undefined;

  // A reader that lags costs a set of names, not a growing buffer.
  const flush = (): void => {
    clearTimeout(batch);
    batch = undefined;
    if (response.writableNeedDrain) return void response.off('drain', flush).once('drain', flush);
    const apps = [...changed.values()];
    send({
      info: infoChanged ? store.info() : undefined,
      rows: apps.flatMap((app) => store.get(app) ?? []).map(rowOf),
      removed: apps.filter((app) => !store.get(app)),
    });
    changed.clear();
    infoChanged = false;
  };

  send({ whole: true, info: store.info(), rows: store.list().map(rowOf), removed: [] });
  const heartbeat = setInterval(() => {
    // Their rows say how long the hold has left.
    for (const { outcome } of store.list()) if (outcome.holds?.some(({ until }) => until)) mark(outcome);
    flush();
  }, HEARTBEAT_MS);
  const unsubscribe = store.subscribe((event) => {
    if (event.type === 'info') infoChanged = true;
    else mark(event.type === 'app' ? event.record.outcome : event.app);
    batch ??= setTimeout(flush, BATCH_MS);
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
