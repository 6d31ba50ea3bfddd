import { expect, test } from 'vitest';
import { parseJqPath } from '../../../src/model/jq-path.js';
import { configMap, deployment, statefulSet } from '../../support/index.js';
import {
  application,
  applicationSet,
  applicationSpec,
  appProject,
  argocdCm,
  clusterSecret,
  FINALIZERS,
  IN_CLUSTER,
  URL,
} from './definitions.js';
import { argoTree } from './tree.js';

const WEB = { 'web/a.yaml': configMap('web') };
const web = (name, more = {}, metadata = {}) =>
  application(name, applicationSpec('shop', { path: 'web' }, more), metadata);
const from = (name, source) => application(name, applicationSpec('shop', source));
const set = (name, generators, more = {}, template = `${name}-{{n}}`) =>
  applicationSet(name, {
    generators,
    template: { metadata: { name: template, labels: { n: '{{n}}' } }, spec: applicationSpec('shop', { path: 'web' }) },
    ...more,
  });
const list = (...names) => ({ list: { elements: names.map((n) => ({ n })) } });

test('what cannot be honoured fails its own unit, with the field, the file and the line', async () => {
  const typo = `apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: typo}
spec:
  destination: {name: in-cluster}
  info: null
  source:
    repoURL: ${URL}
    helm:
      valuesFiles: [a.yaml]
`;
  const go = { goTemplate: true, goTemplateOptions: ['missingkey=error'] };
  const apps = await argoTree({
    ...WEB,
    'chart/Chart.yaml': 'apiVersion: v2\nname: a\nversion: 1.0.0\n',
    'noted/kustomization.yaml': 'commonAnnotations: {a: file}',
    'unbuilt/kustomization.yaml': 'apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n',
    'escape/a.jsonnet': "importstr /* */ '../../outside'",
    'root/typo.yaml': typo,
    'root/all.yaml': [
      web('sound'),
      from('plugin', { path: 'web', plugin: {} }),
      from('two-types', { path: 'web', helm: { releaseName: 'a' }, directory: { recurse: true } }),
      from('unbuilt', { path: 'unbuilt', directory: { recurse: true } }),
      from('no-path', { path: 'webb' }),
      from('jsonnet', { path: 'escape' }),
      from('unlisted', { repoURL: 'https://charts.example.invalid', chart: 'a' }),
      web('elsewhere', { destination: { server: 'https://other.example.invalid' } }),
      web('no-project', { project: 'absent' }),
      web('jq', { ignoreDifferences: [{ kind: 'A', jqPathExpressions: ['.a | repeat(.)'] }] }),
      from('no-values', { path: 'chart', helm: { valueFiles: ['absent.yaml'] } }),
      from('unforced', { path: 'noted', kustomize: { commonAnnotations: { a: 'app' } } }),
      web('orphaning', { syncPolicy: { syncOptions: ['PrunePropagationPolicy=orphan'] } }),
      set('clash', [{ matrix: { generators: [list('a'), list('b')] } }]),
      set('first-made', [list('a')], { syncPolicy: { applicationsSync: 'create-only' } }),
      set('forge', [{ pullRequest: {} }]),
      set('twice', [list('a', 'a')]),
      set('number', [list(1)]),
      set('labels', [{ clusters: { selector: { matchLabels: { env: 'prod' } } } }]),
      applicationSet('strict', { generators: [list('a')], template: { metadata: { name: '{{ .m }}' } }, ...go }),
    ],
  }).apps();
  const failing = Object.values(apps).filter(({ error }) => error);
  const says = (text) => expect.stringContaining(text);
  expect(Object.fromEntries(failing.map(({ name, error }) => [name.replace('applicationset.', ''), error]))).toEqual({
    typo: 'root/typo.yaml:10: Application argocd/typo: spec.source.helm.valuesFiles is not a known field (did you mean "valueFiles"?)',
    plugin: expect.stringMatching(/^root\/all.yaml:\d+: .*spec.source.plugin is not supported/),
    'two-types': says('spec.source.directory cannot be given with helm'),
    unbuilt: says('Argo CD would apply this kustomization as an object'),
    'no-path': says('did you mean "web"'),
    jsonnet: says('leads outside the repository'),
    unlisted: says('no [[remotes]] entry covers'),
    elsewhere: says('no cluster in config.toml has that address'),
    'no-project': says('the tree has no such AppProject'),
    jq: says('jqPathExpressions[0] uses more of jq'),
    'no-values': says('valueFiles[0] names "absent.yaml"'),
    unforced: says('already has the key "a"'),
    orphaning: says('syncOptions[0] is not supported'),
    clash: says('both give "n"'),
    'first-made': says('must be sync or create-update'),
    forge: says('spec.generators[0].pullRequest is not supported'),
    twice: says('"twice-a" more than once'),
    number: says('elements[0].n must be a string'),
    labels: says("needs the clusters' labels"),
    strict: says('spec.template.metadata.name cannot be filled in: there is no parameter "m"'),
  });
  expect(apps.sound.names).toEqual(['web']);
});

