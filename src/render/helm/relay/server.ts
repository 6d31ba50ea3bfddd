// The only "cluster" that Helm ever talks to: a server on loopback that lives for one run of Helm. It tells which APIs
// the real cluster has, and answers the calls that rewrite.ts put into the templates. It passes no request on.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { parseJson, serialize } from '../../../manifest/json.js';
import type { Capabilities } from '../../../model/app.js';
import { type Json, listAt } from '../../../model/json.js';
import { groupBy } from '../../../model/memo.js';
import { messageOf } from '../../../model/problem.js';
import { splitApiVersion } from '../../../model/resource.js';
import { RELAY_API } from './rewrite.js';

const DISCOVERY = 'application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList';
// A call's arguments travel in its path, and may be a whole file.
const MAX_CALL_BYTES = 16 * 2 ** 20;

/** With no group at all, Helm falls back on the APIs that it was built with. */
function discoveryOf(apiVersions: string[]): Json {
  const apis = apiVersions.map((api) => {
    const [, apiVersion = api, kind] = /^(.+)\/([A-Z][^/]*)$/.exec(api) ?? [];
    return { ...splitApiVersion(apiVersion), kind };
  });
  const items = [...groupBy(apis, ({ group }) => group)].map(([name, ofGroup]) => ({
    metadata: { name },
    versions: [...groupBy(ofGroup, ({ version }) => version)].map(([version, ofVersion]) => ({
      version,
      resources: ofVersion.flatMap(({ kind }) =>
        kind ? { resource: kind.toLowerCase(), scope: 'Namespaced', responseKind: { group: name, version, kind } } : [],
      ),
    })),
  }));
  return { apiVersion: 'apidiscovery.k8s.io/v2', kind: 'APIGroupDiscoveryList', items };
}

type AnswerCall = (call: Json[]) => Promise<Json>;

async function bodyFor(path: string, { kubeVersion, apiVersions }: Capabilities, answer: AnswerCall): Promise<Json> {
  if (path === '/version') {
    const [, major = '', minor = ''] = /(\d+)\.(\d+)/.exec(kubeVersion) ?? [];
    return { gitVersion: kubeVersion, major, minor };
  }
  if (path === '/api' || path === '/apis') return discoveryOf(path === '/api' ? [] : apiVersions);
  if (path === `/apis/${RELAY_API}`)
    return { kind: 'APIResourceList', groupVersion: RELAY_API, resources: [{ name: 'calls', kind: 'Call' }] };
  const calls = `/apis/${RELAY_API}/calls/`;
  if (!path.startsWith(calls)) throw new Error('trueup does not answer this request');
  const call = parseJson(Buffer.from(decodeURIComponent(path.slice(calls.length)), 'base64').toString());
  return { apiVersion: RELAY_API, kind: 'Call', result: await answer(listAt(call)) };
}

/** Runs `work` with the text of a kubeconfig that leads to the relay. */
export async function withRelay<T>(
  capabilities: Capabilities,
  answer: AnswerCall,
  work: (kubeconfig: string) => Promise<T>,
): Promise<T> {
  // Other users of the machine can reach the port. Helm sends no token over plain HTTP, so the path is the password.
  const prefix = `/${randomUUID()}`;
  const server = createServer({ maxHeaderSize: MAX_CALL_BYTES }, async (request, response) => {
    const url = request.url?.split('?')[0] ?? '';
    if (request.method !== 'GET' || !url.startsWith(`${prefix}/`)) return void response.writeHead(403).end();
    const path = url.slice(prefix.length);
    try {
      const body = serialize(await bodyFor(path, capabilities, answer));
      response.writeHead(200, { 'content-type': /^\/apis?$/.test(path) ? DISCOVERY : 'application/json' }).end(body);
    } catch (error) {
      const status = { apiVersion: 'v1', kind: 'Status', status: 'Failure', code: 400, message: messageOf(error) };
      response.writeHead(400, { 'content-type': 'application/json' }).end(JSON.stringify(status));
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  try {
    const cluster = { server: `http://127.0.0.1:${(server.address() as AddressInfo).port}${prefix}` };
    return await work(
      JSON.stringify({
        clusters: [{ name: 'relay', cluster }],
        contexts: [{ name: 'relay', context: { cluster: 'relay' } }],
        'current-context': 'relay',
      }),
    );
  } finally {
    server.close();
    server.closeAllConnections();
  }
}
