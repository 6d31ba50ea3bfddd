import { expect } from 'vitest';
import { configMap, deployment, namespace, rule } from '../../support/index.js';
import { claim, object, withMetadata, workload } from './objects.js';
import { story } from './story.js';

const warnings = ({ apps }) =>
  apps
    .flatMap((app) => app.warnings)
    .filter(({ code }) => code.startsWith('pods-'))
    .map(({ message }) => message);
const podRequests = ({ events }) => events.filter(({ objectRef }) => objectRef?.resource === 'pods');
const asking = (cpu, spec = {}, name = 'web') =>
  deployment(name, { ...spec, container: { resources: { requests: { cpu } } } });

async function quota(t, hard, used) {
  await t.apply(object('v1', 'ResourceQuota', 'cap', { spec: { hard } }));
  await t.cluster.setStatus('ResourceQuota', 'cap', t.ns, { hard, used });
}

async function warningsFor(t, objects) {
  t.commit(objects);
  return warnings(await t.preview());
}

story(
  'Pods that the server would refuse are a warning for every kind of workload, and a key makes it an error',
  async (t) => {
    const kinds = ['CronJob', 'DaemonSet', 'Deployment', 'Job', 'ReplicaSet', 'StatefulSet'];
    t.commit(kinds.map((kind) => workload(kind, { pod: { priorityClassName: t.ns } })));
    const preview = await t.preview();
    expect(preview.ok).toBe(true);
    expect(warnings(preview).sort()).toEqual(
      kinds.map(
        (kind) => `${kind} ${t.ns}/web: its Pods would be refused: no PriorityClass with name ${t.ns} was found`,
      ),
    );
    t.site.configure({ apps: { shop: { refused_pods: 'error' } } });
    await t.rejects(undefined, /app.yaml:\d+: Deployment .* its Pods would be refused/);
  },
);

story('what the same commit brings is no reason to warn, and hides no other fault', async (t) => {
  await t.cluster.apply(namespace(t.ns, { labels: { 'pod-security.kubernetes.io/enforce': 'baseline' } }));
  await t.apply(object('v1', 'LimitRange', 'limits', { spec: { limits: [{ type: 'Container', max: { cpu: '1' } }] } }));
  const priority = object('scheduling.k8s.io/v1', 'PriorityClass', t.ns, { value: 10 });
  const named = (name, base) => withMetadata(base, { name });
  const mounting = { container: { volumeMounts: [{ name: 'data', mountPath: '/data' }] } };
  const fresh = `${t.ns}-b`;
  t.commit([
    priority,
    named(
      'fine',
      workload('StatefulSet', { ...mounting, pod: { priorityClassName: t.ns }, volumeClaimTemplates: [claim('data')] }),
    ),
    named('host', workload('Deployment', { pod: { priorityClassName: t.ns, hostPID: true } })),
    named('large', workload('Deployment', { container: { resources: { limits: { cpu: '2' } } } })),
    namespace(fresh),
    withMetadata(workload('Deployment'), { name: 'abroad', namespace: fresh }),
  ]);
  const preview = await t.preview();
  expect(warnings(preview)).toEqual([
    expect.stringMatching(/host: .*violates PodSecurity/),
    expect.stringMatching(/large: .*maximum cpu usage/),
  ]);
  expect(preview.changes.find(({ name }) => name === 'abroad').notes).toEqual([
    expect.stringContaining('were not judged'),
  ]);
});

story('replicas and surge count against the quota', async (t) => {
  await quota(t, { 'requests.cpu': '1' }, { 'requests.cpu': '0' });
  expect(await warningsFor(t, [asking('250m', { replicas: 4 })])).toEqual([]);
  expect(await warningsFor(t, [asking('250m', { replicas: 3 }, 'a'), asking('250m', { replicas: 2 }, 'b')])).toEqual([
    expect.stringMatching(
      /\/b: not all of its Pods would fit: requests.cpu would come to 1.25, and ResourceQuota cap allows 1$/,
    ),
  ]);

  await t.given([asking('500m', { replicas: 2 })]);
  await quota(t, { 'requests.cpu': '1' }, { 'requests.cpu': '1' });
  const next = (spec) => [asking('500m', { replicas: 2, image: 'web:2', ...spec })];
  expect(await warningsFor(t, next({}))).toEqual([expect.stringContaining('would stall')]);
  const rollingUpdate = { maxUnavailable: 1 };
  expect(await warningsFor(t, next({ strategy: { rollingUpdate } }))).toEqual([
    expect.stringContaining('would be slowed'),
  ]);
  expect(await warningsFor(t, next({ strategy: { type: 'Recreate' } }))).toEqual([]);
  expect(await warningsFor(t, [asking('500m', { replicas: 3 })])).toEqual([expect.stringContaining('1.5')]);
  expect(await warningsFor(t, [asking('500m', { replicas: 1 }), asking('500m', {}, 'other')])).toEqual([]);
  const raised = object('v1', 'ResourceQuota', 'cap', { spec: { hard: { 'requests.cpu': '2' } } });
  expect(await warningsFor(t, [raised, ...next({})])).toEqual([]);
});

story('no Pod is tried for a template that has not changed, and a missing right is told once', async (t) => {
  await t.given([deployment('a'), deployment('b')]);
  t.commit([deployment('a', { replicas: 2 }), deployment('b'), configMap('other')]);
  expect(podRequests(await t.preview({ deep: true }))).toEqual([]);

  const allButPods = [rule(['*'], ['configmaps', 'secrets', 'namespaces', 'deployments'])];
  t.site.loginAs(await t.cluster.user({ cluster: allButPods }));
  t.site.configure({ apps: { shop: { refused_pods: 'error' }, blog: { path: 'app/blog', namespace: t.ns } } });
  t.commit([deployment('a', { image: 'web:2' }), deployment('b', { image: 'web:2' })]);
  t.site.configure({ apps: { blog: { path: 'blog' } } });
  t.site.commit({ 'blog/app.yaml': deployment('c') });
  const preview = await t.preview();
  expect([preview.errors, warnings(preview)]).toEqual([[], [expect.stringContaining('may not create Pods')]]);
});
