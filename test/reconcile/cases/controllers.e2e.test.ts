import { readFileSync } from 'node:fs';
import { describe, expect } from 'vitest';
import { configMap, crd, eventually, service, widget } from '../../support/index.js';
import {
  autoscaler,
  binding,
  COLOUR,
  claim,
  object,
  podOf,
  READ_PODS,
  role,
  SIZE,
  widgets,
  withMetadata,
  workload,
} from './objects.js';
import { story } from './story.js';

const labelled = (objects, rev) => objects.map((base) => withMetadata(base, { labels: { rev } }));

describe.each(['Deployment', 'StatefulSet'])('the replicas of a %s', (kind) => {
  const scale = (t, replicas) =>
    t.patch(kind, 'web', { spec: { replicas } }, { subresource: 'scale', manager: 'autoscaler' });

  story('stay as the autoscaler chose when git names none', async (t) => {
    await t.given([workload(kind), autoscaler(kind)]);
    await scale(t, 3);
    await t.converges([workload(kind, { container: { image: 'web:2' } }), autoscaler(kind)]);
    const live = await t.get(kind, 'web');
    expect([live.spec.replicas, podOf(live).containers[0].image]).toEqual([3, 'web:2']);
  });

  story('do not drop when one commit swaps a count for an autoscaler, or at the next change', async (t) => {
    await t.given([workload(kind, { replicas: 3 })]);
    await t.converges([workload(kind), autoscaler(kind)]);
    expect((await t.get(kind, 'web')).spec.replicas).toBe(3);
    await t.converges([workload(kind, { container: { image: 'web:2' } }), autoscaler(kind)]);
    expect((await t.get(kind, 'web')).spec.replicas).toBe(3);
  });
});

story('replicas that kubectl set do not drop when an autoscaled Deployment is adopted', async (t) => {
  await t.kubectlApply(workload('Deployment', { replicas: 4 }));
  await t.converges([workload('Deployment'), autoscaler('Deployment')]);
  expect((await t.get('Deployment', 'web')).spec.replicas).toBe(4);
});

story('the collected rules of an aggregated ClusterRole are never wiped', async (t) => {
  const aggregationRule = { clusterRoleSelectors: [{ matchLabels: { part: t.ns } }] };
  const roles = [{ ...role(t.ns, [], 'ClusterRole'), aggregationRule }];
  await t.given(labelled(roles, 'a'));
  await t.apply(role(t.ns, READ_PODS, 'ClusterRole'), 'clusterrole-aggregation-controller');
  expect((await t.preview()).actions).toEqual([]);
  await t.converges(labelled(roles, 'b'));
  expect((await t.get('ClusterRole', t.ns)).rules).toEqual(READ_PODS);
});

