import { redactedFor } from '../../log/secrets.js';
import { messageOf } from '../../model/problem.js';
import { jsonReport } from '../../report/json.js';
import { type Route, sendText } from '../http/route.js';
import type { AppRecord, AppStore } from '../store.js';
import { eventStreams } from './events.js';
import { ICON, PAGE, SECURITY_HEADERS } from './page.js';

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

export function dashboardRoutes(store: AppStore): Route[] {
  // Only apps that the daemon knows, so that a visitor cannot choose what is read from a cluster.
  const aboutApp = (path: string, read: (record: AppRecord) => Promise<object>): Route =>
    route(path, async ({ response, url: { searchParams } }) => {
      const record = store.get({ name: searchParams.get('app') ?? '', cluster: searchParams.get('cluster') ?? '' });
      if (!record) return sendText(response, 404, 'no such app');
      try {
        const body = jsonReport(redactedFor(record.outcome.name, await read(record)), { compact: true });
        response.writeHead(200, { 'content-type': 'application/json' }).end(body);
      } catch (error) {
        sendText(response, 502, redactedFor(record.outcome.name, messageOf(error)));
      }
    });
  return [
    file('/', 'text/html', () => PAGE),
    file('/dashboard/icon.svg', 'image/svg+xml', () => ICON),
    file('/dashboard/page.js', 'text/javascript', () => DASHBOARD_SCRIPT),
    file('/dashboard/page.css', 'text/css', () => DASHBOARD_STYLE),
    route('/dashboard/events', eventStreams(store)),
    aboutApp('/dashboard/app', async (record) => record),
    aboutApp('/dashboard/resources', ({ outcome }) => store.members(outcome)),
    aboutApp('/dashboard/history', ({ outcome }) => store.history(outcome)),
  ];
}
