import { once } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import type { Socket } from 'node:net';
import { unescape as decode } from 'node:querystring';
import { SocksClient } from 'socks';
import { addressOf, basicLogin } from './proxy.js';

/** Has the proxy at the other end of `socket` join it to the destination. */
export async function tunnel(
  socket: Socket,
  proxy: URL,
  destination: { host: string; port: number },
  signal: AbortSignal,
  timeoutMs: number,
): Promise<void> {
  const [userId, password] = [decode(proxy.username), decode(proxy.password)];
  if (proxy.protocol.startsWith('socks')) {
    await SocksClient.createConnection({
      command: 'connect',
      existing_socket: socket,
      proxy: { type: 5, ...addressOf(proxy), userId, password },
      destination,
      timeout: timeoutMs,
    });
    return;
  }

  const { host, port } = destination;
  const path = `${host.includes(':') ? `[${host}]` : host}:${port}`;
  const login = basicLogin(proxy);
  const asking = request({
    method: 'CONNECT',
    path,
    headers: { host: path, ...(login && { 'proxy-authorization': login }) },
    createConnection: () => socket,
  });
  const [reply] = (await once(asking.on('error', () => {}).end(), 'connect', { signal })) as [IncomingMessage];
  if (reply.statusCode !== 200) throw new Error(`the proxy answered ${reply.statusCode} ${reply.statusMessage}`);
}
