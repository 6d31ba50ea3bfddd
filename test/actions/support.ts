import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { writeFiles } from '../support/index.js';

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
