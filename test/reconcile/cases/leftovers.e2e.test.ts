import { describe, expect } from 'vitest';
import { configMap, crd, secret, service, widget } from '../../support/index.js';
import { env, object, podOf, withMetadata, workload } from './objects.js';
import { story } from './story.js';

const KINDS = ['Deployment', 'StatefulSet', 'DaemonSet', 'CronJob'];
const each = (options) => KINDS.map((kind) => workload(kind, options));
const pods = (t) => Promise.all(KINDS.map(async (kind) => podOf(await t.get(kind, 'web'))));

describe('a field that leaves git leaves the cluster', () => {
  story('although client-side apply first made it', async (t) => {
    const first = [configMap('settings', { keep: '1', retired: '1' }), ...each({ container: env('KEEP', 'RETIRED') })];
    await t.kubectlApply(...first);
    await t.converges(first);
    await t.converges([configMap('settings', { keep: '1' }), ...each({ container: env('KEEP') })]);
    expect((await t.get('ConfigMap', 'settings')).data).toEqual({ keep: '1' });
    for (const pod of await pods(t)) expect(pod.containers[0].env).toEqual(env('KEEP').env);
  });

  story('in the very sync that adopts the object, and the preview shows it', async (t) => {
    await t.apply(crd(t.group));
    await t.kubectlApply(
      widget(t.group, 'w', { keep: 1, retired: 1 }),
      secret('login', { keep: 'a', retired: 'b' }),
      service('web', { ports: [{ name: 'http', port: 80 }] }),
    );
    const { changes } = await t.converges([
      widget(t.group, 'w', { keep: 1 }),
      secret('login', { keep: 'a' }),
      service('web', { ports: [{ name: 'http', port: 8080 }] }),
    ]);
    expect(changes.map(({ action }) => action)).toEqual(['adopt', 'adopt', 'adopt']);
    expect(changes.find(({ kind }) => kind === 'Widget').diff).toMatch(/^-\s+retired/m);
    expect((await t.get(`Widget.${t.group}`, 'w')).spec).toEqual({ keep: 1 });
    expect(Object.keys((await t.get('Secret', 'login')).data)).toEqual(['keep']);
    expect((await t.get('Service', 'web')).spec.ports).toMatchObject([{ port: 8080, targetPort: 8080 }]);
  });

  story('when the object has no managedFields at all', async (t) => {
    await t.kubectlApply(
      configMap('old', { keep: '1', retired: '1' }),
      workload('Deployment', { container: env('KEEP', 'RETIRED') }),
    );
    await t.patch('ConfigMap', 'old', { metadata: { managedFields: [{}] } });
    await t.patch('Deployment', 'web', { metadata: { managedFields: [{}] } });
    await t.converges([configMap('old', { keep: '1' }), workload('Deployment', { container: env('KEEP') })]);
    expect((await t.get('ConfigMap', 'old')).data).toEqual({ keep: '1' });
    expect(podOf(await t.get('Deployment', 'web')).containers[0].env).toEqual(env('KEEP').env);
  });

  story("when kubectl's server-side apply shares it", async (t) => {
    await t.given([configMap('shared', { keep: '1', retired: '1' })]);
    await t.apply(configMap('shared', { keep: '1', retired: '1' }), 'kubectl');
    await t.converges([configMap('shared', { keep: '1' })]);
    expect((await t.get('ConfigMap', 'shared')).data).toEqual({ keep: '1' });
  });

  story('when what replaces it cannot stand beside it', async (t) => {
    const options = (variable, probe, volume) => ({
      container: { env: [{ name: 'A', ...variable }], livenessProbe: probe },
      pod: { volumes: [{ name: 'data', ...volume }] },
    });
    await t.kubectlApply(...each(options({ value: '1' }, { httpGet: { port: 80 } }, { emptyDir: {} })));
    const valueFrom = { fieldRef: { fieldPath: 'metadata.name' } };
    await t.converges(each(options({ valueFrom }, { tcpSocket: { port: 80 } }, { configMap: { name: 'data' } })));
    for (const pod of await pods(t)) expect(Object.keys(pod.volumes[0]).sort()).toEqual(['configMap', 'name']);
  });

  story('when it is serviceAccountName, which the server copies to an alias', async (t) => {
    await t.given(each({ pod: { serviceAccountName: 'powerful' } }));
    await t.converges(each());
    for (const pod of await pods(t))
      expect([pod.serviceAccountName, pod.serviceAccount]).toEqual([undefined, undefined]);
  });

  story('when it is that alias', async (t) => {
    await t.given(each({ pod: { serviceAccount: 'powerful' } }));
    await t.converges(each({ pod: { serviceAccount: 'modest' } }));
    for (const pod of await pods(t)) expect(pod.serviceAccountName).toBe('modest');
    await t.converges(each());
    for (const pod of await pods(t)) expect(pod.serviceAccountName).toBeUndefined();
  });

  story('when it is a key of stringData, and no value is printed', async (t) => {
    await t.converges([secret('login', { keep: 'canary-first', retired: 'canary-retired' })]);
    await t.converges([secret('login', { keep: 'canary-second' })]);
    expect((await t.get('Secret', 'login')).data).toEqual({ keep: btoa('canary-second') });
    expect(t.site.said).not.toMatch(/canary-|Y2FuYXJ5/);
  });

  story('when it is a whole map, or moves to another', async (t) => {
    await t.given([withMetadata(configMap('a', { key: 'text' }), { labels: { team: 'blue' } }), configMap('b')]);
    await t.converges([object('v1', 'ConfigMap', 'a', { binaryData: { key: 'AA==' } }), configMap('b', null)]);
    const [a, b] = [await t.get('ConfigMap', 'a'), await t.get('ConfigMap', 'b')];
    expect([a.data, a.metadata.labels.team, b.data]).toEqual([undefined, undefined, undefined]);
  });
});

