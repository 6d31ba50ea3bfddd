// One tree with every feature whose result Argo CD's own programs decide.
import { configMap, deployment } from '../../support/index.js';
import {
  application,
  applicationSet,
  applicationSpec,
  appProject,
  argocdCm,
  clusterSecret,
  IN_CLUSTER,
} from './definitions.js';

const yaml = (name: string, more = '') => `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\n${more}`;

const CHART = {
  'Chart.yaml': 'apiVersion: v2\nname: echo\nversion: 1.0.0\n',
  'values.yaml': 'a: chart\nkept: chart\n',
  'templates/echo.yaml': yaml(
    '{{ .Release.Name }}',
    `data:
  values: {{ toJson .Values | quote }}
  release: "{{ .Release.Namespace }} {{ .Release.IsInstall }} {{ .Release.Revision }}"
  cluster: "{{ .Capabilities.KubeVersion.Minor }} {{ .Capabilities.APIVersions.Has "made.up/v1" }}"
  found: "{{ len (lookup "v1" "Namespace" "" "default") }}"
`,
  ),
};

const under = (folder: string, files: object) =>
  Object.fromEntries(Object.entries(files).map(([name, text]) => [`${folder}/${name}`, text]));

const SOURCES = {
  ...under('chart', CHART),
  ...under('chart', {
    'f.yaml': 'a: file\nb: file\nc: file\n',
    'env/1.yaml': 'g: one\nh: one\n',
    'env/2.yaml': 'g: two\n',
    'note.txt': 'a,b\n',
  }),
  'values/helm-files.yaml': 'root: yes\n',
  ...under('strict', { ...CHART, 'values.schema.json': '{"required": ["absent"]}', 'crds/a.yaml': yaml('from-crds') }),
  ...under('overridden', CHART),
  'overridden/.argocd-source.yaml':
    'path: nowhere\nhelm:\n  releaseName: renamed\n  parameters: [{name: a, value: first}]\n',
  'overridden/.argocd-source-overridden.yaml':
    'helm:\n  releaseName: null\n  parameters: [{name: b, value: "2", forcestring: true}]\n',
  ...under('both', { ...CHART, 'kustomization.yaml': 'resources: [a.yaml]\n', 'a.yaml': yaml('kustomized') }),
  ...under('plain', {
    'a.yaml': yaml('a', '  namespace: default\n'),
    'b.json': JSON.stringify(configMap('b')),
    'list.yml': { apiVersion: 'v1', kind: 'List', items: [configMap('listed')] },
    'role.yaml': { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole', metadata: { name: 'plain' } },
    'values.yaml': 'replicas: 2\n',
    'broken.yaml': '{{ not: yaml\n',
    'marked.yaml': `# +argocd:skip-file-rendering\n${yaml('marked')}`,
    'notes.txt': yaml('text'),
    'deep/c.yaml': yaml('c'),
    'deep/er/d.yaml': yaml('d'),
    'deep/er/skip.yaml': yaml('skipped'),
  }),
  'jsonnet/main.jsonnet': `local map = import 'map.libsonnet';
function(count, name) [map(name + i, { word: std.extVar('word'), n: std.toString(std.extVar('n')), text: importstr '../chart/note.txt' }) for i in std.range(1, count)]`,
  'lib/map.libsonnet':
    "function(name, data) { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: name }, data: data }",
  'base/kustomization.yaml':
    'namePrefix: old-\nresources: [web.yaml]\ncommonAnnotations: {note: file}\nimages: [{name: web, newName: mirror/web, newTag: "5"}]\n',
  'base/web.yaml': deployment('web'),
  'extra/kustomization.yaml': 'apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nresources: [a.yaml]\n',
  'extra/a.yaml': yaml('extra'),
  'first/excluded.yaml': [
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'excluded' } },
    { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata: { name: 'excluded' } },
  ],
  'first/a.yaml': configMap('twice', { from: 'first' }),
  'second/a.yaml': configMap('twice', { from: 'second' }),
  'teams/Red_1/a.yaml': yaml('red'),
  'teams/old/a.yaml': yaml('old'),
  'teams/.hidden/a.yaml': yaml('hidden'),
  'sites/eu/one/config.json': '{"site": {"name": "one", "size": 12345678, "on": true, "tags": ["x"]}}',
  'sites/us/config.json': '[{"site": {"name": "two"}}, {"site": {"name": "three"}}]',
};

export const ARGOCD_CM = argocdCm({
  'kustomize.buildOptions': '--enable-helm --load-restrictor LoadRestrictionsNone',
  'resource.exclusions': '- {apiGroups: [""], kinds: [ServiceAccount], clusters: ["https://*"]}',
});

/** What was at the tag v1.2.0. */
export const TAGGED = { 'versioned/a.yaml': configMap('versioned', { at: '1.2.0' }) };

