import { fitsPattern } from '../../model/wildcard.js';
import { type AppStatus, fleetStatus } from '../status.js';
import type { AppStore } from '../store.js';
import { type Exchange, type Route, sendJson, sendText } from './route.js';

/** A name may hold a slash, and the name of a cluster may not. */
const cursorOf = ({ name, cluster }: AppStatus): string => `${cluster}/${name}`;

function comesAfter(cursor: string): (app: AppStatus) => boolean {
  const slash = cursor.indexOf('/');
  const [cluster, name] = [cursor.slice(0, slash), cursor.slice(slash + 1)];
  return (app) => app.name > name || (app.name === name && app.cluster > cluster);
}

async function listApps(store: AppStore, { response, url: { searchParams: query }, viewer }: Exchange): Promise<void> {
  const limit = query.get('limit');
  const after = query.get('after');
  if (limit !== null && !/^[1-9]\d*$/.test(limit))
    return sendText(response, 400, 'limit must be a whole number above 0');
  if (after !== null && !after.includes('/')) return sendText(response, 400, 'after must be the "next" of an answer');
  const filters = (['app', 'cluster', 'state', 'health'] as const).flatMap((key) => {
    const patterns = query.getAll(key).map(fitsPattern);
    const field = key === 'app' ? 'name' : key;
    return patterns.length ? (app: AppStatus) => patterns.some((fits) => fits(app[field])) : [];
  });
  if (after !== null) filters.push(comesAfter(after));
  const fleet = fleetStatus(store, viewer);
  const found = fleet.apps.filter((app) => filters.every((passes) => passes(app)));
  const apps = limit ? found.slice(0, Number(limit)) : found;
  const last = apps.length < found.length ? apps.at(-1) : undefined;
  sendJson(response, 200, { ...fleet, apps, next: last && cursorOf(last) });
}

/** `notReady` gives the reason, if there is one. */
export function apiRoutes(store: AppStore, notReady: () => string | undefined): Route[] {
  return [
    { method: 'GET', path: '/healthz', access: 'open', handle: ({ response }) => sendText(response, 200, 'ok') },
    {
      method: 'GET',
      path: '/readyz',
      access: 'open',
      handle: ({ response }) => sendText(response, notReady() ? 503 : 200, notReady() ?? 'ok'),
    },
    { method: 'GET', path: '/api/v1/apps', access: 'guarded', handle: (exchange) => listApps(store, exchange) },
  ];
}
