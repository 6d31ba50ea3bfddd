import { describe, expect } from 'vitest';
import { configMap, crd, deployment, eventually, namespace, secret, widget } from '../../support/index.js';
import { policy, webhook } from './admission.js';
import { object, withMetadata } from './objects.js';
import { story } from './story.js';

const inWave = (wave, base) => withMetadata(base, { annotations: { 'trueup.dev/wave': `${wave}` } });
const unjudged = ({ changes }) => changes.filter(({ verified }) => verified === 'none').map(({ name }) => name);
const codes = ({ apps }) => apps.flatMap(({ warnings }) => warnings.map(({ code }) => code));

describe('a refusal that an earlier change may cure is judged in its turn', () => {
  story('when a webhook wants a sibling, or will not let go of what is in use', async (t) => {
    await t.apply(crd(t.group));
    const kind = `Widget.${t.group}`;
    await webhook(t, ['widgets'], ['CREATE', 'UPDATE', 'DELETE'], async ({ operation, object, name }) => {
      if (operation === 'DELETE') {
        const inUse = (await t.cluster.list(kind, t.ns)).some(({ spec }) => spec.parent === name);
        return inUse && { code: 403, message: 'it is in use' };
      }
      const { login, parent } = object.spec;
      const lacks = (login && !(await t.get('Secret', login))) || (parent && !(await t.get(kind, parent)));
      return lacks && { code: 403, message: 'there is no such thing' };
    });
    const login = inWave(-1, secret('admin', { word: 'canary' }));
    const root = widget(t.group, 'root', { login: 'admin' });
    await t.rejects([configMap('unrelated'), root], 'no such thing');
    await t.rejects([inWave(1, login), root], 'no such thing');

    // A chain within one wave, against the order of the names.
    const first = await t.converges([login, root, widget(t.group, 'leaf', { parent: 'root' })]);
    expect([unjudged(first).sort(), codes(first)]).toEqual([
      ['leaf', 'root'],
      ['unjudged', 'unjudged'],
    ]);

    await t.rejects([login, configMap('unrelated'), widget(t.group, 'leaf', { parent: 'root' })], 'it is in use');
    const second = await t.converges([login, widget(t.group, 'leaf', {})]);
    expect([unjudged(second), await t.get(kind, 'root')]).toEqual([['root'], undefined]);
  });

  story("when it raises a policy's parameter, and not when another of its kind changes", async (t) => {
    const app = (most, replicas, other = '1') => [
      object('v1', 'ServiceAccount', 'limits', {}, { labels: { most } }),
      inWave(-1, object('v1', 'ServiceAccount', 'other', {}, { labels: { other } })),
      deployment('web', { replicas }),
    ];
    await t.given(app('2', 2));
    await policy(
      t,
      ['deployments'],
      { expression: 'object.spec.replicas <= int(params.metadata.labels.most)', message: 'too many' },
      {
        spec: { paramKind: { apiVersion: 'v1', kind: 'ServiceAccount' } },
        binding: { paramRef: { name: 'limits', namespace: t.ns, parameterNotFoundAction: 'Allow' } },
      },
    );
    await t.rejects(app('2', 5, '2'), 'too many');
    const { changes } = await t.converges(app('5', 5));
    expect(changes.at(-1)).toMatchObject({
      verified: 'none',
      diff: expect.stringMatching(/-\s+replicas: 2\n\+\s+replicas: 5/),
    });
    expect((await t.get('Deployment', 'web')).spec.replicas).toBe(5);
  });

  story('when it exempts the namespace from a policy', async (t) => {
    await t.given([namespace(t.ns)]);
    const matchResources = { namespaceSelector: { matchExpressions: [{ key: 'exempt', operator: 'DoesNotExist' }] } };
    await policy(t, ['deployments'], { expression: 'false' }, { binding: { matchResources } });
    const preview = await t.converges([namespace(t.ns, { labels: { exempt: 'yes' } }), deployment('agent')]);
    expect(unjudged(preview)).toEqual(['agent']);
  });
});

describe('a kind that a controller makes', () => {
  const rule = (t, kind, name) => object(`${t.group}/v1`, kind, name, { spec: {} });

  story('is waited for, whatever its scope and plural', async (t) => {
    await t.apply(crd(t.group));
    const rules = [rule(t, 'Policy', 'local'), rule(t, 'Constraint', t.ns)];
    await t.rejects([inWave(-1, configMap('inert')), ...rules], 'has no kind Policy');
    await t.rejects([inWave(-1, widget(t.group, 'template')), rule(t, 'Widgit', 'a')], 'did you mean "Widget"');

    t.commit([inWave(-1, widget(t.group, 'template')), ...rules]);
    const preview = await t.preview();
    expect([preview.errors, unjudged(preview).sort()]).toEqual([[], ['local', t.ns]]);
    const sync = t.sync();
    await eventually(() => t.get(`Widget.${t.group}`, 'template'));
    const policies = withMetadata(crd(t.group, 'Policy'), { name: `policies.${t.group}` });
    await t.apply({ ...policies, spec: { ...policies.spec, names: { kind: 'Policy', plural: 'policies' } } });
    await t.apply(crd(t.group, 'Constraint', { scope: 'Cluster' }));
    expect((await sync).errors).toEqual([]);
    expect((await t.preview({ deep: true })).actions).toEqual([]);

    const { actions } = await t.converges([inWave(-1, widget(t.group, 'template'))]);
    expect(actions).toEqual([`delete Constraint ${t.ns}`, 'delete Policy local']);
  });

  story(
    'fails the sync if it never comes',
    async (t) => {
      await t.apply(crd(t.group));
      const annotations = { 'argocd.argoproj.io/sync-options': 'SkipDryRunOnMissingResource=true' };
      t.commit([widget(t.group, 'template'), withMetadata(rule(t, 'Policy', 'local'), { annotations })]);
      const { errors } = await t.sync();
      expect(errors).toMatchObject([{ code: 'unknown-kind', message: expect.stringContaining('still has no kind') }]);
    },
    { app: { timeout: '1s' } },
  );
});
