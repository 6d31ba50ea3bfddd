import { expect } from 'vitest';
import { configMap, deployment, service } from '../../support/index.js';
import { webhook } from './admission.js';
import { claim, withMetadata, workload } from './objects.js';
import { story } from './story.js';

const recreated = (base) => withMetadata(base, { annotations: { 'trueup.dev/recreate': 'true' } });

story(
  "admission's own word for an immutable field counts, at any status, unless a new object breaks the rule too",
  async (t) => {
    const image = (workload) => workload?.spec.template.spec.containers[0].image;
    await webhook(t, ['deployments'], ['CREATE', 'UPDATE'], ({ object, oldObject, name }) => {
      if (image(object) === 'web:latest') return { code: 403, message: 'tags must be immutable' };
      return oldObject && image(oldObject) !== image(object) && { code: +name.slice(1), message: 'image is immutable' };
    });
    const app = (image) => ['s400', 's403'].map((name) => deployment(name, { image }));
    await t.given(app('web:1'));
    await t.rejects(app('web:2'), /image is immutable.*trueup.dev\/recreate/);
    await t.rejects(app('web:latest'), /tags must be immutable$/);
    await t.rejects(app('web:latest').map(recreated), /tags must be immutable$/);
    const { actions } = await t.converges(app('web:2').map(recreated));
    expect(actions).toEqual(['replace Deployment s400', 'replace Deployment s403']);
  },
);

story(
  'an immutable field that a webhook set at creation stays, and a change to it in git is still refused',
  async (t) => {
    await webhook(
      t,
      ['persistentvolumeclaims', 'jobs'],
      ['CREATE'],
      ({ object: { kind, spec } }) =>
        kind === 'Job'
          ? [
              { op: 'replace', path: '/spec/template/spec/containers/0/image', value: 'mirror/web:1' },
              { op: 'add', path: '/spec/template/spec/containers/0', value: { name: 'proxy', image: 'proxy:1' } },
            ]
          : [{ op: 'replace', path: '/spec/storageClassName', value: `site-${spec.storageClassName}` }],
      'Mutating',
    );
    const app = (storageClassName, labels?) =>
      [claim('data', '1Gi', { storageClassName }), recreated(workload('Job'))].map((base) =>
        withMetadata(base, { labels }),
      );
    await t.converges(app('fast'));
    await t.patch('PersistentVolumeClaim', 'data', { spec: { volumeName: 'pv-1' } }, { manager: 'binder' });
    expect((await t.converges([...app('fast'), configMap('other')])).actions).toEqual(['create ConfigMap other']);
    const { actions } = await t.converges([...app('fast', { team: 'a' }), configMap('other')]);
    expect(actions).toEqual(['update Job web', 'update PersistentVolumeClaim data']);
    expect((await t.get('PersistentVolumeClaim', 'data')).spec.storageClassName).toBe('site-fast');
    await t.rejects(app('slow', { team: 'a' }), 'immutable');
  },
);

story('a Service that leaves clusterIP: None is refused or replaced, and never left headless', async (t) => {
  await t.given([service('web', { clusterIP: 'None' })]);
  await t.rejects([service('web')], /spec.clusterIP is immutable.*"None"/);
  await t.rejects([service('web', { type: 'LoadBalancer' })], 'trueup.dev/recreate');
  const ignored = withMetadata(service('web'), { annotations: { 'trueup.dev/ignore': '/spec/clusterIP' } });
  expect((await t.converges([ignored])).actions).toEqual(['update Service web']);
  expect((await t.converges([recreated(service('web'))])).actions).toEqual(['replace Service web']);
  expect((await t.get('Service', 'web')).spec.clusterIP).toMatch(/^\d/);
});
