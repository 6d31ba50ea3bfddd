import { redactedFor } from '../../log/secrets.js';
import { problemOf } from '../../model/problem.js';
import { jsonReport } from '../../report/json.js';
import { actionFor, problemFor, syncFor } from '../disclosure.js';
import { type Exchange, type Route, sendText } from '../http/route.js';
import type { Inspector } from '../inspect/types.js';
import { visibleRecords, whyUnrecorded } from '../status.js';
import type { AppRecord, AppStore } from '../store.js';
import { appPageOf } from './app-page.js';
import { eventStreams } from './events.js';
import { overviewOf } from './overview.js';
import { ICON, PAGE, SECURITY_HEADERS } from './page.js';
import { stagesOf } from './stages.js';
import type { Past } from './wire.js';

// The build puts the bundled browser/ folder here: see browser/bundle.mjs.
declare const DASHBOARD_SCRIPT: string;
declare const DASHBOARD_STYLE: string;

function route(path: string, handle: Route['handle']): Route {
  return {
    method: 'GET',
    path,
    access: 'guarded',
    handle(exchange) {
      for (const [name, value] of Object.entries(SECURITY_HEADERS)) exchange.response.setHeader(name, value);
      return handle(exchange);
    },
  };
}

function file(path: string, type: string, text: () => string): Route {
  return route(
    path,
    ({ response }) => void response.writeHead(200, { 'content-type': `${type}; charset=utf-8` }).end(text()),
  );
}

function send({ response }: Exchange, value: object): void {
  response.writeHead(200, { 'content-type': 'application/json' }).end(jsonReport(value, { compact: true }));
}

/** Only an app that the daemon knows, so that a visitor cannot choose what is read from a cluster. */
function recordFor(store: AppStore, { url: { searchParams }, viewer }: Exchange): AppRecord | undefined {
  const [name, cluster] = [searchParams.get('app') ?? '', searchParams.get('cluster')];
  // A link that names no cluster means the first that has the app.
  const record = cluster
    ? store.get({ name, cluster })
    : visibleRecords(store, viewer)
        .filter(({ outcome }) => outcome.name === name)
        .sort((a, b) => (a.outcome.cluster < b.outcome.cluster ? -1 : 1))[0];
  return record && viewer.canSee(record.outcome) ? record : undefined;
}

function whyMissing(store: AppStore, { url: { searchParams }, viewer }: Exchange): string {
  const [name, cluster] = [searchParams.get('app'), searchParams.get('cluster')];
  const listed = store
    .definitions()
    .find((app) => app.name === name && (!cluster || app.cluster === cluster) && viewer.canSee(app));
  return listed ? whyUnrecorded(store, listed) : 'There is no such app, or you may not see it.';
}

type Read = (record: AppRecord, asked: (key: string) => string, exchange: Exchange) => Promise<object | undefined>;

export function dashboardRoutes(store: AppStore, inspect: Inspector): Route[] {
  const aboutFleet = (path: string, read: typeof overviewOf | typeof stagesOf): Route =>
    route(path, (exchange) => send(exchange, read(store, exchange.viewer, exchange.url.searchParams)));
  const aboutApp = (path: string, read: Read, { isLog = false } = {}): Route =>
    route(path, async (exchange) => {
      const { response, url, viewer } = exchange;
      const record = recordFor(store, exchange);
      if (!record) return sendText(response, 404, whyMissing(store, exchange));
      const { name } = record.outcome;
      if (isLog && !viewer.mayReadLogs(record.outcome))
        return sendText(response, 403, "you may not read this app's logs");
      try {
        const value = await read(record, (key) => url.searchParams.get(key) ?? '', exchange);
        if (value) send(exchange, redactedFor(name, value));
        else sendText(response, 404, 'the app does not have that, or no longer');
      } catch (error) {
        sendText(response, 502, redactedFor(name, problemFor(viewer, problemOf(error)).message));
      }
    });
  const readPast: Read = async ({ outcome }, _, { viewer }): Promise<Past> => ({
    syncs: (await inspect.history(outcome)).map((entry) => syncFor(viewer, entry)),
    actions: (await inspect.actions(outcome)).map((entry) => actionFor(viewer, entry)),
  });
  const readLog: Read = async ({ outcome }, asked) => {
    const request = { uid: asked('object'), container: asked('container'), previous: asked('previous') !== '' };
    const text = await inspect.log(outcome, request);
    return text === undefined ? undefined : { text };
  };
  return [
    file('/', 'text/html', () => PAGE),
    file('/dashboard/icon.svg', 'image/svg+xml', () => ICON),
    file('/dashboard/page.js', 'text/javascript', () => DASHBOARD_SCRIPT),
    file('/dashboard/page.css', 'text/css', () => DASHBOARD_STYLE),
    route('/dashboard/events', eventStreams(store)),
    aboutFleet('/dashboard/overview', overviewOf),
    aboutFleet('/dashboard/stages', stagesOf),
    aboutApp('/dashboard/app', async (record, _, { viewer }) => appPageOf(record, store, viewer)),
    aboutApp('/dashboard/resources', ({ outcome }) => inspect.tree(outcome)),
    aboutApp('/dashboard/object-events', ({ outcome }, asked) => inspect.events(outcome, asked('object'))),
    aboutApp('/dashboard/log', readLog, { isLog: true }),
    aboutApp('/dashboard/history', readPast),
    aboutApp('/dashboard/compare', ({ outcome }, asked) => inspect.compare(outcome, asked('from'), asked('to'))),
  ];
}
