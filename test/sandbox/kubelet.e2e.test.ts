import { expect, test } from 'vitest';
import { clusterWithControllers, configMap, deployment, eventuallyPasses, job } from '../support/index.js';

test('beside the real controllers, a pod does what the words in its image say', async () => {
  const cluster = clusterWithControllers();
  const namespace = await cluster.createNamespace();
  const nowhere = deployment('nowhere');
  nowhere.spec.template.spec.nodeSelector = { gpu: 'yes' };
  const objects = [
    deployment('failover', { image: 'failover:slow1' }),
    deployment('crash', { image: 'web:crash' }),
    deployment('nopull', { image: 'web:nopull' }),
    deployment('needy', { container: { envFrom: [{ configMapRef: { name: 'settings' } }] } }),
    { ...deployment('agent'), kind: 'DaemonSet' },
    nowhere,
    job('done'),
    job('fail', { image: 'task:fail', backoffLimit: 0 }),
    job('hang', { image: 'task:hang' }),
  ];
  await Promise.all(objects.map((object) => cluster.apply(object, { namespace })));
  const stateOf = ({ phase, conditions: [first], containerStatuses }) =>
    containerStatuses?.[0].state.waiting?.reason ?? first.reason ?? (first.status === 'True' ? 'Ready' : phase);
  const states = async () =>
    Object.fromEntries(
      (await cluster.list('Pod', namespace)).map(({ metadata, status }) => [
        metadata.name.split('-')[0],
        stateOf(status),
      ]),
    );

  await eventuallyPasses(async () =>
    expect(await states()).toEqual({
      failover: 'Ready',
      crash: 'CrashLoopBackOff',
      nopull: 'ImagePullBackOff',
      needy: 'CreateContainerConfigError',
      agent: 'Ready',
      nowhere: 'Unschedulable',
      done: 'Succeeded',
      fail: 'Failed',
      hang: 'Ready',
    }),
  );

  await cluster.apply(configMap('settings'), { namespace });
  await cluster.setPods(namespace, 'job-name=hang', 'Succeeded');
  await eventuallyPasses(async () => {
    expect((await cluster.get('Deployment', 'needy', namespace)).status.availableReplicas).toBe(1);
    expect((await cluster.get('Job', 'hang', namespace)).status.completionTime).toBeDefined();
  });
});
