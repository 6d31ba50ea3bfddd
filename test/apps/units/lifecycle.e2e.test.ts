import { expect, test } from 'vitest';
import { openCatalog } from '../../../src/sync/catalog.js';
import { runPass } from '../../../src/sync/pass.js';
import { inProcess } from '../../actions/in-process.js';
import { configMap, createSite, deployment, rolledOut, secret } from '../../support/index.js';
import { application, applicationSet, applicationSpec, argocdCm, FINALIZERS, URL } from '../argocd/definitions.js';

async function argoSite() {
  const config = { sources: { main: { aliases: [URL] } }, argocd: { lab: { path: 'root' } } };
  const site = await createSite({ app: false, config });
  const spec = (path, more = {}) =>
    applicationSpec(site.namespace, { path }, { syncPolicy: { automated: { prune: true } }, ...more });
  return Object.assign(site, {
    spec,
    unit: (name, more = {}, metadata = FINALIZERS) => application(name, spec(name, more), metadata),
    /** Gives each app's state and what it did. */
    async pass(options = {}) {
      const { apps } = await inProcess(site).act(async (session) =>
        runPass(session, await openCatalog(session), { dryRun: false, ...options }),
      );
      const said = ({ state, changes }) =>
        [state, ...changes.filter(({ applied }) => applied).map(({ action, name }) => `${action} ${name}`)].join(', ');
      return Object.fromEntries(apps.map((app) => [app.name, said(app)]));
    },
  });
}

const folders = (...names) =>
  Object.fromEntries(names.map((name) => [`${name}/a.yaml`, configMap(name.split('/').at(-1))]));

test('units keep their objects through a broken parent, a move and a rename, and go only as Argo CD would delete them', async () => {
  const site = await argoSite();
  const { unit } = site;
  const generators = [{ git: { repoURL: URL, directories: [{ path: 'teams/*' }] } }];
  const set = applicationSet('teams', {
    generators,
    template: { metadata: { name: '{{path.basename}}' }, spec: site.spec('{{path}}') },
  });
  const loose = unit('loose', {}, {});
  site.commit({
    ...folders('moves', 'goes', 'loose', 'inner', 'teams/red', 'teams/blue'),
    'root/a.yaml': [unit('left'), unit('right'), set],
    'left/a.yaml': [unit('moves'), unit('goes'), loose, unit('nest')],
    'nest/a.yaml': unit('inner'),
    'right/a.yaml': configMap('right'),
  });
  expect((await site.converge()).real.actions).toHaveLength(7);

  site.commit({ 'left/a.yaml': 'apiVersion: v1\nmetadata: {}\nkind: [\n' });
  expect(await site.pass()).toMatchObject({
    left: 'failed',
    moves: 'blocked',
    goes: 'blocked',
    inner: 'blocked',
    red: 'synced',
  });

  site.commit({ 'left/a.yaml': configMap('left'), 'right/b.yaml': unit('moves'), 'teams/blue': null });
  expect(await site.pass()).toMatchObject({
    moves: 'synced',
    goes: 'synced, delete goes',
    inner: 'synced, delete inner',
    blue: 'synced, delete blue',
    loose: 'orphaned',
  });

  const { uid } = (await site.get('ConfigMap', 'loose')).metadata;
  site.commit({ 'right/c.yaml': application('renamed', loose.spec), teams: null });
  expect(await site.pass()).toMatchObject({ renamed: 'synced, adopt loose', red: 'orphaned' });
  expect((await site.get('ConfigMap', 'loose')).metadata.uid).toBe(uid);
  expect(await site.get('ConfigMap', 'red')).toBeDefined();
});

test('the daemon repairs drift only with selfHeal, waits for a manual app, and ignores differences as Argo CD does', async () => {
  const site = await argoSite();
  const healing = { automated: { selfHeal: true } };
  const ignoreDifferences = [{ kind: 'ConfigMap', jqPathExpressions: ['.data | select(.key != "") | .key'] }];
  const units = (metadata) => [
    site.unit('still', {}, metadata),
    site.unit('heals', { syncPolicy: healing }),
    site.unit('manual', { syncPolicy: {} }),
    site.unit('hides', { syncPolicy: healing, ignoreDifferences }),
    site.unit('respects', {
      syncPolicy: { ...healing, syncOptions: ['RespectIgnoreDifferences=true'] },
      ignoreDifferences,
    }),
  ];
  const edited = ['still', 'heals', 'hides', 'respects'];
  const values = async () => Promise.all(edited.map(async (name) => (await site.get('ConfigMap', name)).data.key));
  site.commit({ ...folders(...edited, 'manual'), 'root/a.yaml': units(FINALIZERS) });
  expect(await site.pass({ unattended: true })).toMatchObject({
    still: 'synced, create still',
    manual: 'awaiting-approval',
  });

  for (const name of edited) await site.cluster.patch('ConfigMap', name, site.namespace, { data: { key: 'edited' } });
  expect(await site.pass({ unattended: true })).toMatchObject({
    still: 'out-of-sync',
    heals: 'synced, update heals',
    hides: 'synced',
  });
  // That the finalizer went is recorded, and still nothing is repaired.
  site.commit({ 'root/a.yaml': units({}) });
  await site.pass({ unattended: true });
  expect(await values()).toEqual(['edited', 'value', 'edited', 'edited']);

  const changed = (name) => [`${name}/a.yaml`, configMap(name, { key: 'value', more: 'yes' })];
  site.commit({ ...Object.fromEntries(['hides', 'respects'].map(changed)), 'root/a.yaml': units({}).slice(1) });
  expect(await site.pass({ unattended: true })).toMatchObject({ still: 'orphaned' });
  expect(await values()).toEqual(['edited', 'value', 'value', 'edited']);
});

