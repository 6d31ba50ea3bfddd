import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'smol-toml';
import { stringify as yaml } from 'yaml';
import { AppDiscovery } from '../../../../src/apps/index.js';
import { loadSettings } from '../../../../src/config/load.js';
import { silentLogger as log } from '../../../../src/log/logger.js';
import { Remotes } from '../../../../src/sources/index.js';
import { treeOfFiles } from '../../../../src/sources/mount.js';
import { createRepo, tempDir } from '../../../support/index.js';
import { EVERY_INTEGRATION } from '../fixture.js';

export const SAAS = 'openshift-saas-deploy';
export const URL = 'https://git.example.invalid/remote.git';

export function template(objects, parameters: (string | object)[] = []) {
  const declared = parameters.map((each) => (typeof each === 'string' ? { name: each } : each));
  return { apiVersion: 'template.openshift.io/v1', kind: 'Template', objects, parameters: declared };
}

/** A repository at `URL`, and the `[[remotes]]` that lead to it. */
export function codeRepo(files) {
  const dir = tempDir();
  const repo = createRepo(dir);
  return { ...repo, first: repo.commit(files), remotes: [{ url: 'https://git.example.invalid/', mirror: `${dir}/` }] };
}

export const target = (namespace: string, more = {}) => ({
  namespace: { $ref: `/${namespace}.yml` },
  ref: 'main',
  ...more,
});

/** The saas file `shop`, with the one resource template `web`. */
export function saasFile(targets, file = {}, resourceTemplate = {}) {
  return {
    $schema: '/app-sre/saas-file-2.yml',
    name: 'shop',
    managedResourceTypes: ['ConfigMap', 'Secret', 'Deployment.apps'],
    imagePatterns: ['quay.io/shop/'],
    allowedSecretParameterPaths: ['shop', 'secret'],
    resourceTemplates: [{ name: 'web', url: URL, path: '/web.yml', targets, ...resourceTemplate }],
    ...file,
  };
}

/** The cluster `lab`, and on it a namespace in each of the environments `stage` and `prod`. */
export function fleet(names = { stage: 'stage', prod: 'prod' }) {
  const files = { 'data/lab.yml': { $schema: '/openshift/cluster-1.yml', name: 'lab' } };
  for (const [env, name] of Object.entries(names)) {
    files[`data/env-${env}.yml`] = { $schema: '/app-sre/environment-1.yml', name: env, labels: { type: env } };
    files[`data/${env}.yml`] = {
      $schema: '/openshift/namespace-1.yml',
      name,
      cluster: { $ref: '/lab.yml' },
      environment: { $ref: `/env-${env}.yml` },
    };
  }
  return files;
}

/** Gives a function that lists and renders the saas apps of `fleet()` and some more files, with no cluster. */
export async function lister(config) {
  const dir = tempDir();
  const toml = {
    cache_dir: 'cache',
    sources: { main: { url: dir } },
    app_interface: { integrations: EVERY_INTEGRATION },
    ...config,
  };
  writeFileSync(join(dir, 'config.toml'), stringify(toml));
  const settings = await loadSettings(join(dir, 'config.toml'));
  const fetcher = new Remotes(settings, log).forPass({});
  return async (files, request = {}) => {
    const texts = Object.entries({ ...fleet(), ...files }).map(([path, content]) => [
      path,
      { type: 'file', bytes: Buffer.from(typeof content === 'string' ? content : yaml(content, { version: '1.1' })) },
    ]);
    const tree = treeOfFiles('0'.repeat(40), new Map(texts));
    const listing = await new AppDiscovery(settings, log).list({ tree: async () => tree, urlOf: () => dir, fetcher });
    const apps = {};
    for (const app of listing.apps.filter(({ integration }) => integration === SAAS)) {
      const rendering = await (await app.resolve(request)).render();
      const objects = Object.fromEntries(rendering.resources.map(({ resource }) => [resource.metadata.name, resource]));
      apps[app.name.slice(SAAS.length + 1)] = { ...app, ...rendering, objects };
    }
    const errors = [...listing.errors, ...Object.values(apps).flatMap((app) => app.errors)];
    return {
      listing,
      apps,
      app: Object.values(apps)[0],
      errors: errors.map(({ source, message }) => `${source} ${message}`),
    };
  };
}
