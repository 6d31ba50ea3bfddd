import { beforeAll, expect, test } from 'vitest';
import { append, FIXTURE, listFixture } from './fixture.js';
import { ours } from './jinja/compare.js';
import { codeRepo, lister, URL } from './saas/support.js';

const WRITTEN = '[y, N, 089, 1e3, 0o17, 1234e56, 1:30, yes]';
const MEANT = ['y', 'N', '089', '1e3', '0o17', '1234e56', 90, true];
const object = (kind: string, list: string): string =>
  `{apiVersion: v1, kind: ${kind}, metadata: {name: a}, n: ${list}}`;
const TEMPLATE = 'kind: Template\nparameters:\n- name: A\n  value: 089\n';

let list;

beforeAll(async () => {
  const code = codeRepo({
    'plain/a.yml': object('ConfigMap', WRITTEN),
    'chart/Chart.yaml': 'apiVersion: v2\nname: a\nversion: 1.0.0\n',
    'chart/templates/a.yaml': object('ConfigMap', WRITTEN),
    'written.yml': `${TEMPLATE}objects:\n- ${object('ConfigMap', WRITTEN)}`,
    'filled.yml': `${TEMPLATE}objects:\n- ${object('ConfigMap', '"${{A}}"')}`,
    'number.yml': `${TEMPLATE}# A comment.\n- name: B\n  value: 1:30\nobjects: []`,
    'required.yml': `${TEMPLATE}\n- name: B\n  required: yes\nobjects: []`,
    'large.yml': `${TEMPLATE}objects: [99999999999999999999]`,
  });
  list = await lister({ remotes: code.remotes });
});

function deploy(fields: string) {
  return list({
    'data/saas.yml': `$schema: /app-sre/saas-file-2.yml
name: shop
managedResourceTypes: [ConfigMap]
resourceTemplates:
- {name: web, url: "${URL}", ${fields}, targets: [{namespace: {$ref: /stage.yml}, ref: main}]}`,
  });
}

test.each([
  ['a saas directory', 'provider: directory, path: /plain'],
  ["a chart's output", 'provider: helm, path: /chart'],
  ['an OpenShift template', 'path: /written.yml'],
  ['a data file', `path: /filled.yml, parameters: {A: ${WRITTEN}}`],
])('%s is read as PyYAML reads it', async (_, fields) => {
  const { app, errors } = await deploy(fields);
  expect([errors, app.objects.a.n]).toEqual([[], MEANT]);
});

test.each([
  ['number.yml', /number.yml:7 the value of B must be a string/],
  ['required.yml', /required.yml:6 no value is given/],
  ['large.yml', /large.yml:5 .* 64 bits/],
])('an error in the OpenShift template %s names its own line', async (file, message) => {
  expect((await deploy(`path: /${file}`)).errors).toEqual([expect.stringMatching(message)]);
});

test('a resource and a rendered template are read as PyYAML reads them, and a .json data file as JSON', async () => {
  const { apps, errors } = await listFixture({
    'resources/a.yml': object('Service', WRITTEN),
    'resources/b.j2': object('ConfigMap', '[{{ n }}, {{ word }}]'),
    'data/new.json': `{"$schema": "/openshift/namespace-1.yml", "name": "new",
      "cluster": {"$ref": "/clusters/dev.yml"},
      "managedResourceTypes": ["Service", "ConfigMap"],
      "openshiftResources": [
        {"provider": "resource", "path": "/a.yml"},
        {"provider": "resource-template", "path": "/b.j2", "variables": {"n": 1e3, "word": "y"}}]}`,
  });
  expect(errors).toEqual([]);
  expect(apps['dev resources/new'].resources.map(({ resource }) => resource.n)).toEqual([MEANT, [1000, 'y']]);
});

test("a template loops over a data file's mapping in the bundler's sorted order", async () => {
  const keys = (mapping: string): string => `{% for key in ${mapping} %}{{ key }}, {% endfor %}`;
  const { apps, errors } = await listFixture({
    'resources/a.j2': object('ConfigMap', `[${keys('env')}${keys('resource.namespace.labels')}]`),
    'data/new.yml': `$schema: /openshift/namespace-1.yml
name: new
labels: {zone: a, area: b}
cluster: {$ref: /clusters/dev.yml}
managedResourceTypes: [ConfigMap]
openshiftResources:
- {provider: resource-template, path: /a.j2, variables: {env: {port: 1, Zone: 2, host: 3}}}`,
  });
  expect(errors).toEqual([]);
  expect(apps['dev resources/new'].resources[0].resource.n).toEqual(['Zone', 'host', 'port', 'area', 'zone']);
});

test('a fault under a key such as y is reported at its line', async () => {
  const file = 'data/new.yml';
  const start = { [file]: FIXTURE['data/services/edge/prod.yml'].replace(/^(name|labels):.*\n/gm, '') };
  const changed = append(file, 'name: new\nlabels:\n  n: n\n  y: 1:30', start);
  const line = changed[file].split('\n').length - 1;
  expect((await listFixture(changed)).errors).toEqual([`${file}:${line} labels.y must be a string: put it in quotes`]);
});

test("yaml_to_dict gives Python's values, and refuses a time", async () => {
  expect(await ours("{{ '[n, 1e3, 1:30, 1.0]' | yaml_to_dict }}")).toEqual({ output: "['n', '1e3', 90, 1.0]" });
  expect(await ours("{{ '[!!float 010, !!timestamp 2030-01-31]' | yaml_to_dict | join(' ') }}")).toEqual({
    output: '10.0 2030-01-31',
  });
  expect((await ours("{{ '!!binary aGk=' | yaml_to_dict }}")).error).toMatch(/tag is not supported/);
  expect((await ours("{{ '2030-01-31T10:00:00Z' | yaml_to_dict }}")).error).toMatch(
    /a date with a time.* needs quotes/,
  );
});
