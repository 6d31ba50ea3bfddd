import type { IncomingMessage, ServerResponse } from 'node:http';
import { redact } from '../../log/secrets.js';
import type { Person, Viewer } from './viewer.js';

export interface Exchange {
  request: IncomingMessage;
  response: ServerResponse;
  url: URL;
  viewer: Viewer;
  /** Absent for the API token, which is read-only. */
  person?: Person;
}

export interface Route {
  /** GET also answers HEAD. */
  method: 'GET' | 'POST';
  /** Exact. Names of apps go in the query. */
  path: string;
  /** `guarded` needs a session, the API token or, with neither configured, loopback. `metrics` is open until there is sign-in. */
  access: 'open' | 'metrics' | 'guarded';
  /** It may keep the response open; the server ends it when it closes. What it throws becomes a 500. */
  handle(exchange: Exchange): void | Promise<void>;
}

export function sendText(response: ServerResponse, status: number, text: string): void {
  response.writeHead(status, { 'content-type': 'text/plain; charset=utf-8' }).end(`${redact(text)}\n`);
}

/** Redacts string by string, so that a secret cannot take the document's syntax with it. */
function redactedJson(value: unknown): string {
  return JSON.stringify(value, (_key, item) => (typeof item === 'string' ? redact(item) : item));
}

export function sendJson(response: ServerResponse, status: number, value: unknown): void {
  response.writeHead(status, { 'content-type': 'application/json' }).end(`${redactedJson(value)}\n`);
}
