import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'smol-toml';
import { expect } from 'vitest';
import { createRepo, tempDir, trueup } from '../../support/index.js';

export const object = (apiVersion, kind, name, rest = {}, metadata = {}) => ({
  apiVersion,
  kind,
  metadata: { name, ...metadata },
  ...rest,
});

/** A policy on ConfigMaps, and its binding. */
export function policy(name, expression, { spec = {}, binding = {} } = {}) {
  const api = 'admissionregistration.k8s.io/v1';
  const rule = { apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE', 'UPDATE'], resources: ['configmaps'] };
  const validations = [{ expression, message: `it breaks ${name}` }];
  return [
    object(api, 'ValidatingAdmissionPolicy', name, {
      spec: { matchConstraints: { resourceRules: [rule] }, validations, ...spec },
    }),
    object(api, 'ValidatingAdmissionPolicyBinding', name, {
      spec: { policyName: name, validationActions: ['Deny'], ...binding },
    }),
  ];
}

/** A repository and its config. The clusters' kubeconfig and the apps' key do not exist. */
export function project(apps: Record<string, object>, config = {}) {
  const dir = tempDir();
  const repo = createRepo(dir);
  const configFile = join(dir, 'config.toml');
  const settings = {
    cache_dir: 'cache',
    sources: { main: { url: repo.work, ref: 'main' } },
    clusters: { lab: { kubeconfig: 'nowhere' } },
    apps: Object.fromEntries(Object.entries(apps).map(([name, keys]) => [name, { path: name, ...keys }])),
    ...config,
  };
  writeFileSync(configFile, stringify(settings));
  const run = (args: string[], env = {}) => trueup(['--config', configFile, 'diff', ...args], { cwd: dir, env });
  return {
    ...repo,
    dir,
    run,
    /** The text at a `file:line`. */
    lineAt(place: string) {
      const [file, line] = place.split(':');
      return readFileSync(join(repo.work, file), 'utf8').split('\n')[Number(line) - 1].trim();
    },
    /** The JSON report, with each change under `Kind name`. */
    async rehearse(args: string[], status: number, env = {}) {
      const result = await run([...args, '--rehearse', '--output', 'json'], env);
      expect(result.status, result.said).toBe(status);
      const report = JSON.parse(result.stdout);
      const all = (field) => (report.apps ?? []).flatMap((app) => app[field]);
      const changes = Object.fromEntries(all('changes').map((change) => [`${change.kind} ${change.name}`, change]));
      return { ...result, ...report, changes, warnings: all('warnings'), appErrors: all('errors') };
    },
  };
}
