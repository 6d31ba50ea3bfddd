import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo, Socket } from 'node:net';
import type { Logger } from '../../log/logger.js';
import { messageOf, UsageError } from '../../model/problem.js';
import type { Gate } from './guard.js';
import { type Route, sendText } from './route.js';
import type { Caller } from './viewer.js';

const MOST_CONNECTIONS = 1024;
const RECHECK_MS = 1000;

export interface ServerOptions {
  host: string;
  /** 0: any free one. */
  port: number;
  routes: Route[];
  gate: Gate;
  log: Logger;
}

export interface HttpServer {
  /** Such as `http://127.0.0.1:9090`. */
  url: string;
  close(): Promise<void>;
}

async function dispatch(options: ServerOptions, request: IncomingMessage, response: ServerResponse): Promise<void> {
  response.setHeader('x-content-type-options', 'nosniff').setHeader('cache-control', 'no-store');
  if (!request.url?.startsWith('/')) return sendText(response, 400, 'bad request');
  const url = new URL(`http://localhost${request.url}`);
  const here = options.routes.filter((route) => route.path === url.pathname);
  if (here.length === 0) return sendText(response, 404, 'not found');
  const route = here.find(({ method }) => method === (request.method === 'HEAD' ? 'GET' : request.method));
  if (!route) {
    response.setHeader('allow', here.map(({ method }) => method).join(', '));
    return sendText(response, 405, 'method not allowed');
  }
  const visit = { request, url, access: route.access, host: options.host };
  const caller = await options.gate(visit);
  if (!('viewer' in caller)) {
    for (const [name, value] of Object.entries(caller.headers ?? {})) response.setHeader(name, value);
    return sendText(response, caller.status, caller.message);
  }
  await route.handle({ request, response, url, viewer: caller.viewer, person: caller.person });
  endWithSession(response, caller);
}

/** A response that is still open after its handler is a stream. It lasts only as long as the right to open it. */
function endWithSession(response: ServerResponse, { lasts }: Caller): void {
  if (!lasts || response.writableEnded || response.destroyed) return;
  const timer = setInterval(async () => {
    if (!(await lasts().catch(() => false))) response.destroy();
  }, RECHECK_MS);
  response.once('close', () => clearInterval(timer));
}

/** The oldest connection makes room. Refusing the newest would refuse the liveness probe, and get the daemon killed. */
function limitConnections(server: Server): void {
  const open = new Set<Socket>();
  server.on('connection', (socket: Socket) => {
    open.add(socket.once('close', () => open.delete(socket)));
    const [oldest] = open;
    if (!oldest || open.size <= MOST_CONNECTIONS) return;
    open.delete(oldest);
    oldest.destroy();
  });
}

export async function startServer(options: ServerOptions): Promise<HttpServer> {
  const { host, port, log } = options;
  const limits = { headersTimeout: 10_000, requestTimeout: 30_000, connectionsCheckingInterval: 5000 };
  const server = createServer(limits, (request, response) => {
    dispatch(options, request, response).catch((error: unknown) => {
      // A caller that hangs up is no fault of ours.
      if (request.socket.destroyed) return;
      log.warn({ path: request.url?.split('?')[0], error: messageOf(error) }, 'could not answer a request');
      if (response.headersSent) response.destroy();
      else sendText(response, 500, "could not answer: see the daemon's log");
    });
  });
  limitConnections(server);
  const shown = host.includes(':') ? `[${host}]` : host;
  await once(server.listen(port, host), 'listening').catch((error: unknown) => {
    throw new UsageError('listen', `cannot listen on ${shown}:${port}: ${messageOf(error)}`);
  });
  server.on('error', (error) => log.warn({ error: error.message }, 'could not accept a connection'));
  return {
    url: `http://${shown}:${(server.address() as AddressInfo).port}`,
    async close() {
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      await closed;
    },
  };
}
