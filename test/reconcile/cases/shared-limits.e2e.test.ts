import { describe, expect } from 'vitest';
import { configMap, namespace, secret, service } from '../../support/index.js';
import { claim, object, withMetadata, workload } from './objects.js';
import { story } from './story.js';

// The server hands out ports and addresses from above these bands, so only a test that names one can take it.
const [A, B] = [30_071, 30_072];
const ADDRESS = '10.96.0.171';

const exposed = (name, nodePort, metadata?) =>
  service(name, { type: 'NodePort', ports: [{ port: 80, nodePort }] }, metadata);
const portOf = async (t, name) => (await t.get('Service', name))?.spec.ports[0].nodePort;

describe('a nodePort', () => {
  story('cannot go to two new Services', (t) => t.rejects([exposed('left', A), exposed('right', A)], `${A}`));

  story('cannot be taken from a Service that stays', async (t) => {
    await t.apply(exposed('theirs', A));
    await t.rejects([configMap('first'), exposed('ours', A)], `${A}`);
    await t.rejects([namespace(`${t.ns}-b`), exposed('ours', A, { namespace: `${t.ns}-b` })], `${A}`);
  });

  story('cannot be out of range', (t) => t.rejects([configMap('first'), exposed('web', 8080)], '8080'));

  story('cannot double as a health check port', (t) => {
    const balancer = service('right', { type: 'LoadBalancer', externalTrafficPolicy: 'Local', healthCheckNodePort: A });
    return t.rejects([exposed('left', A), balancer], `${A}`);
  });

  story('can serve TCP and UDP in one Service', async (t) => {
    const ports = ['TCP', 'UDP'].map((protocol) => ({ name: protocol.toLowerCase(), protocol, port: 53, nodePort: A }));
    await t.converges([service('dns', { type: 'NodePort', ports })]);
  });

  story('passes to a renamed Service', async (t) => {
    await t.given([exposed('old', A)]);
    await t.converges([exposed('new', A)]);
    expect([await portOf(t, 'old'), await portOf(t, 'new')]).toEqual([undefined, A]);
  });

  story('passes from a Service that gives it up in the same commit', async (t) => {
    await t.given([exposed('z-giver', A)]);
    await t.converges([exposed('a-taker', A), exposed('z-giver', B)]);
    expect([await portOf(t, 'a-taker'), await portOf(t, 'z-giver')]).toEqual([A, B]);
  });

  story('cannot be swapped between two Services in one commit', async (t) => {
    await t.given([exposed('left', A), exposed('right', B)]);
    await t.rejects([exposed('left', B), exposed('right', A)], 'spare port');
  });
});

describe('a clusterIP', () => {
  const pinned = (name, clusterIP = ADDRESS) => service(name, { clusterIP });

  story('cannot go to two Services, be taken, or be out of range', async (t) => {
    await t.rejects([pinned('left'), pinned('right')], ADDRESS);
    await t.rejects([configMap('first'), pinned('web', '192.0.2.7')], '192.0.2.7');
    await t.apply(pinned('theirs'));
    await t.rejects([configMap('first'), pinned('ours')], ADDRESS);
  });

  story('passes to a renamed Service, and any number may be headless', async (t) => {
    const headless = [pinned('a', 'None'), pinned('b', 'None')];
    await t.given([pinned('old'), ...headless]);
    await t.converges([pinned('new'), ...headless]);
    expect((await t.get('Service', 'new')).spec.clusterIP).toBe(ADDRESS);
  });
});