test("Argo CD's defaults decide: manual, with no prune, no self-heal and no cascade", async () => {
  const steps = [['a'], ['b', 'c']].map((values) => ({
    matchExpressions: [{ key: 'n', operator: 'In', values }],
    maxUpdate: 1,
  }));
  const apps = await argoTree({
    ...WEB,
    'root/all.yaml': [
      web('manual', { syncPolicy: undefined }),
      web('off', { syncPolicy: { automated: { enabled: false, prune: true } } }),
      web('auto', { syncPolicy: { automated: {} } }),
      web(
        'full',
        {
          syncPolicy: {
            automated: { prune: true, selfHeal: true },
            syncOptions: ['Force=true', 'Typo=1'],
            retry: { limit: 1 },
          },
        },
        FINALIZERS,
      ),
      web(
        'kept',
        { syncPolicy: { automated: { prune: true }, syncOptions: ['Prune=confirm', 'Delete=false'] } },
        FINALIZERS,
      ),
      set('roll', [list('a', 'b', 'c', 'd')], { strategy: { type: 'RollingSync', rollingSync: { steps } } }),
    ],
  }).apps();
  const summary = ({ policy, origin }) => [policy.approval, policy.prune, policy.selfHeal, origin.unit.cascade > 0];
  expect(['manual', 'off', 'auto', 'full', 'kept'].map((name) => summary(apps[name]))).toEqual([
    [true, false, false, false],
    [true, false, false, false],
    [false, false, false, false],
    [false, true, true, true],
    [false, false, false, false],
  ]);
  expect(apps.full).toMatchObject({ policy: { recreate: true, retries: 1 }, warnings: [{ code: 'unknown-option' }] });
  const waitsFor = (name) => apps[name].after.flatMap((each) => (each.needs === 'healthy' ? each.name : []));
  expect(['roll-a', 'roll-b', 'roll-c'].map(waitsFor)).toEqual([[], ['roll-a'], ['roll-a', 'roll-b']]);
  expect([apps['roll-c'].policy.approval, apps['roll-d'].policy.approval]).toEqual([false, true]);
});

