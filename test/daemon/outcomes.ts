import { once } from 'node:events';
import { createServer } from 'node:http';
import { onTestFinished } from 'vitest';
import { createStore } from '../../src/daemon/memory-store.js';
import { silentLogger } from '../../src/log/logger.js';

export function emptyStore() {
  const clusters = [{ name: 'prod', leading: true }];
  const info = { instance: 'default', dryRun: false, shard: { id: 0, count: 1 }, clusters, errors: [] };
  return createStore(info, {}, silentLogger);
}

export function outcome(fields = {}) {
  const app = { name: 'shop', cluster: 'prod', integration: 'manifests', revision: 'a'.repeat(40) };
  return {
    ...app,
    ok: true,
    state: 'synced',
    health: 'healthy',
    unchanged: 1,
    errors: [],
    warnings: [],
    changes: [],
    ...fields,
  };
}

export function drift(fields = {}) {
  const object = { apiVersion: 'apps/v1', kind: 'Deployment', namespace: 'shop', name: 'web' };
  return {
    ...object,
    action: 'update',
    verified: 'server',
    diff: '-a\n+b',
    cause: 'drift',
    driftedBy: ['scaler'],
    ...fields,
  };
}

/** Collects what is posted to it, after refusing with the given statuses. */
export async function receiver(refusals: number[] = []) {
  const bodies = [];
  const server = createServer(async (request, response) => {
    const body = JSON.parse(Buffer.concat(await request.toArray()).toString());
    const status = refusals.shift() ?? 200;
    if (status === 200) bodies.push(body);
    response.writeHead(status).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}/hook`, bodies };
}
