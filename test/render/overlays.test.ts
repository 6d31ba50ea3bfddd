import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ageKey, configMap, everythingIn, project, sops } from './project.js';

const job = (metadata: string, image: string) =>
  `apiVersion: batch/v1\nkind: Job\nmetadata: ${metadata}\nspec: {template: {spec: {containers: [{name: a, image: "${image}"}]}}}\n`;

test('an overlay changes a chart, and each object keeps its file, its marks and its secrets', async () => {
  const { identity, recipient } = await ageKey();
  const { render, home, cache, commit } = project(
    {
      'app/Chart.yaml': 'apiVersion: v2\nname: web\nversion: 1.0.0\n',
      'app/secret.yaml': sops('secret.yaml', 'token: hunter2hunter2\n', '--age', recipient),
      'app/crds/a.yaml': 'apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: a.b.c}',
      'app/templates/pod.yaml': `apiVersion: v1\nkind: Pod\nmetadata: {name: web}
spec: {containers: [{name: a, image: "web:1", args: ["\${HOME}"], env: [{name: TOKEN, value: "{{ .Values.token }}"}]}]}`,
      'app/templates/hooks.yaml': [
        job('{name: twice, annotations: {helm.sh/hook: pre-install}}', 'web:1'),
        job('{name: twice, annotations: {helm.sh/hook: pre-upgrade}}', 'web:1'),
        job('{generateName: nameless-, annotations: {helm.sh/hook: post-install}}', 'web:1'),
      ].join('---\n'),
      'patches/edge.yaml': `apiVersion: v1\nkind: Pod\nmetadata: {name: web}
spec: {containers: [{name: a, env: [{name: TIER, value: "\${tier}"}]}]}`,
      'part/kustomization.yaml': 'kind: Component\nresources: [map.yaml]',
      'part/map.yaml': configMap('added'),
    },
    `[clusters.lab]\nvars = { tier = "core", tag = "2" }
[apps.app]\npath = "app"\nsubstitute = true\nsops_key_file = "key"\nvars = { tier = "edge" }\nhelm.values = ["secret.yaml"]
[apps.app.kustomize]\nnamespace = "\${tier}"\nimages = [{ name = "web", new_tag = "\${tag}" }]
components = ["../part"]\npatches = [{ path = "/patches/\${tier}.yaml" }]`,
  );
  writeFileSync(join(home, 'key'), identity);
  const { errors, resources, find } = await render();
  expect(errors).toEqual([]);
  expect(find('web')).toMatchObject({ source: 'app/templates/pod.yaml', secretAt: ['/spec/containers/0/env/1/value'] });
  expect(find('web').resource.metadata).toEqual({ name: 'web', namespace: 'edge' });
  expect(find('web').resource.spec).toMatchObject({
    containers: [{ image: 'web:2', args: ['${HOME}'], env: [{ value: 'edge' }, { value: 'hunter2hunter2' }] }],
  });
  expect([find('a.b.c').chartCrd, find('added').source]).toEqual([true, 'part/map.yaml']);
  const jobs = resources.map(({ resource }) => resource).filter(({ kind }) => kind === 'Job');
  expect(jobs.map(({ metadata }) => `${metadata.name} ${metadata.annotations['helm.sh/hook']}`).sort()).toEqual([
    ' post-install',
    'twice pre-install',
    'twice pre-upgrade',
  ]);
  expect(JSON.stringify(jobs)).not.toContain('web:1');
  expect(everythingIn(cache)).not.toContain('hunter2hunter2');

  commit({ 'patches/edge.yaml': configMap('absent') });
  expect(await render()).toMatchObject({
    resources: [],
    errors: [{ code: 'kustomize-failed', source: 'config.toml' }],
  });
});