test('waves put Applications in order, a sync window makes one manual, and tagPrefix narrows a range', async () => {
  const wave = (n) => ({ annotations: { 'argocd.argoproj.io/sync-wave': n } });
  const everything = {
    sourceRepos: ['*'],
    destinations: [{ server: '*', namespace: '*' }],
    clusterResourceWhitelist: [{ group: '*', kind: '*' }],
  };
  const tree = argoTree({ 'tagged/a.yaml': configMap('one') });
  tree.git('tag', 'web/1.0.0');
  tree.commit({ 'tagged/a.yaml': configMap('two') });
  tree.git('tag', '1.1.0');
  tree.commit({
    ...WEB,
    'root/all.yaml': [
      web('early', {}, wave('-1')),
      web('late', {}, wave('2')),
      appProject('timed', { ...everything, syncWindows: [{ kind: 'deny', applications: ['win*'] }] }),
      web('windowed', { project: 'timed' }, wave('1')),
      from('prefixed', { path: 'tagged', targetRevision: '1.*', tagPrefix: 'web/' }),
      set('keeping', [list('a')], { syncPolicy: { applicationsSync: 'create-update' } }),
    ],
  });
  const apps = await tree.apps();
  expect(apps.prefixed.after).toContainEqual(expect.objectContaining({ name: 'early', needs: 'order' }));
  expect(apps.late.after).toContainEqual(expect.objectContaining({ name: 'windowed', needs: 'order' }));
  expect(apps.windowed).toMatchObject({ policy: { approval: true }, warnings: [{ code: 'sync-window' }] });
  expect([apps.prefixed.names, apps['applicationset.keeping'].policy.prune]).toEqual([['one'], false]);
});

test('a tenant cannot leave its project, nor the tree what config.toml grants', async () => {
  const destinations = [
    { server: IN_CLUSTER, namespace: 'team*' },
    { server: '*', namespace: '!team-secret' },
  ];
  const inTeam = (name, path, more = {}, metadata = {}) =>
    application(name, applicationSpec('team', { path }, { project: 'team', ...more }), metadata);
  const files = {
    ...WEB,
    'into-argocd/a.yaml': web('smuggled'),
    'own/a.yaml': [
      appProject('team', { sourceRepos: ['*'] }, { namespace: 'team' }),
      web('nested', {}, { namespace: 'team' }),
    ],
    'root/all.yaml': [
      appProject('team', { sourceRepos: [URL.replace('deploy.git', '*')], destinations: destinations.slice(0, 1) }),
      appProject('denying', { sourceRepos: ['*', `!${URL}`], destinations }),
      appProject('acting', {
        sourceRepos: ['*'],
        destinations,
        destinationServiceAccounts: [{ server: '*', namespace: '*', defaultServiceAccount: 'robot' }],
      }),
      argocdCm({ globalProjects: '- {projectName: team, labelSelector: {matchLabels: {like: team}}}' }),
      appProject('heir', {}, { labels: { like: 'team' } }),
      appProject('bare', {}),
      ...['heir', 'bare'].map((project) => inTeam(project, 'web', { project })),
      inTeam('sound', 'web'),
      inTeam('smuggler', 'into-argocd'),
      inTeam('own', 'own'),
      inTeam('denied', 'web', { project: 'denying' }),
      inTeam('secret', 'web', { project: 'acting', destination: { server: IN_CLUSTER, namespace: 'team-secret' } }),
      inTeam('acting', 'web', { project: 'acting' }),
    ],
  };
  const apps = await argoTree(files).apps();
  expect([apps.sound.error, apps.sound.resources.length, apps.smuggled]).toEqual([undefined, 1, undefined]);
  expect([apps.heir.error, apps.bare.error]).toEqual([
    undefined,
    expect.stringContaining('not allowed by project bare'),
  ]);
  expect(apps.smuggler.error).toContain('does not allow the namespace argocd');
  expect(apps.nested.error).toContain('metadata.namespace is not allowed by project default');
  expect(apps.denied.error).toContain('spec.source.repoURL is not allowed');
  expect(apps.secret.error).toContain('spec.destination is not allowed');
  expect(apps.acting.policy.serviceAccount).toBe('team/robot');

  const limited = await argoTree(files, 'service_account = "ci/deployer"\nallow_namespaces = ["shop"]').apps();
  expect(limited.sound.policy).toMatchObject({ serviceAccount: 'ci/deployer', allowNamespaces: ['shop'] });
  expect(limited.acting.error).toContain('config.toml runs this tree as ci/deployer');
});

