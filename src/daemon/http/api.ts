import type { AppStore } from '../store.js';
import { type Route, sendJson, sendText } from './route.js';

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
    {
      method: 'GET',
      path: '/api/v1/apps',
      access: 'guarded',
      handle: ({ response }) => sendJson(response, 200, store.outcome()),
    },
  ];
}
