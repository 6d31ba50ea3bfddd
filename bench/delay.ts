import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';

function relay(from: Socket, to: Socket, delayMs: number): void {
  from.on('data', (bytes) => setTimeout(() => to.write(bytes), delayMs));
  from.on('close', () => setTimeout(() => to.destroy(), delayMs));
  // A peer that exits resets its connection, and `close` follows.
  from.on('error', () => {});
}

/** A loopback port that leads to `server` as a long cable would: each round trip, TLS included, takes `ms` longer. */
export async function delayed(server: string, ms: number): Promise<{ server: string; close(): void }> {
  const proxy = createServer({ noDelay: true }, (near) => {
    const far = connect({ host: '127.0.0.1', port: Number(new URL(server).port), noDelay: true });
    relay(near, far, ms / 2);
    relay(far, near, ms / 2);
  }).listen(0, '127.0.0.1');
  await once(proxy, 'listening');
  return { server: `https://127.0.0.1:${(proxy.address() as AddressInfo).port}`, close: () => proxy.close() };
}