test('destinations and the clusters generator lead to the clusters of config.toml', async () => {
  const everywhere = (name, clusters) =>
    applicationSet(name, {
      generators: [{ clusters }],
      template: {
        metadata: { name: `${name}-{{name}}` },
        spec: applicationSpec('shop', { path: 'web' }, { destination: { server: '{{server}}' } }),
      },
    });
  const apps = await argoTree(
    {
      ...WEB,
      'root/all.yaml': [
        clusterSecret('us', 'https://us.example.invalid', { env: 'prod' }),
        everywhere('all', {}),
        everywhere('prod', { selector: { matchLabels: { env: 'prod' } } }),
      ],
    },
    'cluster = "hub"\n[clusters.hub]\n[clusters.eu]\nlabels = { env = "prod" }\n[clusters.us]',
  ).apps();
  const places = Object.values(apps).flatMap(({ name, cluster, error }) =>
    name.includes('.') ? (error ?? []) : `${name}@${cluster}`,
  );
  expect(places.sort()).toEqual(['all-eu@eu', 'all-in-cluster@hub', 'all-us@us', 'prod-eu@eu', 'prod-us@us']);
});

test('a tree that installs Argo CD and manages itself applies neither its controllers nor anything twice', async () => {
  const controller = statefulSet('controller', {
    container: { args: ['/usr/local/bin/argocd-application-controller'] },
  });
  const apps = await argoTree({
    ...WEB,
    'root/self.yaml': application('self', applicationSpec('argocd', { path: './root/' }, { project: 'own' })),
    'root/rest.yaml': [
      controller,
      deployment('server'),
      web('web'),
      appProject('own', { sourceRepos: ['*'], destinations: [{ server: '*', namespace: '*' }] }),
    ],
  }).apps();
  expect(Object.values(apps).map(({ name, names, error, parent }) => [name, names, error, parent?.name])).toEqual([
    ['argocd.lab', [], undefined, undefined],
    ['self', ['server'], undefined, 'argocd.lab'],
    ['web', ['web'], undefined, 'self'],
  ]);
  expect(apps.self.warnings).toMatchObject([{ code: 'controller-left-out' }]);
});

test('the root leaves to Applications the folders that are theirs', async () => {
  const apps = await argoTree({
    'root/own.yaml': [configMap('own'), from('plain', { path: 'root/plain' })],
    'root/plain/a.yaml': configMap('plain'),
    'root/built/kustomization.yaml': 'resources: [absent.yaml]',
    'root/chart/Chart.yaml': 'name: a',
  }).apps();
  expect([apps['argocd.lab'].error, apps['argocd.lab'].names, apps.plain.names]).toEqual([
    undefined,
    ['own'],
    ['plain'],
  ]);
});

test('an Application decides which definitions in its folder count, and fails alone', async () => {
  const apps = await argoTree({
    ...WEB,
    'root/top.yaml': [
      from('apps', { path: './root/apps/', directory: { exclude: 'retired.yaml' } }),
      from('broken', { path: 'root/broken' }),
      from('foreign', { repoURL: 'https://other.example.invalid/a.git', path: 'root/namesake' }),
    ],
    'root/apps/live.yaml': web('live'),
    'root/apps/retired.yaml': web('retired'),
    'root/apps/disabled/a.yaml': web('disabled'),
    'root/broken/kustomization.yaml': 'resources: [a.yaml, absent.yaml]',
    'root/broken/a.yaml': web('unreached'),
    'root/namesake/a.yaml': web('namesake'),
    'root/self/all.yaml': from('self', { path: 'root/self' }),
  }).apps();
  expect(Object.fromEntries(Object.values(apps).map(({ name, error }) => [name, !error]))).toEqual({
    'argocd.lab': true,
    apps: true,
    live: true,
    broken: false,
    foreign: false,
    namesake: true,
    self: true,
  });
});

