import { Agent, request } from 'node:http';
import type { Socket } from 'node:net';
import type { Exchange, Response } from './exchange.js';

/** Kept-alive connections to a server, or a load balancer, that lacks HTTP/2. */
export class Http1Connections {
  // Idle sockets close well before the minute after which many load balancers forget them without a word.
  private readonly agent = new Agent({ keepAlive: true, timeout: 30_000 });

  constructor(
    private readonly url: URL,
    dial: () => Promise<Socket>,
  ) {
    Object.assign(this.agent, {
      createConnection(_options: unknown, done: (error: unknown, socket?: Socket) => void): void {
        dial().then((socket) => done(null, socket), done);
      },
    });
  }

  send({ method, path, headers, body, onSend }: Exchange): Promise<Response> {
    return new Promise((resolve, reject) => {
      const outgoing = request({ agent: this.agent, method, path, headers: { host: this.url.host, ...headers } });
      let cancel = (reason: Error): unknown => outgoing.destroy(reason);
      outgoing.on('error', reject).on('response', (reply) => {
        cancel = (reason) => reply.destroy(reason);
        reply.on('error', () => {});
        resolve({
          status: reply.statusCode ?? 0,
          headers: reply.headers,
          body: reply,
          truncated: () => !reply.complete,
        });
      });
      outgoing.on('socket', () => {
        try {
          onSend((reason) => cancel(reason));
          outgoing.end(body);
        } catch (error) {
          reject(error);
          outgoing.destroy();
        }
      });
    });
  }

  destroy(): void {
    this.agent.destroy();
  }
}
