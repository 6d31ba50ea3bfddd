import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { expect, it } from 'vitest';
import { loadSettings } from '../../src/config/load.js';
import { createInspector } from '../../src/daemon/inspect/index.js';
import { silentLogger } from '../../src/log/logger.js';
import { openSession } from '../../src/sync/session.js';
import { createSite, defer } from '../support/index.js';

it("reads the tail of a pod's log through the API server, and no log outside the app", async () => {
  const site = await createSite();
  // No container runs in the tests, so this answers in the kubelet's place, with what it was asked.
  const { cert, key } = site.cluster.info.client;
  const kubelet = createServer({ cert: readFileSync(cert), key: readFileSync(key) }, ({ url }, response) =>
    response.end(`{ ${url}\n`),
  );
  await once(kubelet.listen(0, '127.0.0.1'), 'listening');
  defer(() => kubelet.close().closeAllConnections());
  const status = {
    addresses: [{ type: 'InternalIP', address: '127.0.0.1' }],
    daemonEndpoints: { kubeletEndpoint: { Port: kubelet.address().port } },
  };
  await site.cluster.request('POST', '/api/v1/nodes', {
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name: site.name },
    status,
  });
  defer(() => site.cluster.delete('Node', site.name));
  const spec = { nodeName: site.name, containers: [{ name: 'main', image: 'web:1' }] };
  const pod = (name) => ({ apiVersion: 'v1', kind: 'Pod', metadata: { name, namespace: site.namespace }, spec });
  site.commit({ 'app/pod.yaml': pod('ours') });
  await Promise.all([site.report(), site.cluster.apply(pod('theirs'))]);

  const session = openSession({ settings: await loadSettings(site.configFile), log: silentLogger, command: 'test' });
  defer(() => session.close());
  const logOf = async (name, container = 'main') => {
    const { uid } = (await site.get('Pod', name)).metadata;
    return createInspector(() => ({ session })).log(
      { name: 'shop', cluster: 'lab' },
      { uid, container, previous: true },
    );
  };
  expect(await logOf('ours')).toMatch(/^\{ \/containerLogs\/\S+\/ours\/main\?.*previous=true&tailLines=200\n$/);
  expect([await logOf('theirs'), await logOf('ours', 'other')]).toEqual([undefined, undefined]);
});
