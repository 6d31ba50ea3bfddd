import { type ClientHttp2Session, connect } from 'node:http2';
import type { Socket } from 'node:net';
import { connectionClosed, type Exchange, NetworkError, type Response } from './exchange.js';
import type { Timing } from './timing.js';

const MIB = 1024 * 1024;
/** The fewest that a server should allow, and what kube-apiserver does. */
const STREAMS = 100;

function ignore(): void {}

/** One multiplexed connection. While nothing is in flight it does not keep the process alive, and soon closes. */
export class Http2Connection {
  private readonly session: ClientHttp2Session;
  private active = 0;
  private heard = true;
  private usedAt = performance.now();

  constructor(
    url: URL,
    private readonly socket: Socket,
    private readonly timing: Pick<Timing, 'pingMs' | 'idleMs'>,
  ) {
    // The default windows of 64 KiB cost a round trip for each 64 KiB of a list.
    this.session = connect(url.origin, {
      createConnection: () => socket,
      settings: { enablePush: false, initialWindowSize: 4 * MIB },
      maxSessionMemory: 512,
    });
    this.session.on('error', ignore).unref();
    this.session.once('connect', () => this.session.destroyed || this.session.setLocalWindowSize(64 * MIB));
    this.startPinging(timing.pingMs);
  }

  get closed(): boolean {
    return this.session.destroyed;
  }

  get hasRoom(): boolean {
    const { session } = this;
    if (session.closed || session.destroyed || this.socket.destroyed) return false;
    return this.active < Math.min(session.remoteSettings.maxConcurrentStreams ?? STREAMS, STREAMS);
  }

  send({ method, path, headers, body, onSend }: Exchange): Promise<Response> {
    return new Promise((resolve, reject) => {
      onSend((reason) => stream.destroy(reason));
      const stream = this.session.request({ ':method': method, ':path': path, ...headers }, { endStream: !body });
      let answered = false;
      if (this.active++ === 0) this.session.ref();
      stream.on('error', reject).on('close', () => {
        this.usedAt = performance.now();
        if (--this.active === 0 && !this.session.destroyed) this.session.unref();
        if (!answered) reject(connectionClosed());
        // Node frees a stream late, and its listeners hold the request's body and the whole reply.
        stream.removeAllListeners().on('error', ignore);
      });
      stream.on('response', (replied) => {
        [this.heard, answered] = [true, true];
        resolve({
          status: replied[':status'] ?? 0,
          headers: replied,
          body: stream,
          truncated: () => Boolean(stream.rstCode),
        });
      });
      if (body) stream.end(body);
    });
  }

  /** It takes no more requests, and closes after the last one. */
  retire(): void {
    this.session.close();
  }

  destroy(reason: NetworkError): void {
    this.session.destroy(reason);
    this.socket.destroy();
  }

  private startPinging(pingMs: number): void {
    let [pinged, read] = [false, 0];
    const look = (): void => {
      if (this.session.destroyed) return;
      if (this.active === 0 && performance.now() - this.usedAt > this.timing.idleMs) this.retire();
      const alive = this.heard || this.socket.bytesRead !== read;
      [this.heard, read] = [false, this.socket.bytesRead];
      if (!alive && pinged) {
        this.destroy(new NetworkError('broken', 'the connection fell silent'));
        return;
      }
      pinged = true;
      if (this.session.closed) return;
      this.session.ping((error) => {
        this.heard ||= !error;
      });
    };
    // Input that waited while this process was busy or paused is read before the verdict.
    const timer = setInterval(() => setImmediate(look), pingMs).unref();
    this.session.on('close', () => clearInterval(timer));
  }
}
