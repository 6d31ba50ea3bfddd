import { describe, expect, it } from 'vitest';
import {
  configMap,
  crd,
  createSite,
  deployment,
  namespace,
  secret,
  service,
  trueup,
  unique,
  widget,
  writes,
} from '../support/index.js';

const applied = (events, name) =>
  events
    .filter((event) => event.verb === 'patch' && event.objectRef.name === name)
    .map((event) => JSON.stringify(event.requestObject));

describe('sync', () => {
  it('previews and applies a new namespace, a new CRD and what needs them, then stays quiet', async () => {
    const [group, fresh] = [`${unique('g')}.example.com`, unique('fresh')];
    const inFresh = { namespace: fresh };
    const site = await createSite();
    const revision = site.commit({
      'app/a.yaml': [
        widget(group, 'first', { size: 1 }, inFresh),
        deployment('web', {}, inFresh),
        secret('login', { token: 'canary-token' }, inFresh),
      ],
      'app/deep/z.yaml': [crd(group), namespace(fresh)],
    });
    const { preview, real } = await site.converge();
    expect(Object.fromEntries(preview.changes.map(({ kind, verified }) => [kind, verified]))).toEqual({
      CustomResourceDefinition: 'server',
      Namespace: 'server',
      Secret: 'stand-in',
      Deployment: 'stand-in',
      Widget: 'schema',
    });
    expect(real.changes.every((change) => change.applied)).toBe(true);
    expect(site.said).not.toMatch(/canary-token|Y2FuYXJ5LXRva2Vu/);

    const { metadata, spec } = await site.cluster.get('Deployment', 'web', fresh);
    expect(metadata.labels).toEqual({ 'trueup.dev/instance': site.name });
    expect(metadata.annotations).toEqual({
      'trueup.dev/app': 'shop',
      'trueup.dev/integration': 'manifests',
      'trueup.dev/revision': revision,
      'trueup.dev/source': 'app/a.yaml',
      'trueup.dev/sha256sum': expect.stringMatching(/^[0-9a-f]{64}$/),
    });
    expect(metadata.managedFields.map(({ manager }) => manager)).toEqual(['trueup']);
    expect(JSON.stringify(spec)).not.toContain('trueup');

    site.commit({ 'README.md': 'A commit that changes no object.' });
    const quiet = await site.report();
    expect(quiet.apps[0]).toMatchObject({ state: 'synced', unchanged: 5, changes: [] });
    expect(writes(quiet.events)).toEqual([]);
    // One list for each of five kinds, and one for the inventory.
    expect(quiet.events).toHaveLength(6);
  });

  it('sends the bytes that it previewed, and says why each object changes', async () => {
    const site = await createSite({
      files: { 'app/a.yaml': [deployment('web'), service('web-svc'), configMap('settings'), configMap('old')] },
    });
    await site.report();
    await site.cluster.patch(
      'Deployment',
      'web',
      site.namespace,
      { spec: { replicas: 7 } },
      { manager: 'kubectl-edit' },
    );
    await site.cluster.delete('Service', 'web-svc', site.namespace);
    site.commit({ 'app/a.yaml': [deployment('web'), service('web-svc'), configMap('settings', { key: 'new' })] });

    const { preview, real } = await site.converge();
    expect(preview.changes.map(({ action, name, cause, driftedBy }) => [action, name, cause, driftedBy])).toEqual([
      ['update', 'settings', 'git', undefined],
      ['create', 'web-svc', 'drift', undefined],
      ['update', 'web', 'drift', ['kubectl-edit']],
      ['delete', 'old', undefined, undefined],
    ]);
    expect(preview.changes.find(({ name }) => name === 'settings').diff).toContain('-  key: value\n+  key: new');
    for (const name of ['settings', 'web-svc', 'web']) {
      const sent = applied(writes(real.events), name);
      expect(sent).not.toEqual([]);
      expect(applied(preview.events, name)).toEqual(expect.arrayContaining(sent));
    }
    expect((await site.get('Deployment', 'web')).spec.replicas).toBe(1);
    expect(await site.get('ConfigMap', 'old')).toBeUndefined();
  });

  it('leaves alone a restart, a finalizer and the fields of other controllers, and learns that once', async () => {
    const site = await createSite({ files: { 'app/a.yaml': [deployment('web'), configMap('settings')] } });
    await site.report();
    await site.cluster.kubectl(['-n', site.namespace, 'rollout', 'restart', 'deploy/web']);
    await site.cluster.patch('ConfigMap', 'settings', site.namespace, {
      metadata: { finalizers: ['example.com/hold'] },
    });
    await site.cluster.patch(
      'ConfigMap',
      'settings',
      site.namespace,
      { data: { added: 'x' } },
      { manager: 'operator' },
    );
    const first = await site.report();
    expect([first.actions, writes(first.events)]).toEqual([[], []]);
    expect((await site.report()).events.map(({ verb }) => verb)).not.toContain('patch');
  });

  it('writes nothing of an app with errors, lists them all, and lets other apps go on', async () => {
    const site = await createSite();
    site.configure({ apps: { other: { path: 'other', namespace: site.namespace } } });
    site.commit({
      'app/a.yaml': [
        configMap('fine'),
        { ...configMap('typo'), dta: {} },
        { apiVersion: 'apps/v1', kind: 'Deploymnet', metadata: { name: 'web' } },
      ],
      'other/a.yaml': configMap('other'),
    });
    const { apps } = await site.report(['sync'], { status: 1 });
    expect(apps.find(({ name }) => name === 'shop').errors).toEqual([
      {
        code: 'unknown-kind',
        message: expect.stringContaining('did you mean "Deployment"'),
        source: expect.stringMatching(/^app\/a.yaml:\d+$/),
      },
      expect.objectContaining({ message: expect.stringMatching(/ConfigMap .*typo.*dta/) }),
    ]);
    expect((await site.cluster.list('ConfigMap', site.namespace)).map(({ metadata }) => metadata.name)).toEqual([
      'other',
    ]);
  });

  it('with on_error = "continue" applies what passed, and prunes nothing', async () => {
    const site = await createSite({ app: { on_error: 'continue' }, files: { 'app/a.yaml': configMap('old') } });
    await site.report();
    site.commit({ 'app/a.yaml': [configMap('fine'), { ...configMap('typo'), dta: {} }] });
    const { changes } = await site.report(['sync'], { status: 1 });
    expect(changes.map(({ name, applied }) => [name, applied])).toEqual([
      ['fine', true],
      ['typo', false],
    ]);
    expect(await site.get('ConfigMap', 'old')).toBeDefined();
    site.commit({ 'app/a.yaml': configMap('fine') });
    expect((await site.report()).actions).toEqual(['delete ConfigMap old']);
  });

  it('exits with 3 for changes when asked, and with 2 for flags that do not go together', async () => {
    const site = await createSite({ files: { 'app/a.yaml': configMap('one') } });
    expect((await site.run(['--dry-run', 'sync', '--exit-code'])).status).toBe(3);
    expect(await site.run(['sync', '--worktree'])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('--dry-run'),
    });
    expect(await site.run(['sync', 'shpo'])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('did you mean "shop"'),
    });
  });

  it('with --repo needs no config, prunes only when asked, and refuses a name from another source', async () => {
    const site = await createSite({
      files: { 'app/a.yaml': [configMap('one'), configMap('two')], 'other/a.yaml': configMap('three') },
    });
    const env = { KUBECONFIG: site.logins.lab.kubeconfig, XDG_CACHE_HOME: site.dir };
    const sync = (...flags) =>
      trueup(
        [
          'sync',
          site.name,
          '--repo',
          site.remote,
          '-n',
          site.namespace,
          '--state-namespace',
          site.stateNamespace,
          ...flags,
        ],
        { env },
      );
    expect((await sync('--path', 'app')).status).toBe(0);
    site.commit({ 'app/a.yaml': configMap('one') });
    expect((await sync('--path', 'app')).said).toContain('pruning is off');
    expect(await sync('--path', 'other', '--prune')).toMatchObject({
      status: 1,
      said: expect.stringContaining('another source'),
    });
    expect(await site.get('ConfigMap', 'two')).toBeDefined();
    await sync('--path', 'app', '--prune');
    expect(await site.get('ConfigMap', 'two')).toBeUndefined();
  });

  it('keeps objects that name no namespace where the first kubeconfig put them', async () => {
    const site = await createSite({ app: { namespace: undefined }, files: { 'app/a.yaml': configMap('one') } });
    const useContext = (namespace) => {
      const kubeconfig = site.cluster.writeKubeconfig({
        user: { token: site.logins.lab.token },
        context: { namespace },
      });
      site.configure({ clusters: { lab: { kubeconfig } } });
    };
    useContext(site.namespace);
    await site.report();
    useContext('default');
    site.commit({ 'app/b.yaml': configMap('two') });
    expect((await site.report()).actions).toEqual(['create ConfigMap two']);
  });

  it('creates its state namespace although git declares it too', async () => {
    const site = await createSite();
    site.commit({
      'app/a.yaml': [namespace(site.stateNamespace), configMap('one', undefined, { namespace: site.stateNamespace })],
    });
    expect((await site.converge()).real.actions).toContain(`create Namespace ${site.stateNamespace}`);
  });
});
