import type { Socket } from 'node:net';
import { TLSSocket } from 'node:tls';
import type { ClientCertificate, Endpoint } from '../access/types.js';
import { dial } from './dial.js';
import { type Exchange, NetworkError, type Response } from './exchange.js';
import type { Http1Connections } from './http1.js';
import { Http2Connection } from './http2.js';
import type { Timing } from './timing.js';

/** The connections to one server: one of HTTP/2, and another only when watches fill it. */
export class Pool {
  private http2: Http2Connection[] = [];
  private http1?: Http1Connections;
  private opening?: Promise<void>;
  private certificate?: ClientCertificate;
  private closed = false;

  constructor(
    private readonly endpoint: Endpoint,
    private readonly timing: Timing,
  ) {}

  async send(exchange: Exchange, certificate?: ClientCertificate): Promise<Response> {
    if (certificate?.cert !== this.certificate?.cert) {
      this.certificate = certificate;
      for (const connection of this.http2) connection.retire();
      this.http1?.destroy();
    }
    for (let opened = 0; opened < 10; opened++) {
      const connection = this.http1 ?? this.http2.find((candidate) => candidate.hasRoom);
      if (connection) return connection.send(exchange);
      this.opening ??= this.open().finally(() => {
        this.opening = undefined;
      });
      await this.opening;
    }
    throw new NetworkError('connect', 'it closes every connection');
  }

  close(): void {
    this.closed = true;
    for (const connection of this.http2) connection.destroy(new NetworkError('broken', 'the client was closed'));
    this.http1?.destroy();
  }

  private async dial(...protocols: string[]): Promise<Socket> {
    const { certificate, timing } = this;
    const socket = await dial(this.endpoint, { certificate, protocols, timeoutMs: timing.connectMs });
    if (!this.closed) return socket;
    socket.destroy();
    throw new NetworkError('connect', 'the client was closed');
  }

  private async open(): Promise<void> {
    const { url } = this.endpoint;
    const socket = await this.dial('h2', 'http/1.1');
    if (socket instanceof TLSSocket && socket.alpnProtocol === 'h2') {
      this.http2 = [...this.http2.filter(({ closed }) => !closed), new Http2Connection(url, socket, this.timing)];
      return;
    }
    socket.destroy();
    const { Http1Connections } = await import('./http1.js');
    this.http1 = new Http1Connections(url, () => this.dial('http/1.1'));
  }
}
