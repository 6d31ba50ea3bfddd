import { stringify } from 'yaml';
import { project } from '../../render/project.js';

const definition =
  (apiVersion: string, kind: string, defaults = {}) =>
  (name: string, spec = {}, metadata = {}) => ({
    apiVersion,
    kind,
    metadata: { name, namespace: 'flux-system', ...metadata },
    spec: { interval: '10m', ...defaults, ...spec },
  });

export const OWN = { kind: 'GitRepository', name: 'flux-system', namespace: 'flux-system' };

const bareKustomization = definition('kustomize.toolkit.fluxcd.io/v1', 'Kustomization', {
  prune: true,
  sourceRef: OWN,
});

/** By default it renders the folder of its name. */
export const kustomization = (name: string, spec = {}, metadata = {}) =>
  bareKustomization(name, { path: `./${name}`, ...spec }, metadata);
export const helmRelease = definition('helm.toolkit.fluxcd.io/v2', 'HelmRelease');
export const source = (kind: string, name: string, spec, metadata = {}) =>
  definition('source.toolkit.fluxcd.io/v1', kind)(name, spec, metadata);

/** The `chart` of a HelmRelease whose chart lies in the tree's own repository. */
export const ownChart = (chart = './chart', spec = {}) => ({ chart: { spec: { chart, sourceRef: OWN, ...spec } } });

export const controller = (name: string, version: string, ...args: string[]) => ({
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { name, namespace: 'flux-system' },
  spec: { template: { spec: { containers: [{ name: 'manager', image: `ghcr.io/fluxcd/${name}:${version}`, args }] } } },
});

/** Its one ConfigMap shows what the chart was rendered with. */
export const ECHO = {
  'chart/Chart.yaml': 'apiVersion: v2\nname: echo\nversion: 1.0.0\n',
  'chart/values.yaml': 'word: default\n',
  'chart/templates/echo.yaml': `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: "{{ .Release.Name }}"}
data: {values: {{ toJson .Values | quote }}, version: "{{ .Chart.Version }}", namespace: "{{ .Release.Namespace }}", word: "{{ .Values.word }}"}\n`,
};

/** An object or a list of them becomes YAML. */
export function asFiles(files: Record<string, unknown>) {
  const isText = (content) => content === null || typeof content === 'string' || 'link' in content;
  const yaml = (content) =>
    [content]
      .flat()
      .map((each) => stringify(each, { version: '1.1', aliasDuplicateObjects: false }))
      .join('---\n');
  return Object.fromEntries(
    Object.entries(files).map(([name, content]) => [name, isText(content) ? content : yaml(content)]),
  );
}

/** A tree whose top is `root/`, listed and rendered in this process. */
export function fluxTree(files: Record<string, unknown>, config = '') {
  const tree = project(asFiles(files), `[flux.lab]\npath = "root"\n${config}`);
  return {
    ...tree,
    commit: (changes: Record<string, unknown>) => tree.commit(asFiles(changes)),

    /** Every app by name, with its rendering and its `objects` by name. */
    async apps(request = {}) {
      const { apps } = await tree.list();
      const rendered = apps.map(async (app) => {
        const resolved = await app.resolve(request).catch((error) => ({
          render: async () => ({
            resources: [],
            warnings: [],
            errors: [{ code: error.code, message: error.message, source: error.source }],
          }),
        }));
        const rendering = await resolved.render();
        const objects = Object.fromEntries(
          rendering.resources.map(({ resource }) => [resource.metadata.name, resource]),
        );
        return [app.name, { ...app, ...rendering, ...resolved, objects }];
      });
      return Object.fromEntries(await Promise.all(rendered));
    },
  };
}

export const errorsOf = (apps) =>
  Object.fromEntries(
    Object.entries<{ errors: object[] }>(apps).flatMap(([name, { errors }]) =>
      errors.length > 0 ? [[name, errors]] : [],
    ),
  );
