import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { TrueupError } from '../model/problem.js';
import type { AdminApi } from './api.js';

const TIMEOUT_SECONDS = 180;

/** Paths that answer once a program does its work. */
const READY_PATHS = {
  // The built-in namespaces are made just after the server calls itself ready.
  'kube-apiserver': ['/readyz', '/api/v1/namespaces/default'],
  'kube-controller-manager': ['/api/v1/namespaces/default/serviceaccounts/default'],
};

export async function freePort(): Promise<number> {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), 'close');
  return port;
}

/** Polls the API server. `check` ends the wait by throwing, such as when a program has exited. */
export async function untilReady(
  api: AdminApi,
  program: keyof typeof READY_PATHS,
  check: () => void,
  signal?: AbortSignal,
): Promise<void> {
  const deadline = Date.now() + TIMEOUT_SECONDS * 1000;
  for (const path of READY_PATHS[program]) {
    while ((await api.send('GET', path).catch(() => 0)) !== 200) {
      check();
      if (signal?.aborted) throw new TrueupError('interrupted', 'stopped before the sandbox was ready');
      if (Date.now() > deadline)
        throw new TrueupError('sandbox', `${program} was not ready after ${TIMEOUT_SECONDS} s`);
      await sleep(150);
    }
  }
}