test('taking over from Argo CD keeps what a chart generated, and runs no hook', async () => {
  const site = await argoSite();
  const tracked = {
    annotations: { 'argocd.argoproj.io/tracking-id': `db:/Secret:${site.namespace}/db` },
    namespace: site.namespace,
  };
  const { stringData, ...live } = secret('db', {}, tracked);
  await site.cluster.apply({ ...live, data: { password: btoa('abcdefgh12345678') } }, { manager: 'argocd-controller' });
  site.commit({
    'root/a.yaml': site.unit('db'),
    'db/Chart.yaml': 'apiVersion: v2\nname: db\nversion: 1.0.0\n',
    'db/templates/a.yaml':
      'apiVersion: v1\nkind: Secret\nmetadata: {name: db}\ndata: {password: {{ randAlphaNum 16 | b64enc }} }\n',
    'db/templates/hook.yaml': configMap('hook', { key: 'value' }, { annotations: { 'helm.sh/hook': 'pre-install' } }),
  });
  expect(await site.pass()).toEqual({ db: 'failed' });
  expect(await site.pass({ takeOver: ['argocd'] })).toEqual({ db: 'synced, adopt db' });
  expect(await site.pass({ deep: true })).toEqual({ db: 'synced' });
  expect(atob((await site.get('Secret', 'db')).data.password)).toBe('abcdefgh12345678');
});

test('sync options and ignored managers do to objects what they do under Argo CD', async () => {
  const site = await argoSite();
  const made = `${site.name}-made`;
  const options = (...syncOptions) => ({ syncPolicy: { automated: { prune: true, selfHeal: true }, syncOptions } });
  const frozen = (name, key) => [`${name}/a.yaml`, { ...configMap(name, { key }), immutable: true }];
  const marked = (option) => ({ annotations: { 'argocd.argoproj.io/sync-options': option } });
  site.commit({
    ...folders('creates', 'keeps', 'shares'),
    ...Object.fromEntries([frozen('forces', 'old'), frozen('refuses', 'old')]),
    'keeps/b.yaml': [configMap('marked', { key: 'v' }, marked('Validate=false,Prune=false')), configMap('plain')],
    'root/a.yaml': [
      site.unit('creates', {
        destination: { name: 'in-cluster', namespace: made },
        syncPolicy: {
          ...options('CreateNamespace=true').syncPolicy,
          managedNamespaceMetadata: { labels: { team: 'a' } },
        },
      }),
      site.unit('forces', options('Replace=true', 'Force=true')),
      site.unit('refuses', options('Replace=true')),
      site.unit('keeps'),
      site.unit('shares', { ...options(), ignoreDifferences: [{ kind: '*', managedFieldsManagers: ['scaler'] }] }),
    ],
  });
  await site.pass();
  expect((await site.cluster.get('Namespace', made)).metadata.labels.team).toBe('a');

  await site.cluster.patch('ConfigMap', 'shares', site.namespace, { data: { key: 'theirs' } }, { manager: 'scaler' });
  site.commit({ ...Object.fromEntries([frozen('forces', 'new'), frozen('refuses', 'new')]), 'keeps/b.yaml': null });
  expect(await site.pass({ unattended: true })).toMatchObject({
    forces: 'synced, replace forces',
    refuses: 'failed',
    keeps: 'synced, delete plain',
    shares: 'synced',
  });
});

test('a step of a RollingSync goes out only once the step before it is healthy', async () => {
  const site = await argoSite();
  const steps = ['first', 'second'].map((n) => ({ matchExpressions: [{ key: 'n', operator: 'In', values: [n] }] }));
  site.commit({
    ...folders('second', 'stray'),
    'first/a.yaml': deployment('first'),
    'root/a.yaml': applicationSet('roll', {
      generators: [{ list: { elements: ['first', 'second', 'stray'].map((n) => ({ n })) } }],
      strategy: { type: 'RollingSync', rollingSync: { steps } },
      template: { metadata: { name: '{{n}}', labels: { n: '{{n}}' } }, spec: site.spec('{{n}}') },
    }),
  });
  await site.pass({ apps: ['first'] });
  const conditions = [{ type: 'Progressing', status: 'False', reason: 'ProgressDeadlineExceeded' }];
  await site.cluster.setStatus('Deployment', 'first', site.namespace, { observedGeneration: 1, conditions });
  expect(await site.pass({ unattended: true })).toMatchObject({ second: 'blocked' });
  await site.cluster.setStatus('Deployment', 'first', site.namespace, rolledOut);
  expect(await site.pass({ unattended: true })).toMatchObject({
    second: 'synced, create second',
    stray: 'awaiting-approval',
  });
});

test('an argocd-cm that only the cluster has fails the apps that it has a say in, until config.toml takes its place', async () => {
  const site = await argoSite();
  const home = { namespace: site.namespace };
  const data = { 'resource.exclusions': '[{kinds: [Secret]}]' };
  await site.cluster.apply({ ...argocdCm(data), metadata: { name: 'argocd-cm', ...home } });
  site.configure({ argocd: { lab: home } });
  site.commit({
    ...folders('plain', 'mixed'),
    'mixed/b.yaml': secret('excluded', { key: 'value' }),
    'root/a.yaml': ['plain', 'mixed'].map((name) => site.unit(name, {}, home)),
  });
  expect(await site.pass()).toEqual({ plain: 'synced, create plain', mixed: 'failed' });
  site.configure({ argocd: { lab: { argocd_cm: data } } });
  expect(await site.pass()).toEqual({ plain: 'synced', mixed: 'synced, create mixed' });
});