test('more_paths share their projects, and one that an Application renders is not applied twice', async () => {
  const team = { sourceRepos: ['*'], destinations: [{ server: '*', namespace: '*' }] };
  const apps = await argoTree(
    {
      ...WEB,
      'root/all.yaml': [
        application('self', applicationSpec('argocd', { path: 'root' })),
        configMap('managed'),
        web('web', { project: 'team' }),
      ],
      'projects/kustomization.yaml': 'resources: [all.yaml]',
      'projects/all.yaml': [appProject('team', team), configMap('own')],
    },
    'more_paths = ["./projects/"]',
  ).apps();
  expect(Object.values(apps).map(({ name, names, error, parent }) => [name, names, error, parent?.name])).toEqual([
    ['argocd.lab', ['own'], undefined, undefined],
    ['self', ['managed'], undefined, 'argocd.lab'],
    ['web', ['web'], undefined, 'self'],
  ]);
});

test('a folder of the same name in another repository takes no object from one of several paths', async () => {
  const foreign = application('foreign', applicationSpec('shop', { path: 'root' }, {}, 'https://other.invalid/x.git'));
  const files = { ...WEB, 'root/all.yaml': [configMap('own'), foreign], 'more/web.yaml': web('web') };
  expect((await argoTree(files, 'more_paths = ["more"]').apps())['argocd.lab'].names).toEqual(['own']);
});

test("the root warns when it leaves a folder's objects to an Application with another repository's address", async () => {
  const warningsWith = async (url) => {
    const named = application('named', applicationSpec('shop', { path: 'root/extra' }, {}, url));
    const apps = await argoTree({ 'root/all.yaml': named, 'root/extra/a.yaml': configMap('extra') }).apps();
    return apps['argocd.lab'].warnings;
  };
  expect(await warningsWith('https://other.invalid/x.git')).toMatchObject([
    { code: 'ambiguous-folder', source: 'root/extra/' },
  ]);
  expect(await warningsWith(URL)).toEqual([]);
});

test('what a project says of a cluster holds under each of its names and addresses', async () => {
  const server = 'https://prod.example.invalid';
  const anywhere = { server: '*', namespace: '*' };
  const denying = (name, rule) =>
    appProject(name, { sourceRepos: ['*'], destinations: [anywhere, { ...rule, namespace: '*' }] });
  const to = (name, project, destination) => web(name, { project, destination: { ...destination, namespace: 'shop' } });
  const apps = await argoTree(
    {
      ...WEB,
      'root/all.yaml': [
        denying('by-name', { name: '!production' }),
        denying('by-server', { server: `!${server}` }),
        denying('not-here', { name: '!in-cluster' }),
        appProject('limited', {
          sourceRepos: ['*'],
          destinations: [anywhere],
          destinationServiceAccounts: [
            { ...anywhere, server, defaultServiceAccount: 'careful' },
            { ...anywhere, defaultServiceAccount: 'admin' },
          ],
          syncWindows: [{ kind: 'deny', schedule: '* * * * *', duration: '1h', clusters: [server] }],
        }),
        to('address', 'by-name', { server }),
        to('key', 'by-name', { name: 'prod' }),
        to('name', 'by-server', { name: 'production' }),
        to('slash', 'by-server', { server: `${server}/` }),
        to('hub', 'not-here', { name: 'hub' }),
        to('elsewhere', 'by-name', { name: 'hub' }),
        to('limited', 'limited', { name: 'production' }),
      ],
    },
    `cluster = "hub"\n[clusters.hub]\n[clusters.prod]\naliases = ["production", "${server}"]`,
  ).apps();
  const refused = Object.keys(apps).filter((name) => apps[name].error?.includes('is not allowed by project'));
  expect(refused.sort()).toEqual(['address', 'hub', 'key', 'name', 'slash']);
  expect(apps.limited.policy).toMatchObject({ serviceAccount: 'shop/careful', approval: true });
});

test("a destination that is one cluster's name and another's alias is an error", async () => {
  const files = { ...WEB, 'root/web.yaml': web('web', { destination: { name: 'eu' } }) };
  const apps = await argoTree(files, 'cluster = "hub"\n[clusters.hub]\naliases = ["eu"]\n[clusters.eu]').apps();
  expect(apps.web.error).toContain('eu means [clusters.eu], and is also among the aliases of [clusters.hub]');
});