describe('a placeholder caBundle does not overwrite the injected one', () => {
  // No such Service exists, so the server dials nothing.
  const backend = (t, caBundle) => ({ caBundle, service: { namespace: t.ns, name: 'absent' } });
  const webhooks = (kind) => (t, caBundle) => {
    const rules = [{ apiGroups: [t.group], apiVersions: ['v1'], operations: ['CREATE'], resources: ['widgets'] }];
    const hook = {
      name: `check.${t.group}`,
      admissionReviewVersions: ['v1'],
      sideEffects: 'None',
      rules,
      clientConfig: backend(t, caBundle),
    };
    return object('admissionregistration.k8s.io/v1', kind, t.ns, { webhooks: [hook] });
  };
  const conversion = (t, caBundle) =>
    widgets(
      t.group,
      { v1: { ...SIZE, ...COLOUR } },
      {
        conversion: {
          strategy: 'Webhook',
          webhook: { conversionReviewVersions: ['v1'], clientConfig: backend(t, caBundle) },
        },
      },
    );
  const apiService = (t, caBundle) =>
    object('apiregistration.k8s.io/v1', 'APIService', `v1.${t.group}`, {
      spec: { group: t.group, version: 'v1', groupPriorityMinimum: 100, versionPriority: 100, ...backend(t, caBundle) },
    });

  for (const [name, build, placeholder, path] of [
    [
      'in a validating webhook',
      webhooks('ValidatingWebhookConfiguration'),
      'Cg==',
      '/webhooks/0/clientConfig/caBundle',
    ],
    ['in a mutating webhook', webhooks('MutatingWebhookConfiguration'), '', '/webhooks/0/clientConfig/caBundle'],
    ['in a CRD', conversion, 'Cg==', '/spec/conversion/webhook/clientConfig/caBundle'],
    ['in an APIService', apiService, 'Cg==', '/spec/caBundle'],
  ]) {
    story(name, async (t) => {
      const base = build(t, placeholder);
      const value = readFileSync(t.cluster.info.caFile, 'base64');
      await t.converges(labelled([base], 'a'));
      await t.patch(base.kind, base.metadata.name, [{ op: 'add', path, value }], { manager: 'ca-injector' });
      expect((await t.preview()).actions).toEqual([]);
      await t.converges(labelled([base], 'b'));
      expect(JSON.stringify(await t.get(base.kind, base.metadata.name))).toContain(value);
    });
  }

  story('and an aggregated API that is down stops neither applying nor pruning', async (t) => {
    await t.apply(apiService(t));
    await eventually(
      async () => (await t.get('APIService', `v1.${t.group}`)).status.conditions?.[0].status === 'False',
    );
    await t.given([configMap('keep'), configMap('retired')]);
    const { actions } = await t.converges([configMap('keep', { key: 'two' })]);
    expect(actions).toEqual(['delete ConfigMap retired', 'update ConfigMap keep']);
  });
});

story("a pull secret that the platform appended survives, while git's own come and go", async (t) => {
  const account = (...names) => [
    object('v1', 'ServiceAccount', 'builder', { imagePullSecrets: names.map((name) => ({ name })) }),
  ];
  const live = async () => (await t.get('ServiceAccount', 'builder')).imagePullSecrets.map(({ name }) => name).sort();
  await t.given(account('from-git'));
  const append = [{ op: 'add', path: '/imagePullSecrets/-', value: { name: 'platform' } }];
  await t.patch('ServiceAccount', 'builder', append, { manager: 'pull-secret-controller' });
  await t.converges(labelled(account('from-git'), 'b'));
  expect(await live()).toEqual(['from-git', 'platform']);
  await t.converges(labelled(account('from-git'), 'c'));
  expect(await live()).toEqual(['from-git', 'platform']);
  await t.converges(account('renamed'));
  expect(await live()).toEqual(['platform', 'renamed']);
});

story('what the server defaults, allocates or binds is left alone at the next change', async (t) => {
  const objects = [
    service('web', { type: 'NodePort' }),
    binding('readers', 'reader'),
    workload('Job'),
    claim('data'),
    workload('Pod'),
  ];
  await t.given(labelled(objects, 'a'));
  await t.patch('PersistentVolumeClaim', 'data', { spec: { volumeName: 'vol-1' } }, { manager: 'binder' });
  const { spec } = await t.get('Service', 'web');
  await t.converges(labelled(objects, 'b'));
  expect((await t.get('Service', 'web')).spec).toEqual(spec);
  expect((await t.get('PersistentVolumeClaim', 'data')).spec.volumeName).toBe('vol-1');
});

story('and when objects that kubectl made are adopted', async (t) => {
  const volumeClaimTemplates = [{ metadata: { name: 'data' }, spec: claim('data').spec }];
  const objects = [
    service('web', { type: 'NodePort' }),
    workload('Job'),
    claim('data'),
    workload('Pod'),
    workload('StatefulSet', { volumeClaimTemplates }),
  ];
  await t.kubectlApply(...objects);
  await t.patch('PersistentVolumeClaim', 'data', { spec: { volumeName: 'vol-1' } }, { manager: 'binder' });
  const specs = () => Promise.all(objects.map(async ({ kind, metadata }) => (await t.get(kind, metadata.name)).spec));
  const before = await specs();
  await t.converges(objects);
  await t.converges(labelled(objects, 'b'));
  expect(await specs()).toEqual(before);
});

