import { expect, it } from 'vitest';
import { configNeededBy } from '../../../src/reconcile/plan/config-in-use.js';

it('a pod needs what it mounts, reads or pulls with, unless that is optional', () => {
  const podSpec = {
    imagePullSecrets: [{ name: 'pull' }],
    volumes: [
      { name: 'a', secret: { secretName: 'mounted' } },
      { name: 'b', projected: { sources: [{ configMap: { name: 'projected' } }] } },
      { name: 'c', csi: { nodePublishSecretRef: { name: 'driver' } } },
      { name: 'd', configMap: { name: 'extra', optional: true } },
    ],
    initContainers: [{ envFrom: [{ configMapRef: { name: 'init' } }] }],
    containers: [{ env: [{ name: 'A', valueFrom: { secretKeyRef: { name: 'key' } } }, { name: 'B' }] }],
  };
  expect(configNeededBy(podSpec).sort().join(' ')).toBe(
    'ConfigMap/init ConfigMap/projected Secret/driver Secret/key Secret/mounted Secret/pull',
  );
});