export function oracleTree({ repoURL, charts, registry, login }) {
  const spec = (namespace, source, more = {}) => applicationSpec(namespace, source, more, repoURL);
  const app = (name, source, more = {}) => application(name, spec(name, source, more));
  const helm = (name, options, path = 'chart') => app(name, { path, helm: options });
  const echo = (name, valuesObject, more = {}) => ({
    template: { metadata: { name }, spec: spec('sets', { path: 'chart', helm: { valuesObject } }) },
    ...more,
  });
  const list = (...elements) => ({ list: { elements } });
  const git = (more) => ({ git: { repoURL, revision: 'HEAD', ...more } });
  const teams = { directories: [{ path: 'teams/old', exclude: true }, { path: 'teams/*' }] };
  const patch = { target: { kind: 'Deployment' }, patch: '- {op: add, path: /spec/minReadySeconds, value: 3}' };
  const repository = (name, stringData) => ({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name, namespace: 'argocd', labels: { 'argocd.argoproj.io/secret-type': 'repository' } },
    stringData: { ...stringData, ...login },
  });

  const root = [
    ARGOCD_CM,
    clusterSecret('home', IN_CLUSTER, { env: 'prod' }, { zone: 'eu-1' }),
    repository('charts', { type: 'helm', name: 'charts', enableOCI: 'true', url: `${registry}/charts` }),
    repository('artifact', { type: 'oci', url: `oci://${registry}/artifact` }),
    app('flat', { path: 'plain' }),
    app('deep', { path: 'plain', directory: { recurse: true, include: '{deep/*,b.json}', exclude: '*skip*' } }),
    app('jsonnet', {
      path: 'jsonnet',
      directory: {
        jsonnet: {
          libs: ['lib'],
          extVars: [
            { name: 'word', value: '$ARGOCD_APP_NAME' },
            { name: 'n', value: '1 + 1', code: true },
          ],
          tlas: [
            { name: 'name', value: 'made-' },
            { name: 'count', value: '2', code: true },
          ],
        },
      },
    }),
    helm('helm-order', {
      valueFiles: ['f.yaml'],
      values: 'b: text\nonly: 1\n',
      valuesObject: { b: 'object', c: 'object', kept: null },
      parameters: [
        { name: 'forced', value: '1', forceString: true },
        { name: 'forced', value: '2' },
        { name: 'c', value: 'early' },
        { name: 'c', value: '7' },
        { name: 'list', value: '{x,y}' },
        {
          name: 'a\\.b[1].c',
          value: 'pa$word,$$x,${ARGOCD_APP_NAMESPACE},$ARGOCD_APP_PROJECT_NAME,$ARGOCD_APP_SOURCE_PATH',
        },
        {
          name: 'at',
          value:
            'r$ARGOCD_APP_REVISION_SHORT $ARGOCD_APP_REVISION_SHORT_8 $ARGOCD_APP_REVISION $ARGOCD_APP_SOURCE_REPO_URL',
        },
      ],
      fileParameters: [{ name: 'note', path: 'note.txt' }],
    }),
    helm('helm-files', {
      valueFiles: ['env/*.yaml', 'env/1.yaml', '/values/$ARGOCD_APP_NAME.yaml', 'absent.yaml', `${charts}/values.yaml`],
      ignoreMissingValueFiles: true,
      values: 'inline: on\n',
      releaseName: 'other',
      namespace: 'elsewhere',
      kubeVersion: '1.29.0',
      apiVersions: ['made.up/v1'],
    }),
    helm('helm-skips', { skipCrds: true, skipSchemaValidation: true, skipTests: true }, 'strict'),
    helm('helm-off', { valuesObject: { a: false, b: { c: 0, d: '' }, kept: null } }),
    app('overridden', { path: 'overridden' }),
    app('both', { path: 'both', helm: {} }),
    app('kustomize', {
      path: 'base',
      kustomize: {
        ...{ namePrefix: 'new-', nameSuffix: '-x', namespace: 'default', patches: [patch] },
        images: ['web:$ARGOCD_APP_NAME'],
        replicas: [{ name: 'web', count: '3' }],
        commonLabels: { team: '$ARGOCD_APP_NAME' },
        commonAnnotations: { note: '$ARGOCD_APP_NAME' },
        forceCommonAnnotations: true,
        components: ['../extra', '../absent'],
        ignoreMissingComponents: true,
      },
    }),
    app('labels', {
      path: 'base',
      kustomize: {
        images: [`web=other:5000/web@sha256:${'0'.repeat(64)}`],
        ...{ commonLabels: { team: 'a' }, labelWithoutSelector: true, labelIncludeTemplates: true },
        ...{ commonAnnotations: { of: '$ARGOCD_APP_NAME' }, commonAnnotationsEnvsubst: true },
      },
    }),
    app(
      'several',
      [
        { repoURL: charts, chart: 'echo', targetRevision: '1.x', helm: { valueFiles: ['$git/words.yaml'] } },
        { ref: 'git' },
        { path: 'first' },
        { path: 'second' },
      ],
      { source: { repoURL, path: 'plain' } },
    ),
    app('ranged', { path: 'versioned', targetRevision: '1.*' }),
    app('registry', { repoURL: `${registry}/charts`, chart: 'echo', targetRevision: '2.0.0' }),
    app('artifact', { repoURL: `oci://${registry}/artifact`, path: 'inner', targetRevision: 'one' }),
    application('parent', spec('argocd', { path: 'children' })),
    appProject('narrow', { sourceRepos: [repoURL], destinations: [{ name: 'home', namespace: 'narrow*' }] }),
  ];

  const go = { goTemplate: true };
  const children = [
    app(
      'narrow',
      { path: 'first' },
      { project: 'narrow', destination: { name: 'home', namespace: 'narrow' }, syncPolicy: { automated: {} } },
    ),
    app('narrow-kind', { path: 'plain' }, { project: 'narrow' }),
    app('outside', { path: 'first' }, { project: 'narrow' }),
    applicationSet('list', {
      generators: [
        {
          ...list({ n: 'a', values: { v: '1' } }, { n: 'b', values: { v: '2' } }),
          selector: { matchLabels: { 'values.v': '1' } },
        },
        { list: { elements: [], elementsYaml: '- "n": c\n', template: { metadata: { name: 'own-{{n}}' }, spec: {} } } },
      ],
      ...echo('list-{{ n }}', { '{{n}}': '{{values.v}} {{unknown}}', kept: null }),
    }),
    applicationSet('folders', {
      generators: [git({ ...teams, values: { where: '{{path}}' } })],
      ...echo('folder-{{path.basenameNormalized}}', { v: '{{path[0]}} {{path.basename}} {{values.where}}' }),
      syncPolicy: { preserveResourcesOnDeletion: true },
    }),
    applicationSet('files', {
      generators: [git({ files: [{ path: 'sites/*/config.json' }], pathParamPrefix: 'p' })],
      ...echo('file-{{site.name}}', {
        v: '{{site.size}} {{site.on}} {{site.tags.0}} {{p.path}} {{p.path.filename}} {{p.path[1]}}',
      }),
    }),
    applicationSet('clusters', {
      generators: [
        { clusters: { selector: { matchExpressions: [{ key: 'env', operator: 'In', values: ['prod'] }] } } },
      ],
      ...echo('cluster-{{nameNormalized}}', {
        v: '{{server}} {{metadata.labels.env}} {{metadata.annotations.zone}} {{project}}',
      }),
    }),
    applicationSet('flat-list', {
      generators: [{ clusters: { flatList: true, values: { of: '{{ .name }}' } } }],
      ...echo(
        'flat-list',
        { v: '{{ range .clusters }}{{ .values.of }} [{{ index .metadata.labels "absent" }}]{{ end }}' },
        go,
      ),
    }),
    applicationSet('matrix', {
      generators: [
        {
          matrix: {
            generators: [
              list({ top: 'teams', path: { basename: 'first' }, n: 3 }),
              git({ directories: [{ path: '{{ .top }}/R*' }] }),
            ],
          },
        },
      ],
      ...echo(
        'matrix-{{ index .path.segments 1 | normalize }}',
        {
          v: '{{ .path.basename }} {{ .path.path | upper }} {{ .n }} {{ .absent }} {{ .absent.deeper }} {{ .absent | default "d" }}',
          slugs:
            '{{ slugify 12 "Feature/a.long_branch name" }} {{ "Feature/a.long_branch" | slugify 11 false }} {{ slugify "A b" }}',
          yaml: '{{- $p := .path }}{{ toYaml $p.segments }} {{ (fromYaml "a: 1").a }}',
        },
        go,
      ),
    }),
    applicationSet('merge', {
      generators: [
        {
          merge: {
            mergeKeys: ['n'],
            generators: [
              list({ n: 'a', deep: { x: 1, y: 1 }, more: false }, { n: 'b', deep: { x: 1 }, more: true }),
              { matrix: { generators: [list({ n: 'a' }, { n: 'z' }), list({ deep: { y: 2 } })] } },
            ],
          },
        },
      ],
      ...echo('merge-{{ .n }}', { v: '{{ toJson .deep }}', gone: 'yes' }, go),
      goTemplateOptions: ['missingkey=error'],
      templatePatch:
        '{{ if .more }}spec: {project: narrow, source: {helm: {valuesObject: {patched: {{ .more }}, gone: null}}}}{{ else }}{}{{ end }}',
    }),
  ];
  const files = { ...SOURCES, 'root/all.yaml': root, 'children/all.yaml': children, 'words.yaml': 'word: lent\n' };
  return {
    definitions: [...root, ...children],
    files: { ...files, 'versioned/a.yaml': configMap('versioned', { at: 'head' }) },
  };
}