story('empty placeholders for what the server fills in do not unset it', async (t) => {
  const objects = [
    service('web', { clusterIP: '', type: 'NodePort', ports: [{ port: 80, nodePort: 0 }] }),
    claim('data', '1Gi', { volumeName: '' }),
  ];
  await t.converges(labelled(objects, 'a'));
  await t.patch('PersistentVolumeClaim', 'data', { spec: { volumeName: 'vol-1' } }, { manager: 'binder' });
  const { spec } = await t.get('Service', 'web');
  await t.converges(labelled(objects, 'b'));
  expect((await t.get('Service', 'web')).spec).toEqual(spec);
  expect((await t.get('PersistentVolumeClaim', 'data')).spec.volumeName).toBe('vol-1');
});

story('objects that a controller made by copying our marks are not ours to prune', async (t) => {
  const kept = [configMap('source'), service('web'), workload('Deployment')];
  await t.given([...kept, configMap('retired')]);
  const copy = async (kind, name, made) => {
    const { labels, annotations } = (await t.get(kind, name)).metadata;
    await t.apply(withMetadata(made, { labels, annotations }));
  };
  await copy('ConfigMap', 'source', configMap('mirror'));
  await copy('Service', 'web', object('v1', 'Endpoints', 'web'));
  await copy('Deployment', 'web', workload('ReplicaSet'));
  expect((await t.converges(kept)).actions).toEqual(['delete ConfigMap retired']);
});

story("a pruned object that waits on someone's finalizer neither hangs the sync nor is planned again", async (t) => {
  await t.given([configMap('keep'), configMap('held')]);
  await t.patch('ConfigMap', 'held', { metadata: { finalizers: ['example.com/hold'] } }, { manager: 'some-operator' });
  await t.converges([configMap('keep')]);
  expect((await t.get('ConfigMap', 'held')).metadata).toMatchObject({
    finalizers: ['example.com/hold'],
    deletionGracePeriodSeconds: 0,
  });

  // While it is on its way out, bringing it back cannot succeed.
  t.commit([configMap('keep'), configMap('held')]);
  expect((await t.sync()).apps[0].state).not.toBe('synced');
  await t.patch('ConfigMap', 'held', { metadata: { finalizers: null } });
  expect((await t.converges()).actions).toEqual(['create ConfigMap held']);
});

story('a Service keeps its nodePort when its port number changes or git stops naming it', async (t) => {
  const web = (port, nodePort) => [service('web', { type: 'NodePort', ports: [{ name: 'http', port, nodePort }] })];
  await t.given(web(80, 30_075));
  await t.converges(web(80));
  await t.converges(web(8080));
  expect((await t.get('Service', 'web')).spec.ports).toMatchObject([{ port: 8080, nodePort: 30_075 }]);
});

story('a Service can gain a nodePort, with the same preview as apply', async (t) => {
  await t.given([service('web')]);
  await t.converges([service('web', { type: 'NodePort' })]);
  expect((await t.get('Service', 'web')).spec.ports[0].nodePort).toBeGreaterThan(0);
});

story('a real caBundle in git wins over the live one', async (t) => {
  const hook = (caBundle) => [
    object('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', t.ns, {
      webhooks: [
        {
          name: `check.${t.group}`,
          admissionReviewVersions: ['v1'],
          sideEffects: 'None',
          clientConfig: { caBundle, service: { namespace: t.ns, name: 'absent' } },
        },
      ],
    }),
  ];
  const [a, b] = [t.cluster.info.caFile, t.cluster.info.client.cert].map((file) => readFileSync(file, 'base64'));
  await t.given(hook(a));
  await t.converges(hook(b));
  expect((await t.get('ValidatingWebhookConfiguration', t.ns)).webhooks[0].clientConfig.caBundle).toBe(b);
});

story('a custom resource that an autoscaler scales keeps its replicas when git drops them', async (t) => {
  await t.apply(crd(t.group));
  await t.given([widget(t.group, 'web', { replicas: 3, size: 1 })]);
  const scaler = autoscaler('Widget');
  scaler.spec.scaleTargetRef.apiVersion = `${t.group}/v1`;
  await t.converges([widget(t.group, 'web', { size: 1 }), scaler]);
  expect((await t.get(`Widget.${t.group}`, 'web')).spec.replicas).toBe(3);
});
