import { describe, expect, it } from 'vitest';
import { configMap, crd, createSite, namespace, unique, writes } from '../support/index.js';

const many = (count) => Array.from({ length: count }, (_, i) => configMap(`cm-${i}`));
const annotated = (name, annotations) => configMap(name, undefined, { annotations });
const names = async (site) =>
  (await site.cluster.list('ConfigMap', site.namespace)).map(({ metadata }) => metadata.name);
const codes = ({ apps }) => apps[0].warnings.map(({ code }) => code);

describe('pruning', () => {
  it('refuses to delete most of an app, or all of it, until told to', async () => {
    const site = await createSite({ files: { 'app/a.yaml': many(24) } });
    await site.report();
    site.commit({ 'app/a.yaml': many(3) });
    const refused = await site.report(['sync'], { status: 1 });
    expect(refused.apps[0].errors).toEqual([{ code: 'mass-delete', message: expect.stringContaining('21 of 24') }]);
    expect(await names(site)).toHaveLength(24);
    await site.report(['sync', '--allow-mass-delete']);

    site.configure({ apps: { shop: { max_deletes: 1 } } });
    site.commit({ 'app/a.yaml': many(1) });
    expect((await site.report(['sync'], { status: 1 })).said).toContain('max_deletes = 1');
    site.commit({ 'app/a.yaml': '# nothing\n' });
    expect((await site.report(['sync', '--allow-mass-delete'], { status: 1 })).apps[0].errors[0].code).toBe('empty');
    await site.report(['sync', '--allow-mass-delete', '--allow-empty']);
    expect(await names(site)).toEqual([]);
  });

  it('keeps what is marked in any spelling, and what holds data until it is marked for pruning', async () => {
    const [group, extra] = [`${unique('g')}.example.com`, unique('extra')];
    const marked = [
      annotated('ours', { 'trueup.dev/prune': 'false' }),
      annotated('argo', { 'argocd.argoproj.io/sync-options': 'Validate=false, Prune=false' }),
      annotated('helm', { 'helm.sh/resource-policy': 'keep' }),
      configMap('flux', undefined, { labels: { 'kustomize.toolkit.fluxcd.io/prune': 'Disabled' } }),
    ];
    const liveMarks = [
      { annotations: { 'kustomize.toolkit.fluxcd.io/prune': 'disabled' } },
      { labels: { 'kustomize.toolkit.fluxcd.io/prune': 'disabled' } },
      { annotations: { 'argocd.argoproj.io/sync-options': 'Prune=false' } },
      { annotations: { 'helm.sh/resource-policy': 'keep' } },
    ];
    // A person's mark on the live object outweighs git's leave to delete.
    const byHand = liveMarks.map((_, i) => annotated(`by-hand-${i}`, i === 3 ? { 'trueup.dev/prune': 'true' } : {}));
    const site = await createSite({
      files: {
        'app/a.yaml': configMap('stays'),
        'app/b.yaml': [...marked, ...byHand, configMap('unmarked'), namespace(extra), crd(group)],
      },
    });
    await site.report();
    for (const [i, metadata] of liveMarks.entries())
      await site.cluster.patch('ConfigMap', `by-hand-${i}`, site.namespace, { metadata });
    expect((await site.report()).actions, 'such marks are no drift').toEqual([]);
    site.commit({ 'app/b.yaml': null });
    const first = await site.report();
    expect(first.actions).toEqual(['delete ConfigMap unmarked']);
    expect(codes(first)).toEqual(Array(10).fill('kept'));
    const again = await site.report();
    expect([again.apps[0].warnings, writes(again.events)]).toEqual([first.apps[0].warnings, []]);

    await site.cluster.patch('Namespace', extra, '', { metadata: { annotations: { 'trueup.dev/prune': 'true' } } });
    expect((await site.converge()).real.actions).toEqual([`delete Namespace ${extra}`]);
  });

  it('keeps a namespace marked for pruning while git wants something in it', async () => {
    const extra = unique('extra');
    const site = await createSite({
      files: {
        'app/ns.yaml': namespace(extra, { annotations: { 'trueup.dev/prune': 'true' } }),
        'app/a.yaml': configMap('inside', undefined, { namespace: extra }),
      },
    });
    await site.report();
    site.commit({ 'app/ns.yaml': null });
    const report = await site.report();
    expect([report.actions, report.apps[0].warnings[0].message]).toEqual([
      [],
      expect.stringContaining('would go with it'),
    ]);
  });

  it('deletes with preconditions, and not what someone else has made or taken since', async () => {
    const site = await createSite({
      files: {
        'app/a.yaml': configMap('stays'),
        'app/b.yaml': ['gone', 'remade', 'taken'].map((name) => configMap(name)),
      },
    });
    await site.report();
    const { metadata } = await site.get('ConfigMap', 'remade');
    await site.cluster.delete('ConfigMap', 'remade', site.namespace);
    await site.cluster.apply(
      configMap('remade', undefined, { labels: metadata.labels, annotations: metadata.annotations }),
      { namespace: site.namespace },
    );
    await site.cluster.patch(
      'ConfigMap',
      'taken',
      site.namespace,
      { metadata: { annotations: { 'meta.helm.sh/release-name': 'next' } } },
      { manager: 'helm' },
    );
    const { uid, resourceVersion } = (await site.get('ConfigMap', 'gone')).metadata;
    site.commit({ 'app/b.yaml': null });
    const report = await site.report();
    expect(codes(report)).toEqual(['not-ours', 'not-ours']);
    expect(
      writes(report.events)
        .filter(({ verb }) => verb === 'delete')
        .map((event) => event.requestObject),
    ).toEqual([expect.objectContaining({ preconditions: { uid, resourceVersion }, propagationPolicy: 'Background' })]);
    expect(await names(site)).toEqual(['remade', 'stays', 'taken']);
  });

  it('reports an app that left the config as orphaned, and uninstalls it only then', async () => {
    const site = await createSite();
    const other = { path: 'other', namespace: site.namespace };
    site.configure({ apps: { other, third: { ...other, path: 'third' } } });
    site.commit({
      'app/a.yaml': [configMap('one'), annotated('kept', { 'trueup.dev/prune': 'false' })],
      'other/a.yaml': configMap('two'),
      'third/a.yaml': configMap('three'),
    });
    await site.report();
    expect((await site.report(['uninstall', 'shop'], { status: 2 })).errors[0].code).toBe('still-configured');

    site.configure({ apps: { shop: undefined, other: undefined } });
    const states = async () => (await site.report()).apps.map(({ name, state }) => `${name} ${state}`).sort();
    expect(await states()).toEqual(['other orphaned', 'shop orphaned', 'third synced']);
    const preview = await site.report(['--dry-run', 'uninstall', 'shop']);
    expect(preview.actions).toEqual(['delete ConfigMap one', 'update ConfigMap kept']);
    expect((await site.report(['uninstall', 'shop'])).actions).toEqual(preview.actions);
    expect((await site.report(['uninstall', 'other', '--orphan'])).actions).toEqual(['update ConfigMap two']);
    expect(await names(site)).toEqual(['kept', 'three', 'two']);
    expect((await site.get('ConfigMap', 'two')).metadata).not.toHaveProperty('labels');
    expect(await states()).toEqual(['third synced']);
  });
});
