import { once } from 'node:events';
import { existsSync, readdirSync, statSync } from 'node:fs';
import { createServer } from 'node:net';
import { beforeAll, describe, expect, test, vi } from 'vitest';
import { startSandbox } from '../../src/sandbox/index.js';
import { CONFIG_MAPS } from '../cluster/fixtures.js';
import {
  CLI,
  configMap,
  connectTo,
  crd,
  defer,
  eventually,
  mustRun,
  privateCluster,
  start,
  tempDir,
} from '../support/index.js';

describe('an isolated sandbox', () => {
  let cluster;
  beforeAll(async () => {
    cluster = await privateCluster({ isolated: true });
  });

  test('is private to its user', async () => {
    expect(statSync(cluster.info.dir).mode & 0o077).toBe(0);
    expect((await cluster.request('GET', '/api/v1/secrets', undefined, { authorization: '' })).status).toBe(403);
  });

  test('calls neither admission nor conversion webhooks', async () => {
    let calls = 0;
    const listener = createServer((socket) => calls++ + socket.destroy());
    await once(listener.listen(0, '127.0.0.1'), 'listening');
    defer(() => listener.close());
    const clientConfig = { url: `https://127.0.0.1:${listener.address().port}` };
    const rules = [{ apiGroups: ['*'], apiVersions: ['*'], resources: ['*'], operations: ['*'] }];
    await cluster.apply({
      apiVersion: 'admissionregistration.k8s.io/v1',
      kind: 'ValidatingWebhookConfiguration',
      metadata: { name: 'all' },
      webhooks: [
        { name: 'all.example.com', clientConfig, rules, sideEffects: 'None', admissionReviewVersions: ['v1'] },
      ],
    });
    const definition = crd('example.com');
    definition.spec.versions.push({ ...definition.spec.versions[0], name: 'v2', storage: false });
    definition.spec.conversion = { strategy: 'Webhook', webhook: { clientConfig, conversionReviewVersions: ['v1'] } };
    await cluster.apply(definition);

    await cluster.apply(configMap('a'), { namespace: 'default' });
    const widget = { apiVersion: 'example.com/v2', kind: 'Widget', metadata: { name: 'w', namespace: 'default' } };
    await expect(cluster.apply(widget)).rejects.toThrow('conversion webhook');
    expect(calls).toBe(0);
  });

  test('keeps its data through a restart, which a client outlives', async () => {
    await cluster.apply(configMap('kept'), { namespace: 'default' });
    const client = await connectTo(cluster.kubeconfig, { timing: { backoffMs: 1 } });
    const target = { type: CONFIG_MAPS, namespace: 'default', name: 'kept' };
    const before = await client.get(target);
    await cluster.restartApiServer(() => expect(client.get(target)).rejects.toThrow('connection refused'));
    expect(await client.get(target)).toEqual(before);
  });

  test('is gone when stopped', async () => {
    await cluster.stop();
    expect(existsSync(cluster.info.dir)).toBe(false);
    await expect(cluster.request('GET', '/readyz')).rejects.toThrow(/ECONN|hang up/);
  });
});

test("a server that cannot start is reported in the server's own words, and leaves nothing", async () => {
  const tmp = tempDir();
  vi.stubEnv('TMPDIR', tmp);
  defer(vi.unstubAllEnvs);
  await expect(startSandbox({ apiServerFlags: ['--no-such-flag'] })).rejects.toThrow('unknown flag: --no-such-flag');
  expect(readdirSync(tmp)).toEqual([]);
});

async function processes() {
  const table = await mustRun('ps', ['-A', '-o', 'pid=,ppid=,stat=,comm=']);
  const rows = table
    .trim()
    .split('\n')
    .map((line) => line.trim().split(/\s+/));
  return rows.filter(([, , state]) => !state.startsWith('Z')).map(([pid, parent, , name]) => ({ pid, parent, name }));
}

test.each(['SIGKILL', 'SIGINT'])('no process and no file outlives a parent that gets %s', async (signal) => {
  const TMPDIR = tempDir();
  const cli = start(process.execPath, [CLI, 'sandbox'], { env: { TMPDIR } });
  const children = await eventually(async () => {
    const found = (await processes()).filter(({ parent }) => parent === String(cli.child.pid));
    return found.some(({ name }) => name.endsWith('kube-apiserver')) && found.map(({ pid }) => pid);
  });
  expect(children).toHaveLength(3);
  await cli.stop(signal);
  await eventually(async () => !(await processes()).some(({ pid }) => children.includes(pid)));
  expect(readdirSync(TMPDIR)).toEqual([]);
});
