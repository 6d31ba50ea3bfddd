import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createSecureServer } from 'node:http2';
import { Agent, createServer, request } from 'node:https';
import { pipeline } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { CLOSES_FIRST, STAYS_OPEN } from './keep-alive.js';
import { defer } from './scratch.js';

export interface ProxiedRequest {
  method: string;
  /** With the query. */
  path: string;
  /** A hook may change them. */
  headers: Record<string, string>;
  body: string;
  dryRun: boolean;
  /** It could change the cluster. */
  write: boolean;
  watch: boolean;
  httpVersion: string;
}

export type Fault =
  /** Pass it on. */
  | undefined
  /** Break it off before the server sees it. */
  | 'reset'
  /** Let the server act, then break it off. */
  | 'lose-reply'
  /** Neither pass it on nor answer. */
  | 'hang'
  /** Pass it on late. */
  | { delayMs: number }
  /** Answer with a Status, or with `body` as it is. */
  | { status: number; reason?: string; message?: string; headers?: object; body?: string };

/** What a gateway, an ingress or a login proxy says in the API server's place. */
export const GATEWAY_REPLIES: Fault[] = [
  { status: 404, body: '404 page not found\n' },
  { status: 404, body: '' },
  { status: 404, body: '{"kind":"Status","code":404,"reason":"NotFound","details":{"kind":"clusters","name":"c-1"}}' },
  { status: 409, body: '<h1>Conflict</h1>' },
  { status: 302, body: '', headers: { location: '/login' } },
  { status: 200, body: '<html>Sign in</html>', headers: { 'content-type': 'text/html' } },
  { status: 200, body: '{"login":"required"}' },
  { status: 204, body: '' },
];

const REASONS = { 409: 'Conflict', 410: 'Expired', 429: 'TooManyRequests', 500: 'InternalError' };
const HOP_BY_HOP = /^(:|(connection|keep-alive|transfer-encoding|host)$)/;
const endToEnd = (headers) => Object.fromEntries(Object.entries(headers).filter(([name]) => !HOP_BY_HOP.test(name)));

/** A loopback proxy before a real server. `proxy.hook` decides each request's fate, and may await other things first. */
export async function faultProxy(
  cluster,
  hook?: (request: ProxiedRequest) => Fault | Promise<Fault>,
  { http2 = true } = {},
) {
  const { caFile } = cluster.info;
  const tls = { cert: readFileSync(caFile), key: readFileSync(caFile.replace(/crt$/, 'key')) };
  const agent = new Agent({ ...CLOSES_FIRST, ca: tls.cert });
  const sockets = new Set();
  const replies = new Map();

  async function handle(incoming, outgoing) {
    const breakOff = () => (incoming.stream ?? incoming.socket).destroy(new Error('broken off'));
    const bytes = await buffer(incoming);
    const { method, url: path, httpVersion } = incoming;
    const body = bytes.toString();
    const dryRun = method === 'DELETE' && body ? body.includes('"dryRun"') : path.includes('dryRun=All');
    const write = method !== 'GET' && !dryRun && !/^\/apis\/auth(orization|entication)\./.test(path);
    const watch = /[?&]watch=/.test(path);
    const seen = { method, path, headers: endToEnd(incoming.headers), body, dryRun, write, watch, httpVersion };
    proxy.requests.push(seen);

    const fault = await proxy.hook?.(seen);
    if (fault === 'hang') return;
    if (fault === 'reset') return breakOff();
    if (fault?.status) {
      const { status: code, reason = REASONS[code], message = 'injected fault', headers } = fault;
      outgoing.writeHead(code, { 'content-type': fault.body ? 'text/plain' : 'application/json', ...headers });
      return outgoing.end(fault.body ?? JSON.stringify({ kind: 'Status', status: 'Failure', code, reason, message }));
    }
    if (fault?.delayMs) await sleep(fault.delayMs);

    const upstream = request(proxy.upstream + path, { method, headers: proxy.rewrite(seen.headers), agent });
    const [reply] = await once(upstream.on('error', breakOff).end(bytes), 'response');
    if (fault === 'lose-reply') return buffer(reply).then(breakOff);
    outgoing.writeHead(reply.statusCode, endToEnd(reply.headers)).flushHeaders?.();
    if (watch) replies.set(reply, outgoing);
    outgoing.on('close', () => replies.delete(reply) && reply.destroy());
    pipeline(reply, outgoing, () => {});
  }

  const listener = (incoming, outgoing) => {
    incoming.stream?.on('error', () => {});
    handle(incoming, outgoing).catch(() => outgoing.destroy());
  };
  const server = http2
    ? createSecureServer({ ...tls, allowHTTP1: true }, listener)
    : createServer({ ...tls, ...STAYS_OPEN }, listener);
  server.on('secureConnection', (socket) => {
    proxy.connections++;
    sockets.add(socket.on('error', () => {}).on('close', () => sockets.delete(socket)));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  const proxy = {
    hook,
    server: `https://127.0.0.1:${server.address().port}`,
    upstream: cluster.server,
    rewrite: (headers) => headers,
    /** New requests go to another server, as this user. Open watches stay on the old one. */
    failOver(to, { token }) {
      agent.options.ca = [tls.cert, readFileSync(to.info.caFile)];
      proxy.upstream = to.server;
      proxy.rewrite = (headers) => ({ ...headers, authorization: `Bearer ${token}` });
    },
    /** The open watches end cleanly, as each does within the hour. */
    endWatches() {
      for (const [reply, outgoing] of replies) reply.unpipe() && outgoing.end();
    },
    requests: [] as ProxiedRequest[],
    /** How many were ever opened. */
    connections: 0,
    kubeconfigFor: ({ token }) => cluster.writeKubeconfig({ cluster: { server: proxy.server }, user: { token } }),
    dropConnections() {
      for (const socket of sockets) socket.destroy();
    },
    /** The watches that are open now stay open, and hear nothing more. */
    silenceWatches() {
      for (const reply of replies.keys()) reply.unpipe();
    },
    /** From now on connections are refused. */
    close() {
      server.close();
      proxy.dropConnections();
      agent.destroy();
    },
  };
  defer(proxy.close);
  return proxy;
}