test('a path that defines nothing gets a warning', async () => {
  const apps = await argoTree({ 'root/a.yaml': configMap('own') }).apps();
  expect(apps['argocd.lab'].warnings).toMatchObject([{ code: 'empty', source: 'root' }]);
});

test('a kustomization that lists a set beside its folders is not built, and a submodule elsewhere is not fetched', async () => {
  const tree = argoTree({
    '.gitmodules': '[submodule "gone"]\npath = gone\nurl = ../gone\n',
    'root/kustomization.yaml': 'resources: [set.yaml, own.yaml, one]',
    'root/set.yaml': applicationSet('all', {
      generators: [{ git: { repoURL: URL, directories: [{ path: 'root/one' }] } }],
      template: { metadata: { name: '{{path.basename}}' }, spec: applicationSpec('shop', { path: '{{path}}' }) },
    }),
    'root/own.yaml': configMap('own'),
    'root/unlisted.yaml': configMap('unlisted'),
    'root/one/kustomization.yaml': 'resources: [../../web/a.yaml]',
    ...WEB,
  });
  tree.git('update-index', '--add', '--cacheinfo', `160000,${tree.first},gone`);
  tree.git('commit', '-qm', 'Add a submodule');
  const apps = await tree.apps();
  expect([apps['argocd.lab'].names, apps.one.names]).toEqual([['own'], ['web']]);
});

test("an Application of a set may render the root's folder, and so the set itself", async () => {
  const apps = await argoTree({
    ...WEB,
    'root/own.yaml': configMap('own'),
    'root/set.yaml': applicationSet('all', {
      generators: [list('root', 'web')],
      template: { metadata: { name: '{{n}}' }, spec: applicationSpec('argocd', { path: '{{n}}' }) },
    }),
  }).apps();
  expect(Object.values(apps).map(({ name, names, error }) => [name, names, error])).toEqual([
    ['argocd.lab', [], undefined],
    ['applicationset.all', [], undefined],
    ['root', ['own'], undefined],
    ['web', ['web'], undefined],
  ]);
});

test('argocd-cm counts wherever the tree renders it, and config.toml has the last word', async () => {
  const files = {
    ...WEB,
    'built/kustomization.yaml': 'resources: [../web/a.yaml]',
    'mixed/all.yaml': [deployment('web'), statefulSet('db'), configMap('kept')],
    'argo/cm.yaml': argocdCm({
      'kustomize.buildOptions': '--enable-helm --enable-managedby-label',
      'resource.inclusions': '[{kinds: [ConfigMap, Deployment]}, {kinds: ["*"], clusters: [https://elsewhere]}]',
      'resource.customizations':
        'ConfigMap: {ignoreDifferences: "jsonPointers: [/old]"}\n"*/*": {ignoreDifferences: "jsonPointers: [/all]"}',
      'resource.customizations.ignoreDifferences.ConfigMap': 'jsonPointers: [/data]',
      'resource.customizations.ignoreDifferences.apps_Deployment': 'jqPathExpressions: [repeat(.)]',
    }),
    'root/all.yaml': [web('web'), ...['argo', 'built', 'mixed'].map((path) => from(path, { path }))],
  };
  const apps = await argoTree(files).apps();
  expect(apps.web.policy.ignore).toMatchObject([
    { group: '', kind: 'ConfigMap', pointers: ['/data'], untilChanged: true },
    { group: '*', kind: '*', pointers: ['/all'] },
  ]);
  expect([apps.web.error, apps.argo.error, apps.built.error, apps.mixed.error]).toEqual([
    undefined,
    undefined,
    expect.stringMatching(/^root\/all.yaml:\d+: argocd-cm: kustomize.buildOptions has --enable-managedby-label/),
    expect.stringContaining('apps_Deployment uses more of jq'),
  ]);

  const table = '[argocd.lab.argocd_cm]\n"resource.customizations.ignoreDifferences.apps_Deployment" = ""';
  const { mixed, built } = await argoTree(files, `${table}\n"kustomize.enable" = "false"`).apps();
  expect([mixed.error, mixed.names, mixed.warnings[0].code]).toEqual([undefined, ['web', 'kept'], 'excluded']);
  expect(['StatefulSet', 'Deployment'].map((kind) => !!mixed.spare({ group: 'apps', kind }))).toEqual([true, false]);
  expect(built.error).toContain('kustomize.enable turns off kustomize');
});

