import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { get } from 'node:https';
import { type AddressInfo, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { TrueupError } from '../model/problem.js';

const TIMEOUT_SECONDS = 180;

interface Address {
  port: number;
  caFile: string;
  token: string;
}

export async function freePort(): Promise<number> {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), 'close');
  return port;
}

/** Polls the API server. `check` ends the wait by throwing, such as when a program has exited. */
export async function untilReady(address: Address, check: () => void, signal?: AbortSignal): Promise<void> {
  const deadline = Date.now() + TIMEOUT_SECONDS * 1000;
  // The built-in namespaces are made just after the server calls itself ready.
  for (const path of ['/readyz', '/api/v1/namespaces/default']) {
    while (!(await answers(address, path).catch(() => false))) {
      check();
      if (signal?.aborted) throw new TrueupError('interrupted', 'stopped before the sandbox was ready');
      if (Date.now() > deadline) {
        throw new TrueupError('sandbox', `kube-apiserver was not ready after ${TIMEOUT_SECONDS} s`);
      }
      await sleep(150);
    }
  }
}

async function answers({ port, caFile, token }: Address, path: string): Promise<boolean> {
  const ca = await readFile(caFile);
  const headers = { authorization: `Bearer ${token}` };
  return new Promise((resolve, reject) => {
    get({ host: '127.0.0.1', port, path, ca, headers, agent: false, signal: AbortSignal.timeout(5000) }, (response) =>
      resolve(response.resume().statusCode === 200),
    ).on('error', reject);
  });
}
