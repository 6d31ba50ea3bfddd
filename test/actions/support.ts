import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { setEnv, setImage } from '../../src/actions/set-containers.js';
import { writeFiles } from '../support/index.js';
import { ann, inProcess } from './in-process.js';

/** A Deployment as a person would write it. */
export function webYaml({ image = 'web:1', env = '', replicas = 0, name = 'web' } = {}) {
  return `# The storefront.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ${name}
spec:
  replicas: ${replicas}
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: main
          image: '${image}' # set by the release
          env:
            - name: MODE
              value: live
${env}          resources:
            requests: {cpu: 0.5}
`;
}

export const variable = (name, value) => `            - name: ${name}\n              value: ${value}\n`;

export const rollout = (group, name, spec) => ({
  apiVersion: `${group}/v1`,
  kind: 'Rollout',
  metadata: { name },
  spec,
});

export const WORKLOAD_REF = { workloadRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' } };

export const container = (live, index = 0) => live.spec.template.spec.containers[index];

export const liveImage = async (site, cluster = site.cluster) =>
  container(await cluster.get('Deployment', 'web', site.namespace)).image;

export const inRemote = (site, ...args) => site.git('--git-dir', site.remote, ...args);

export const headOf = (site, branch = 'main') => inRemote(site, 'rev-parse', branch);

/** The file as pushed, to its last newline. */
export const pushed = (site, path, branch = 'main') => `${inRemote(site, 'show', `${branch}:${path}`)}\n`;

export function hook(site, name, script) {
  writeFiles(site.remote, { [`hooks/${name}`]: `#!/bin/sh\n${script}\n` });
  chmodSync(join(site.remote, 'hooks', name), 0o755);
}

export const withoutGit = (site) => site.configure({ sources: { main: { url: join(site.dir, 'gone') } } });

/** A Deployment in few lines, of which the image, the variables and the pod's labels may be templates. */
export const workload = (
  image,
  { name = 'web', env = '[]', labels = 'tier: a', annotations = 'note: a' } = {},
) => `apiVersion: apps/v1
kind: Deployment
metadata: {name: ${name}}
spec:
  selector: {matchLabels: {app: ${name}}}
  template:
    metadata:
      labels: {app: ${name}, ${labels}}
      annotations:
        ${annotations}
    spec:
      containers:
        - {name: main, image: "${image}", env: ${env}}
`;

export const chart = (template, values, folder = 'app') => ({
  [`${folder}/Chart.yaml`]: 'apiVersion: v2\nname: shop\nversion: 1.0.0\nappVersion: v0\n',
  [`${folder}/values.yaml`]: values,
  [`${folder}/templates/all.yaml`]: template,
});

/** By file, the lines that an edit removes and adds. */
export const changedLines = ({ files }) =>
  Object.fromEntries(files.map(({ path, diff }) => [path, diff.split('\n').filter((line) => /^[-+]/.test(line))]));

/** Previews set-image or set-env on a Deployment `web`, as for a pull request. */
export function previewEdit(site, change, app = 'shop') {
  const request = {
    app,
    clusters: [],
    object: { kind: 'deployment', name: 'web' },
    dryRun: true,
    pushBranch: 'review',
  };
  return inProcess(site).act((session) => (change.images ? setImage : setEnv)(session, ann, { ...request, ...change }));
}