const ECHO = {
  'chart/Chart.yaml': 'apiVersion: v2\nname: echo\nversion: 1.0.0\n',
  'chart/values.yaml': 'enabled: true\nreplicas: 3\n',
  'chart/templates/a.yaml':
    'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Release.Name }}}\ndata: {v: {{ toJson .Values | quote }}}\n',
};
const valuesOf = ({ resources }) => JSON.parse(resources.find(({ sharedAs }) => !sharedAs).resource.data.v);

test("values that only turn things off are honoured, but a set's template cannot hold a null", async () => {
  const source = (valuesObject) => ({ path: 'chart', helm: { valuesObject } });
  const apps = await argoTree({
    ...ECHO,
    'root/all.yaml': [
      from('zero', source({ enabled: false, replicas: 0 })),
      from('unset', source({ replicas: null })),
      from('silent', {
        path: 'chart',
        kustomize: { images: [] },
        directory: { recurse: false, jsonnet: { libs: [] } },
      }),
      applicationSet('all', {
        generators: [list('made')],
        template: {
          metadata: { name: '{{n}}' },
          spec: applicationSpec('shop', source({ replicas: null, n: '{{n}}' })),
        },
      }),
    ],
  }).apps();
  expect([apps.zero, apps.unset, apps.silent, apps.made].map(valuesOf)).toEqual([
    { enabled: false, replicas: 0 },
    { enabled: true },
    { enabled: true, replicas: 3 },
    { enabled: true, replicas: 3, n: 'made' },
  ]);
});

test("an override file may spell a field in any case, as Image Updater does, and a value's key keeps its own", async () => {
  const apps = await argoTree({
    ...ECHO,
    'chart/.argocd-source-web.yaml': {
      helm: {
        releaseName: null,
        valuesobject: { Values: 1 },
        parameters: [{ name: 'tag', value: '12', forcestring: true }],
      },
    },
    'chart/.argocd-source-typo.yaml': { helm: { parameter: [] } },
    'root/all.yaml': ['web', 'typo'].map((name) => from(name, { path: 'chart', helm: { releaseName: 'kept' } })),
  }).apps();
  expect([apps.web.names, valuesOf(apps.web)]).toEqual([
    ['kept'],
    { enabled: true, replicas: 3, Values: 1, tag: '12' },
  ]);
  expect(apps.typo.error).toContain('helm.parameter is not a known field');
});

test.each([
  ['.spec.list[]?.a', ['spec.list.0.a', 'spec.list.1.a']],
  ['.spec.list[] | select(.a == "x" or (.a | startswith("z"))) | .b, .c', ['spec.list.0.b', 'spec.list.0.c']],
  ['.spec."odd.key", .spec["list"][1], .spec.["list"]', ['spec.odd.key', 'spec.list.1', 'spec.list']],
  ['.. | select(has("b") | not) | select(.a != null)', ['spec.list.1']],
  ['.spec.list[] | select(.b > 0 and (.a | IN("x", "z")))', ['spec.list.0']],
  ['.. | select(type == "object" and length == 1 and . != {} and .a != null)', ['spec.list.1']],
  ['.spec | keys', undefined],
  ['.spec[', undefined],
])('the jq path %s', (expression, paths) => {
  const object = { spec: { list: [{ a: 'x', b: 1 }, { a: 'y' }] } };
  expect(parseJqPath(expression)?.(object).map((path) => path.join('.'))).toEqual(paths);
});
