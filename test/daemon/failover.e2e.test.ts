import { expect, it } from 'vitest';
import { isSameCluster, readIdentity } from '../../src/cluster/identity.js';
import { configMap, connectTo, eventually, faultProxy, sharedCluster } from '../support/index.js';
import { daemonSite, runDaemon } from './harness.js';

const identityOf = async ({ kubeconfig }) => readIdentity(await connectTo(kubeconfig), 'default');

it('fills the cluster that a failover leads to, and carries a hold over until it is resumed', async () => {
  // The old cluster is the one that is further on, so the new one has never reached its watches' versions.
  const servers = [sharedCluster(0), sharedCluster(1)];
  const [first, second] = await Promise.all(servers.map(identityOf));
  const [old, next] = first.revision > second.revision ? servers : servers.toReversed();
  const site = await daemonSite({ clusters: { lab: old }, config: { apps: { held: { path: 'held' } } } });
  const { namespace, stateNamespace } = site;
  site.commit({ 'app/a.yaml': configMap('a'), 'held/a.yaml': configMap('held', undefined, { namespace }) });
  const proxy = await faultProxy(old);
  site.routeThrough(proxy);
  await next.createNamespace(namespace);
  const daemon = await runDaemon(site);
  await daemon.until({ state: 'synced' });
  await daemon.until({ name: 'held', state: 'synced' });
  expect((await site.run(['suspend', 'held', '--reason', 'etcd restore'])).status).toBe(0);
  await daemon.until({ name: 'held', state: 'suspended' });

  proxy.failOver(next, next.superuser());
  proxy.endWatches();
  await eventually(() => next.get('ConfigMap', 'a', namespace));
  const told = (code) => eventually(() => daemon.complaints().find((line) => line.code === code));
  await told('cluster-replaced');
  expect((await told('hold-lost')).msg).toMatch(/held is suspended by .*: etcd restore/);
  await told('hold-restored');
  expect(JSON.stringify(await next.list('ConfigMap', stateNamespace))).toContain('etcd restore');
  expect(await next.get('ConfigMap', 'held', namespace)).toBeUndefined();

  expect((await site.run(['resume', 'held'])).status).toBe(0);
  await eventually(() => next.get('ConfigMap', 'held', namespace));
  expect(await daemon.stop()).toMatchObject({ status: 0 });
});

it('knows a cluster at any address, also as a user who may not see kube-system', async () => {
  const cluster = sharedCluster(0);
  const rights = { namespaces: { default: [{ apiGroups: [''], resources: ['configmaps'], verbs: ['list'] }] } };
  const proxied = (await faultProxy(cluster)).kubeconfigFor(await cluster.user(rights));
  const [direct, tenant, other] = await Promise.all(
    [cluster.kubeconfig, proxied, sharedCluster(1).kubeconfig].map((file) => connectTo(file)),
  );
  expect((await readIdentity(tenant, 'default')).uid).toBeUndefined();
  expect(await isSameCluster(direct, tenant, 'default')).toBe(true);
  expect(await isSameCluster(direct, other, 'default')).toBe(false);
});