describe('a quota', () => {
  const quota = (hard, spec = {}) => object('v1', 'ResourceQuota', 'cap', { spec: { hard, ...spec } });
  const pod = (name, cpu) =>
    withMetadata(workload('Pod', { container: { resources: { requests: { cpu } } } }), { name });

  /** Plays the quota controller: admission reads only the status. */
  async function limit(t, hard) {
    await t.apply(quota(hard));
    const used = Object.fromEntries(Object.keys(hard).map((name) => [name, '0']));
    await t.cluster.setStatus('ResourceQuota', 'cap', t.ns, { hard, used });
  }

  for (const [hard, make] of [
    [{ secrets: '1' }, (name) => secret(name, { a: '1' })],
    [{ 'count/deployments.apps': '1' }, (name) => withMetadata(workload('Deployment'), { name })],
    [{ 'services.nodeports': '1' }, (name) => service(name, { type: 'NodePort' })],
    [{ 'services.loadbalancers': '1' }, (name) => service(name, { type: 'LoadBalancer' })],
    [{ 'requests.storage': '1Gi' }, (name) => claim(name, '600Mi')],
    [
      { 'fast.storageclass.storage.k8s.io/requests.storage': '1G' },
      (name) => claim(name, '0.6G', { storageClassName: 'fast' }),
    ],
    [{ 'requests.cpu': '1' }, (name) => pod(name, '600m')],
  ]) {
    story(`on ${Object.keys(hard)} that fits one object refuses two`, async (t) => {
      await limit(t, hard);
      await t.rejects([make('left'), make('right')], 'exceeded quota');
      await t.converges([make('left')]);
    });
  }

  story('that is filled exactly is not exceeded', async (t) => {
    await limit(t, { 'requests.cpu': '0.3' });
    await t.converges([pod('a', '100m'), pod('b', 0.2)]);
  });

  story('does not count what is outside its scope', async (t) => {
    await t.apply(quota({ pods: '1' }, { scopes: ['BestEffort'] }));
    await t.cluster.setStatus('ResourceQuota', 'cap', t.ns, { hard: { pods: '1' }, used: { pods: '0' } });
    await t.converges([pod('a', '100m'), pod('b', '100m')]);
  });

  story('of the same commit counts too', (t) =>
    t.rejects([quota({ secrets: '1' }), secret('left', { a: '1' }), secret('right', { a: '1' })], 'exceeded quota'),
  );
});

story('a Pod that the policy of its new namespace forbids is not called verified', async (t) => {
  const fresh = `${t.ns}-b`;
  t.commit([
    namespace(fresh, { labels: { 'pod-security.kubernetes.io/enforce': 'restricted' } }),
    withMetadata(workload('Pod'), { namespace: fresh }),
  ]);
  const { verified, error } = (await t.preview()).changes.find(({ kind }) => kind === 'Pod');
  expect(error ? 'none' : verified).toBe('none');
});

story('only a looser Pod Security level lets a refused Pod pass the preview', async (t) => {
  const name = `${t.ns}-b`;
  const guarded = (level, more = {}) =>
    namespace(name, { labels: { 'pod-security.kubernetes.io/enforce': level, ...more } });
  const pod = withMetadata(workload('Pod'), { namespace: name });
  await t.given([guarded('restricted')]);
  await t.rejects([guarded('restricted', { owner: 'shop' }), pod], 'violates PodSecurity');
  await t.rejects(
    [guarded('restricted', { 'pod-security.kubernetes.io/warn': 'baseline' }), pod],
    'violates PodSecurity',
  );
  const { changes } = await t.converges([guarded('baseline'), pod]);
  expect(changes.find(({ kind }) => kind === 'Pod').verified).toBe('none');
});

story('a claim that a LimitRange of the same commit forbids is not called verified', async (t) => {
  const limits = object('v1', 'LimitRange', 'limits', {
    spec: { limits: [{ type: 'PersistentVolumeClaim', max: { storage: '1Gi' } }] },
  });
  t.commit([limits, claim('data', '2Gi')]);
  const { verified, error } = (await t.preview()).changes.find(({ name }) => name === 'data');
  expect(error ? 'none' : verified).toBe('none');
});

story('a rename does not fit a full quota, since the old object goes last', async (t) => {
  await t.given([secret('old', { a: '1' })]);
  await t.apply(object('v1', 'ResourceQuota', 'cap', { spec: { hard: { secrets: '1' } } }));
  await t.cluster.setStatus('ResourceQuota', 'cap', t.ns, { hard: { secrets: '1' }, used: { secrets: '1' } });
  await t.rejects([secret('new', { a: '1' })], 'exceeded quota');
});
