import { describe, expect, it } from 'vitest';
import { configMap, createSite, deployment, secret, writes } from '../support/index.js';

const put = (site, object, manager) => site.cluster.apply(object, { namespace: site.namespace, manager });

describe('ownership', () => {
  it('adopts what has no owner in place, and drops the plain-text copy that kubectl left', async () => {
    const site = await createSite({ files: { 'app/a.yaml': secret('login', { token: 'canary-new' }) } });
    await site.cluster.kubectl(
      ['-n', site.namespace, 'apply', '-f-'],
      JSON.stringify(secret('login', { token: 'canary-old', gone: 'canary-gone' })),
    );
    const before = await site.get('Secret', 'login');
    const { real } = await site.converge();
    expect(real.actions).toEqual(['adopt Secret login']);
    const after = await site.get('Secret', 'login');
    expect(after.metadata.uid).toBe(before.metadata.uid);
    expect(after.data).toEqual({ token: Buffer.from('canary-new').toString('base64') });
    expect(JSON.stringify(after)).not.toContain('canary-old');
    expect(site.said).not.toMatch(/canary|Y2FuYXJ5/);
  });

  it('names each other owner, and takes over only those listed, stripping their marks', async () => {
    const site = await createSite();
    const marks = {
      flux: {
        labels: { 'kustomize.toolkit.fluxcd.io/name': 'apps', 'kustomize.toolkit.fluxcd.io/namespace': 'flux-system' },
      },
      argocd: { annotations: { 'argocd.argoproj.io/tracking-id': `apps:/ConfigMap:${site.namespace}/argocd` } },
      helm: { annotations: { 'meta.helm.sh/release-name': 'apps' } },
      kapp: { labels: { 'kapp.k14s.io/app': '17' } },
      qontract: { annotations: { 'qontract.integration': 'openshift_resources' } },
      // A copy of the annotation, which names another object.
      nobody: { annotations: { 'argocd.argoproj.io/tracking-id': `apps:/ConfigMap:${site.namespace}/other` } },
    };
    for (const [name, metadata] of Object.entries(marks))
      await put(site, configMap(name, undefined, metadata), 'old-tool');
    site.commit({ 'app/a.yaml': Object.keys(marks).map((name) => configMap(name)) });
    const refused = async (...flags) =>
      (await site.report(['--dry-run', 'sync', ...flags], { status: 1 })).changes.filter(
        ({ error }) => error?.code === 'owned-elsewhere',
      );

    expect((await refused()).map(({ error }) => error.message)).toEqual(
      ['Argo CD (apps)', 'Flux (apps)', 'Helm (apps)', 'kapp (17)', 'qontract-reconcile'].map((owner) =>
        expect.stringContaining(owner),
      ),
    );
    expect((await refused('--take-over', 'flux', '--take-over', 'helm')).map(({ name }) => name)).toEqual([
      'argocd',
      'kapp',
      'qontract',
    ]);
    site.configure({ apps: { shop: { take_over: ['flux', 'argocd', 'helm', 'kapp', 'qontract'] } } });
    await site.converge();
    const owned = (await site.cluster.list('ConfigMap', site.namespace)).filter(
      ({ metadata }) => metadata.name !== 'nobody',
    );
    const keys = owned.flatMap(({ metadata }) => Object.keys({ ...metadata.labels, ...metadata.annotations }));
    expect(keys.filter((key) => !key.startsWith('trueup.dev/'))).toEqual([]);
  });

  it("never touches another instance's objects", async () => {
    const first = await createSite({ files: { 'app/a.yaml': configMap('one') } });
    await first.report();
    const second = await createSite({
      app: { namespace: first.namespace },
      files: { 'app/a.yaml': configMap('one', { key: 'mine' }) },
    });
    expect((await second.report(['sync'], { status: 1 })).said).toContain(`instance:${first.name}`);
    expect((await first.get('ConfigMap', 'one')).data).toEqual({ key: 'value' });
  });

  it('keeps ignored fields and objects as they are, through a change in git', async () => {
    const ignore = [
      { kind: 'Deployment', name: 'w*', pointers: ['/spec/replicas', '/spec/template/spec/containers/*/image'] },
      { kind: 'ConfigMap', name: 'tuned', managers: ['tuner'] },
      { kind: 'ConfigMap', name: 'seed' },
    ];
    const version = (rev) => ({
      'app/a.yaml': [
        deployment('web', { replicas: 2, image: `web:${rev}`, minReadySeconds: rev }),
        configMap('tuned', { level: 'low', rev: `${rev}` }),
        configMap('seed', { rev: `${rev}` }),
        configMap('marked', rev === 1 ? { mine: 'a', rev: '1' } : { rev: '2' }, {
          annotations: { 'trueup.dev/ignore': '/data/mine' },
        }),
      ],
    });
    const site = await createSite({ app: { ignore }, files: version(1) });
    await site.report();
    await site.cluster.patch('Deployment', 'web', site.namespace, { spec: { replicas: 9 } });
    await site.cluster.patch('ConfigMap', 'tuned', site.namespace, { data: { level: 'high' } }, { manager: 'tuner' });
    site.commit(version(2));
    await site.converge();
    const { spec } = await site.get('Deployment', 'web');
    expect([spec.replicas, spec.minReadySeconds, spec.template.spec.containers[0].image]).toEqual([9, 2, 'web:1']);
    expect((await site.get('ConfigMap', 'tuned')).data).toEqual({ level: 'high', rev: '2' });
    expect((await site.get('ConfigMap', 'seed')).data).toEqual({ rev: '1' });
    expect((await site.get('ConfigMap', 'marked')).data).toEqual({ mine: 'a', rev: '2' });

    site.configure({ apps: { shop: { ignore: [] } } });
    expect((await site.report()).actions).toEqual([
      'update ConfigMap seed',
      'update ConfigMap tuned',
      'update Deployment web',
    ]);
  });

  it('replaces for an immutable field only with the mark, only once the replacement is valid, and never a claim', async () => {
    const recreate = { annotations: { 'trueup.dev/recreate': 'true' } };
    const web = (label, metadata, container = {}) => {
      const { spec, ...rest } = deployment('web', { container }, metadata);
      return {
        ...rest,
        spec: { selector: { matchLabels: { label } }, template: { ...spec.template, metadata: { labels: { label } } } },
      };
    };
    const claim = (mode) => ({
      apiVersion: 'v1',
      kind: 'PersistentVolumeClaim',
      metadata: { name: 'data', ...recreate },
      spec: { accessModes: [mode], resources: { requests: { storage: '1Gi' } } },
    });
    const site = await createSite({ files: { 'app/a.yaml': web('a'), 'app/b.yaml': claim('ReadWriteOnce') } });
    await site.report();
    const { uid } = (await site.get('Deployment', 'web')).metadata;

    site.commit({ 'app/a.yaml': web('b'), 'app/b.yaml': claim('ReadWriteMany') });
    expect((await site.report(['sync'], { status: 1 })).apps[0].errors.map(({ message }) => message)).toEqual([
      expect.stringContaining('holds data'),
      expect.stringContaining('trueup.dev/recreate'),
    ]);
    site.commit({
      'app/a.yaml': web('b', recreate, { imagePullPolicy: 'Sometimes' }),
      'app/b.yaml': claim('ReadWriteOnce'),
    });
    expect((await site.report(['sync'], { status: 1 })).said).toContain('Sometimes');
    expect((await site.get('Deployment', 'web')).metadata.uid).toBe(uid);

    site.commit({ 'app/a.yaml': web('b', recreate) });
    expect((await site.converge()).real.actions).toEqual(['replace Deployment web']);
    expect((await site.get('Deployment', 'web')).metadata.uid).not.toBe(uid);
  });

  it('annotates with one request, the same in both modes, after which the object can be pruned', async () => {
    const site = await createSite({ files: { 'app/a.yaml': configMap('one') } });
    await site.report();
    await put(site, configMap('stray', { text: 'grüße 😀' }));
    const patches = ({ events }) =>
      events
        .filter(({ verb, objectRef }) => verb === 'patch' && objectRef.name === 'stray')
        .map((event) => event.requestObject);
    const preview = await site.report(['--dry-run', 'annotate', 'shop', 'cm/stray']);
    const real = await site.report(['annotate', 'shop', 'cm/stray']);
    expect(patches({ events: writes(real.events) })).toEqual(patches(preview));
    expect(patches(preview).map(Object.keys)).toEqual([['metadata']]);
    expect(real.apps[0].warnings[0].code).toBe('undeclared');
    expect((await site.get('ConfigMap', 'stray')).data).toEqual({ text: 'grüße 😀' });
    expect(writes((await site.report(['annotate', 'shop', 'cm/stray'])).events)).toEqual([]);
    expect((await site.report()).actions).toEqual(['delete ConfigMap stray']);
  });
});
