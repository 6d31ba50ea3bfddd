import { describe, expect } from 'vitest';
import { configMap, crd, namespace, rule, secret, service, widget, writes } from '../../support/index.js';
import { binding, object, role, withMetadata, workload } from './objects.js';
import { story } from './story.js';

const VERBS = ['get', 'list', 'watch', 'create', 'update', 'patch', 'delete'];

describe('a user who is not a superuser', () => {
  const login = async (t) => t.site.loginAs(await t.cluster.user({ cluster: [rule(VERBS, ['*'])] }));

  story('can bind a Role of the same commit, in a new namespace too', async (t) => {
    await login(t);
    const fresh = `${t.ns}-b`;
    const pair = [role('reader'), binding('readers', 'reader')];
    await t.converges([...pair, namespace(fresh), ...pair.map((base) => withMetadata(base, { namespace: fresh }))]);
    expect(await t.cluster.get('RoleBinding', 'readers', fresh)).toBeDefined();
  });

  story('cannot bind a Role that nothing makes, or grant what it lacks', async (t) => {
    await login(t);
    await t.rejects([configMap('first'), binding('readers', 'absent')], 'absent');
    await t.rejects([configMap('first'), role('mighty', [rule(['impersonate'], ['users'])])], 'not currently held');
  });

  story('can use a PriorityClass and a CRD of the same commit', async (t) => {
    await login(t);
    const priority = object('scheduling.k8s.io/v1', 'PriorityClass', t.ns, { value: 10 });
    const { changes } = await t.converges([
      workload('Pod', { pod: { priorityClassName: t.ns } }),
      priority,
      crd(t.group),
      widget(t.group, 'w'),
    ]);
    expect(changes.find(({ kind }) => kind === 'Pod').verified).toBe('none');
    expect((await t.get('Pod', 'web')).spec.priority).toBe(10);
  });

  story('learns in the preview that it may not make objects of a new kind', async (t) => {
    t.site.loginAs(await t.cluster.user({ cluster: [rule(VERBS, ['*'], ['', 'apiextensions.k8s.io'])] }));
    await t.rejects([crd(t.group), widget(t.group, 'w')], /forbidden|may not/i);
  });
});

describe('a user confined to one namespace', () => {
  async function confine(t, rules = [rule(VERBS, ['*'])]) {
    t.site.loginAs(await t.cluster.user({ namespaces: { [t.ns]: rules } }));
    t.site.configure({ clusters: { lab: { state_namespace: t.ns } } });
  }

  story('can create, update, repair and prune, and a quiet sync writes nothing', async (t) => {
    await t.apply(crd(t.group));
    await confine(t);
    const steady = [
      workload('Deployment'),
      service('web', { type: 'NodePort', ports: [{ port: 80, nodePort: 30_073 }] }),
      widget(t.group, 'w'),
    ];
    const { changes } = await t.converges([...steady, secret('login', { a: '1' }), configMap('old')]);
    expect(new Set(changes.map(({ verified }) => verified))).toEqual(new Set(['server']));
    await t.patch('Deployment', 'web', { spec: { paused: true } });
    const { actions } = await t.converges([...steady, secret('login', { a: '2' })]);
    expect(actions).toEqual(['delete ConfigMap old', 'update Deployment web', 'update Secret login']);
    expect(writes((await t.sync()).events)).toEqual([]);
  });

  story('is told in the preview what is out of its reach', async (t) => {
    await confine(t);
    await t.rejects([configMap('first'), configMap('abroad', {}, { namespace: 'default' })], 'forbidden');
    await t.rejects([configMap('first'), role(t.ns, [], 'ClusterRole')], 'forbidden');
  });

  story('is told in the preview that it may not prune', async (t) => {
    await confine(t, [
      rule(
        VERBS.filter((verb) => verb !== 'delete'),
        ['*'],
      ),
    ]);
    await t.given([configMap('keep'), configMap('old')]);
    t.commit([configMap('keep')]);
    expect((await t.preview()).errors).toMatchObject([{ message: expect.stringContaining('cannot delete') }]);
  });

  story('is told in the preview to move the state namespace', async (t) => {
    t.site.loginAs(await t.cluster.user({ namespaces: { [t.ns]: [rule(VERBS, ['*'])] } }));
    await t.rejects([configMap('first')], 'state_namespace');
  });
});
