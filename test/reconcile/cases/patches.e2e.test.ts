import { expect } from 'vitest';
import { configMap, defer, deployment } from '../../support/index.js';
import { object, withMetadata } from './objects.js';
import { story } from './story.js';

const ARGO = { 'argocd.argoproj.io/sync-options': 'ServerSideApply=true,Validate=false' };

story('git that labels a Node neither uncordons it, deletes it, nor brings it back', async (t) => {
  const node = (labels) => object('v1', 'Node', t.ns, {}, { labels });
  const register = () =>
    t.cluster.apply({ ...node({ os: 'linux' }), spec: { providerID: 'metal://7' } }, { manager: 'kubelet' });
  defer(() => t.cluster.delete('Node', t.ns));
  await register();
  await t.converges([node({ disk: 'fast' }), configMap('other')]);
  await t.cluster.kubectl(['cordon', t.ns]);
  await t.converges([node({ disk: 'slow' }), configMap('other')]);
  expect((await t.converges([configMap('other')])).actions).toEqual([`update Node ${t.ns}`]);
  const { metadata, spec } = await t.cluster.get('Node', t.ns);
  expect([metadata.labels, metadata.annotations, spec.unschedulable]).toEqual([{ os: 'linux' }, undefined, true]);

  await t.given([node({ disk: 'fast' })]);
  await t.cluster.delete('Node', t.ns);
  await t.rejects(undefined, 'git only patches it');
});

story("a patch leaves what the object's maker set, and the object stays when the patch leaves git", async (t) => {
  await t.kubectlApply(
    deployment('resolver'),
    configMap('by-argo', { theirs: '1' }),
    configMap('by-mark', { theirs: '1' }),
    deployment('whole', { paused: true }),
  );
  const app = (replicas) => [
    object('apps/v1', 'Deployment', 'resolver', { spec: { replicas } }, { labels: { tuned: 'yes' } }),
    configMap('by-argo', { ours: '1' }, { annotations: ARGO }),
    configMap('by-mark', { ours: '1' }, { annotations: { 'trueup.dev/patch': 'true' } }),
    deployment('whole'),
    configMap('made-here', {}, { annotations: ARGO }),
  ];
  const { changes } = await t.converges(app(3));
  const patched = changes.filter(({ notes }) => /only patches/.test(notes));
  expect(patched.map(({ name }) => name).sort()).toEqual(['by-argo', 'by-mark', 'resolver']);
  expect((await t.get('Deployment', 'whole')).spec.paused).toBeUndefined();

  await t.patch('Deployment', 'resolver', { spec: { replicas: 9, paused: true } }, { manager: 'kubectl-edit' });
  await t.converges(app(4));
  const { actions } = await t.converges([configMap('other')]);
  expect(actions.filter((action) => action.startsWith('delete'))).toEqual([
    'delete ConfigMap made-here',
    'delete Deployment whole',
  ]);
  const resolver = await t.get('Deployment', 'resolver');
  expect(resolver.spec).toMatchObject({ replicas: 4, paused: true, selector: deployment('resolver').spec.selector });
  expect(resolver.metadata.labels).toBeUndefined();
  for (const name of ['by-argo', 'by-mark'])
    expect((await t.get('ConfigMap', name)).data).toEqual({ theirs: '1', ours: '1' });
});

story(
  'an object that trueup made does not become a patch by losing a required field, and a patch is never replaced',
  async (t) => {
    const bare = (spec) => object('apps/v1', 'Deployment', 'web', { spec });
    await t.given([deployment('web')]);
    await t.rejects([bare({ replicas: 2 })], 'Required value');

    await t.apply(deployment('theirs'), 'installer');
    const annotations = { 'trueup.dev/recreate': 'true' };
    const selector = { matchLabels: { app: 'other' } };
    const patch = withMetadata(bare({ selector, template: { metadata: { labels: selector.matchLabels } } }), {
      name: 'theirs',
      annotations,
    });
    await t.rejects([deployment('web'), patch], 'never replaces it');
  },
);