describe('defaults of the old setting do not block a new one', () => {
  story('for update strategies', async (t) => {
    await t.given(each());
    const onDelete = { updateStrategy: { type: 'OnDelete' } };
    await t.converges([
      workload('Deployment', { strategy: { type: 'Recreate' } }),
      workload('StatefulSet', onDelete),
      workload('DaemonSet', onDelete),
    ]);
    expect((await t.get('Deployment', 'web')).spec.strategy).toEqual({ type: 'Recreate' });
    expect((await t.get('StatefulSet', 'web')).spec.updateStrategy).toEqual({ type: 'OnDelete' });
    expect((await t.get('DaemonSet', 'web')).spec.updateStrategy.type).toBe('OnDelete');
    await t.converges(each());
    expect((await t.get('Deployment', 'web')).spec.strategy.type).toBe('RollingUpdate');
  });

  story('for a strategy that changes as the object is adopted', async (t) => {
    await t.kubectlApply(workload('Deployment'));
    await t.converges([workload('Deployment', { strategy: { type: 'Recreate' } })]);
    expect((await t.get('Deployment', 'web')).spec.strategy).toEqual({ type: 'Recreate' });
  });

  story('for Service types and affinity', async (t) => {
    await t.given([
      service('a', { type: 'NodePort' }),
      service('b', { type: 'LoadBalancer', externalTrafficPolicy: 'Local' }),
      service('c', { sessionAffinity: 'ClientIP' }),
      service('d'),
    ]);
    await t.converges([
      service('a'),
      service('b'),
      service('c'),
      service('d', { type: 'ExternalName', externalName: 'example.com' }),
    ]);
    const specs = (await t.cluster.list('Service', t.ns)).map(({ spec }) =>
      [spec.type, spec.ports[0].nodePort, spec.sessionAffinityConfig].filter(Boolean),
    );
    expect(specs).toEqual([['ClusterIP'], ['ClusterIP'], ['ClusterIP'], ['ExternalName']]);
  });
});

story('a live object that lists an env name twice can be mended from git', async (t) => {
  await t.cluster.kubectl(
    ['create', '-n', t.ns, '-f', '-'],
    JSON.stringify(workload('Deployment', { container: env('A', 'A', 'B', 'B') })),
  );
  await t.converges([workload('Deployment', { container: env('A') })]);
  expect(podOf(await t.get('Deployment', 'web')).containers[0].env).toEqual(env('A').env);
});

story('a renamed container goes although a controller set one of its fields', async (t) => {
  await t.given([workload('Deployment')]);
  const containers = [{ name: 'main', image: 'web:2', ...env('INJECTED') }];
  await t.patch(
    'Deployment',
    'web',
    { spec: { template: { spec: { containers } } } },
    { type: 'strategic', manager: 'image-updater' },
  );
  await t.converges([workload('Deployment', { container: { name: 'renamed' } })]);
  expect(podOf(await t.get('Deployment', 'web')).containers.map(({ name }) => name)).toEqual(['renamed']);
});

story('a Service port that an unknown tool made can change its number', async (t) => {
  await t.cluster.request(
    'POST',
    `${await t.cluster.path('Service', '', t.ns)}?fieldManager=terraform`,
    service('web', { ports: [{ name: 'http', port: 80 }] }),
  );
  await t.converges([service('web', { ports: [{ name: 'http', port: 8080 }] })]);
  expect((await t.get('Service', 'web')).spec.ports).toMatchObject([{ port: 8080 }]);
});

story('an immutable Secret that kubectl made from stringData can be adopted', async (t) => {
  const frozen = { ...secret('frozen', { a: '1' }), immutable: true };
  await t.kubectlApply(frozen);
  expect((await t.converges([frozen])).actions).toEqual(['adopt Secret frozen']);
});

story('a key that server-side kubectl applied as stringData leaves with git', async (t) => {
  await t.apply(secret('login', { keep: '1', retired: '1' }), 'kubectl');
  await t.converges([secret('login', { keep: '1' })]);
  expect(Object.keys((await t.get('Secret', 'login')).data)).toEqual(['keep']);
});
