import { expect } from 'vitest';
import { finishJob } from '../../reconcile/cases/controller.js';
import { story } from '../../reconcile/cases/story.js';
import { configMap, job } from '../../support/index.js';

const on = (events) => ({ annotations: { 'helm.sh/hook': events } });
const names = async (t, kind, ns = t.ns) => (await t.cluster.list(kind, ns)).map(({ metadata }) => metadata.name);
const IMPATIENT = { app: { timeout: '1s' } };

story(
  "Helm's hooks of one weight run one at a time, and two of one event cannot share a name",
  async (t) => {
    const twin = (image) => job('twin', { image }, on('pre-install,post-upgrade'));
    await t.rejects([configMap('app'), twin('a'), twin('b')], 'also defined, differently');
    t.commit([configMap('app'), job('b-migrate', {}, on('pre-install')), job('a-backup', {}, on('pre-install'))]);
    expect((await t.sync()).errors).toMatchObject([{ code: 'not-ready' }]);
    expect(await names(t, 'Job')).toEqual(['a-backup']);
  },
  IMPATIENT,
);

story(
  'a slow pre-delete hook keeps the app installed, and the next uninstall waits for the same run',
  async (t) => {
    const hooks = (image) => [
      job('backup', { image }, on('pre-delete')),
      configMap('app', { n: '2' }, on('post-delete')),
    ];
    await t.given([configMap('app'), configMap('more'), ...hooks('backup:1')]);
    await t.given([configMap('app'), configMap('more'), ...hooks('backup:2')]);
    expect(await names(t, 'Secret', t.site.stateNamespace)).toHaveLength(1);
    t.site.configure({ apps: { shop: undefined } });
    const { apps } = await t.site.report(['uninstall', 'shop'], { status: 1 });
    expect(apps[0].errors).toMatchObject([{ message: expect.stringMatching(/backup.*did not finish/) }]);
    expect(await names(t, 'ConfigMap')).toEqual(['app', 'more']);

    const { metadata, spec } = await t.get('Job', 'backup');
    expect(spec.template.spec.containers[0].image).toBe('backup:2');
    await finishJob(t.cluster, t.ns, 'backup', true);
    await t.site.report(['uninstall', 'shop']);
    expect((await t.get('Job', 'backup')).metadata.uid).toBe(metadata.uid);
    expect(await t.cluster.list('ConfigMap', t.ns)).toMatchObject([{ data: { n: '2' } }]);
    for (const kind of ['ConfigMap', 'Secret']) expect(await names(t, kind, t.site.stateNamespace)).toEqual([]);
  },
  IMPATIENT,
);

story('an uninstall whose delete hooks were lost deletes nothing, until it is told to skip them', async (t) => {
  await t.given([configMap('app'), job('backup', {}, on('pre-delete'))]);
  const [stored] = await names(t, 'Secret', t.site.stateNamespace);
  await t.cluster.delete('Secret', stored, t.site.stateNamespace);
  t.site.configure({ apps: { shop: undefined } });
  expect((await t.site.report(['uninstall', 'shop'], { status: 1 })).said).toContain('--skip-hooks');
  expect((await t.site.report(['uninstall', 'shop', '--skip-hooks'])).actions).toEqual(['delete ConfigMap app']);
});
