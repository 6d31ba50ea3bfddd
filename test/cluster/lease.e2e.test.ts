import { expect, it } from 'vitest';
import { LeaderElector } from '../../src/cluster/lease.js';
import { leaseTarget } from '../../src/cluster/lease-record.js';
import { connectTo, defer, eventually, faultProxy, sharedCluster } from '../support/index.js';

async function stand(namespace: string, identity: string, kubeconfig = sharedCluster().kubeconfig) {
  const seen = { terms: [], rounds: 0 };
  const candidate = new LeaderElector((await connectTo(kubeconfig)).view({ timeoutMs: 5000 }), {
    target: leaseTarget(namespace, 'lease'),
    identity,
    seconds: 3,
    onTerm: (term) => seen.terms.push({ ...term, began: performance.now() }),
    onRound: () => seen.rounds++,
  });
  defer(() => candidate.stop().catch(() => {}));
  return seen;
}

it.each(['1999-01-01T00:00:00.000000Z', '2999-01-01T00:00:00.000000Z'])(
  'waits out a lease by its own clock, when the holder wrote %s',
  async (renewTime) => {
    const namespace = await sharedCluster().createNamespace();
    const spec = { holderIdentity: 'other', leaseDurationSeconds: 1, renewTime };
    await sharedCluster().apply({
      apiVersion: 'coordination.k8s.io/v1',
      kind: 'Lease',
      metadata: { name: 'lease', namespace },
      spec,
    });
    const began = performance.now();
    const { terms } = await stand(namespace, 'us');
    expect((await eventually(() => terms[0])).began - began).toBeGreaterThan(1000);
  },
);

it('ends the term of a leader that cannot renew before another begins, even when the Lease is deleted', async () => {
  const cluster = sharedCluster();
  const [namespace, proxy] = await Promise.all([cluster.createNamespace(), faultProxy(cluster)]);
  const first = await stand(namespace, 'first', proxy.kubeconfigFor(cluster.superuser()));
  await eventually(() => first.terms[0]);
  const second = await stand(namespace, 'second');
  await eventually(() => second.rounds > 0);
  proxy.hook = () => ({ status: 403 });
  await cluster.delete('Lease', 'lease', namespace);
  await eventually(() => second.terms[0], { intervalMs: 10 });
  for (const { fence } of first.terms) expect(fence).toThrow('no longer holds the Lease');
});
