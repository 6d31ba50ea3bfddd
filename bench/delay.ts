import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';

export interface Cable {
  server: string;
  /** Added to each round trip. With Infinity, connections are accepted and nothing passes. */
  delayMs: number;
  close(): void;
}

function relay(from: Socket, to: Socket, cable: Cable): void {
  const later = (pass: () => void): void => {
    if (Number.isFinite(cable.delayMs)) setTimeout(pass, cable.delayMs / 2);
  };
  from.on('data', (bytes) => later(() => to.write(bytes)));
  from.on('close', () => later(() => to.destroy()));
  // A peer that exits resets its connection, and `close` follows.
  from.on('error', () => {});
}

/** A loopback port that leads to `server` as a long cable would: each round trip, TLS included, takes `ms` longer. */
export async function delayed(server: string, ms: number): Promise<Cable> {
  const proxy = createServer({ noDelay: true }, (near) => {
    const far = connect({ host: '127.0.0.1', port: Number(new URL(server).port), noDelay: true });
    relay(near, far, cable);
    relay(far, near, cable);
  }).listen(0, '127.0.0.1');
  await once(proxy, 'listening');
  const { port } = proxy.address() as AddressInfo;
  const cable: Cable = { server: `https://127.0.0.1:${port}`, delayMs: ms, close: () => proxy.close() };
  return cable;
}
