// Each case is a small repository, one command, and the lines that it must change.
import { beforeAll, describe, expect, test } from 'vitest';
import { createSite } from '../support/index.js';
import { changedLines, chart, previewEdit, workload } from './support.js';

const SHA = `sha256:${'ab'.repeat(32)}`;
let site;

beforeAll(async () => {
  site = await createSite({ app: false });
});

/** Commits the files, with nothing else in the repository, and previews an edit of the app `shop`. */
async function edit({ files, app = {}, others = {} }, command) {
  const old = site.git('ls-files').split('\n').filter(Boolean);
  site.commit({ ...Object.fromEntries(old.map((path) => [path, null])), ...files });
  site.configure({ apps: undefined });
  site.configure({ apps: { shop: { path: 'app', ...app }, ...others } });
  return previewEdit(site, command);
}

const image = (...images) => ({ images });
const env = (...variables) => ({ variables, containers: [] });
const withValues = (...values) => ({ helm: { values: values.map((name) => `/${name}`) } });
const job = (name, image) =>
  `apiVersion: batch/v1\nkind: Job\nmetadata:\n  name: ${name}\nspec: {template: {spec: {containers: [{name: migrate, image: "${image}"}]}}}\n`;

describe('a chart', () => {
  const SPLIT =
    '{{ .Values.global.registry | default .Values.image.registry }}/{{ .Values.image.repository }}' +
    '{{ if .Values.image.digest }}@{{ .Values.image.digest }}{{ else }}:{{ .Values.image.tag | default .Chart.AppVersion }}{{ end }}';
  const split = (own) => ({
    files: {
      ...chart(
        workload(SPLIT),
        'global: {registry: ""}\nimage: {registry: docker.io, repository: r/web, tag: "", digest: ""}\nother: {tag: "", registry: docker.io}\n',
      ),
      'prod.yaml': own,
    },
    app: withValues('prod.yaml'),
  });

  test.each([
    [
      'the tag, where it is written',
      'image:\n  tag: v1 # live\n',
      'docker.io/r/web:v2',
      ['-  tag: v1 # live', '+  tag: v2 # live'],
    ],
    [
      "a tag that was the chart's appVersion, in an empty file",
      '# Production.\n',
      'docker.io/r/web:1.10',
      ['+image:', '+  tag: "1.10"'],
    ],
    ['a digest, with the tag left as it is', 'image:\n  tag: v1\n', `docker.io/r/web@${SHA}`, [`+  digest: ${SHA}`]],
    [
      'a tag in place of a digest',
      `image:\n  digest: ${SHA}\n`,
      'docker.io/r/web:v2',
      [`-  digest: ${SHA}`, '+  digest: ""', '+  tag: v2'],
    ],
    [
      'every part at once',
      '{}\n',
      'quay.io/s/shop:v2',
      ['-{}', '+image:', '+  tag: v2', '+  registry: quay.io', '+  repository: s/shop'],
    ],
  ])('with a split image takes %s', async (_name, own, wanted, lines) => {
    expect(changedLines(await edit(split(own), image(`main=${wanted}`)))).toEqual({ 'prod.yaml': lines });
  });

  test("gets an override in the app's own file when another app reads the value, and the migration follows", async () => {
    const web = workload('r/web:{{ .Values.tag }}', {
      labels: 'version: "{{ .Values.tag }}"',
      annotations: 'checksum: {{ .Values.tag | sha256sum }}',
    });
    const files = {
      ...chart(
        `${web}---\n${job('migrate-{{ .Values.tag | replace "." "-" }}', 'r/web:{{ .Values.tag }}')}`,
        'tag: "0"\n',
      ),
      'common.yaml': 'tag: v1.0\n',
      'prod.yaml': 'replicas: 3\n',
    };
    const others = { staging: { path: 'app', ...withValues('common.yaml') } };
    const report = await edit({ files, app: withValues('common.yaml', 'prod.yaml'), others }, image('main=r/web:v2.0'));
    expect(changedLines(report)).toEqual({ 'prod.yaml': ['+tag: v2.0'] });
    expect(report.otherUses.map(({ object, field }) => `${object} ${field}`).sort()).toEqual([
      'Deployment web spec.template.metadata.annotations.checksum',
      'Deployment web spec.template.metadata.labels.version',
      'Job migrate-v1-0 metadata.name',
      'Job migrate-v1-0 the image in container migrate',
    ]);
  });

  test("is given a tag for one image rather than the whole chart's, and a subchart's under its alias", async () => {
    const tagged = (name) => workload(`r/${name}:{{ .Values.${name}.tag | default .Values.global.tag }}`, { name });
    const files = {
      'app/Chart.yaml':
        'apiVersion: v2\nname: all\nversion: 1.0.0\ndependencies: [{name: shop, version: 1.0.0, alias: front}]\n',
      ...chart(`${tagged('web')}---\n${tagged('worker')}`, 'web: {tag: ""}\nworker: {tag: ""}\n', 'app/charts/shop'),
      'prod.yaml': 'global:\n  tag: v1\n',
    };
    const report = await edit({ files, app: withValues('prod.yaml') }, image('main=r/web:v2'));
    expect([changedLines(report), report.otherUses]).toEqual([
      { 'prod.yaml': ['+front:', '+  web:', '+    tag: v2'] },
      [],
    ]);
  });

  test('whose schema refuses the markers is searched by halves; an anchor carries its aliases along', async () => {
    const tag = { type: 'string', pattern: '^v[0-9]+$' };
    const files = {
      ...chart(workload('r/web:{{ .Values.tag }}-alpine'), 'a: {tag: v1}\nb: {tag: v1}\n'),
      'app/values.schema.json': { properties: { tag } },
      'prod.yaml': 'tag: &release v1\nnote: *release\n',
    };
    expect(changedLines(await edit({ files, app: withValues('prod.yaml') }, image('main=r/web:v2-alpine')))).toEqual({
      'prod.yaml': ['-tag: &release v1', '+tag: &release v2'],
    });
  });

  const ENV = `[{name: LOG_LEVEL, value: "{{ .Values.logLevel }}"}, {name: WORKERS, value: "{{ .Values.pool.size }}"},
            {{- range $name, $value := .Values.env }}{name: {{ $name }}, value: "{{ $value }}"},{{ end }}
            {{- range .Values.extraEnv }}{{ toJson . }},{{ end }}]`;
  const DEFAULTS =
    'logLevel: info\nother: info\npool: {size: 2}\nreplicas: 2\nenv: {TZ: UTC}\nextraEnv: []\nsidecar: {env: []}\n';

  test('takes variables in single values, maps and lists, all in one commit', async () => {
    const files = {
      ...chart(workload('r/web', { env: ENV }), DEFAULTS),
      'prod.yaml': 'extraEnv:\n  - name: OLD\n    value: x\n',
    };
    const report = await edit(
      { files, app: withValues('prod.yaml') },
      env('LOG_LEVEL=debug', 'WORKERS=8', 'NEW=1', 'OLD-', 'TZ-'),
    );
    expect(changedLines(report)['prod.yaml']).toEqual([
      ...['-  - name: OLD', '-    value: x', '+  - name: NEW', '+    value: "1"'],
      ...['+logLevel: debug', '+pool:', '+  size: 8', '+env:', '+  TZ: null'],
    ]);
  });

  test('shows no line of its values beside the edit if it makes a Secret', async () => {
    const secret =
      'apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData: {url: "db://{{ .Values.password }}@db"}\n';
    const files = {
      ...chart(`${workload('r/web:{{ .Values.tag }}')}---\n${secret}`, ''),
      'prod.yaml': 'password: hunter2\ntag: v1\n',
    };
    expect((await edit({ files, app: withValues('prod.yaml') }, image('main=r/web:v2'))).files[0].diff).toBe(
      '@@ -2,1 +2,1 @@\n-tag: v1\n+tag: v2',
    );
  });

  test.each([
    [
      'a computed value',
      'r/web:{{ .Values.major }}.{{ .Values.minor }}',
      'major: 11\nminor: 4\n',
      {},
      /computes it.*major in app\/values.yaml, minor in/,
    ],
    [
      'two values that would do',
      'r/web:{{ coalesce .Values.a.tag .Values.b.tag "v1" }}',
      'a: {tag: ""}\nb: {tag: ""}\n',
      {},
      /could be set by a.tag in .* or b.tag in/,
    ],
    [
      'a value that moves more',
      'r/web:{{ .Values.tag }}", imagePullPolicy: "{{ eq .Values.tag "v1" | ternary "Always" "Never" }}',
      'tag: v1\n',
      {},
      /tag in app\/values.yaml: it would also change .*imagePullPolicy/,
    ],
    [
      'a value that config.toml sets',
      'r/web:{{ .Values.tag }}',
      'tag: v0\n',
      { helm: { set: { tag: 'v1' } } },
      /helm.set in config.toml/,
    ],
  ])('refuses %s, and names the candidates', async (_name, template, values, app, message) => {
    await expect(edit({ files: chart(workload(template), values), app }, image('main=r/web:12.0'))).rejects.toThrow(
      message,
    );
  });
});

describe('an overlay', () => {
  const MODE = '[{name: HOST, value: db}, {name: MODE, value: live}]';
  // Only its kustomization tells of staging: the config has no such app.
  const overlay = (own, base = workload('r/web:v1', { env: MODE })) => ({
    files: {
      'base/kustomization.yaml': 'resources: [all.yaml]\n',
      'base/all.yaml': base,
      'staging/kustomization.yaml': 'resources: [../base]\n',
      'app/kustomization.yaml': 'resources: [../base]\n',
      ...own,
    },
  });
  const kustomization = (text) => ({ 'app/kustomization.yaml': `resources: [../base]\n${text}` });
  const TARGET = ['+patches:', '+- target:', '+    kind: Deployment', '+    name: web', '+  patch: |'];

  test.each([
    ['gets an entry of images', '', 'r/web:v2', ['+images:', '+- name: r/web', '+  newTag: v2']],
    [
      'has its entry edited',
      'images:\n  - name: r/web\n    newName: m/web\n    newTag: "1" # live\n',
      `m/web@${SHA}`,
      ['-    newTag: "1" # live', `+    digest: ${SHA}`],
    ],
    [
      'has one line of an inline patch edited',
      'patches:\n  - target: {kind: Deployment}\n    patch: |-\n      - op: replace # why\n        path: /spec/template/spec/containers/0/image\n        value: r/web:v1.5\n',
      'r/web:v2',
      ['-        value: r/web:v1.5', '+        value: r/web:v2'],
    ],
  ])('of a shared base %s', async (_name, own, wanted, lines) => {
    expect(changedLines(await edit(overlay(kustomization(own)), image(`main=${wanted}`)))).toEqual({
      'app/kustomization.yaml': lines,
    });
  });

  test('gets a patch where an entry of images would move another workload', async () => {
    const report = await edit(
      overlay({}, `${workload('r/web:v1')}---\n${workload('r/web:v1', { name: 'worker' })}`),
      image('main=r/web:v2'),
    );
    expect(changedLines(report)['app/kustomization.yaml']).toEqual(
      expect.arrayContaining([...TARGET, '+            image: r/web:v2']),
    );
    expect(report.otherUses).toEqual([]);
  });

  test('gets one patch for several variables, and a removal', async () => {
    const lines = changedLines(await edit(overlay({}), env('A=1', 'MODE-')))['app/kustomization.yaml'];
    expect(lines.slice(0, 5)).toEqual(TARGET);
    expect(lines.slice(-4).map((line) => line.slice(1).trim())).toEqual([
      '- name: A',
      'value: "1"',
      '- name: MODE',
      '$patch: delete',
    ]);
  });

  test.each([
    [
      'a custom kind, whose lists a merge patch would replace',
      workload('r/web:v1', { env: MODE }).replace('apps/v1', 'example.test/v1'),
      'A=1',
    ],
    ['a variable that must stay behind the one that it expands', undefined, 'URL=http://$(HOST)'],
  ])('gets a JSON patch for %s', async (_name, base, assignment) => {
    expect(changedLines(await edit(overlay({}, base), env(assignment)))['app/kustomization.yaml']).toEqual(
      expect.arrayContaining(['+    - op: test', '+      path: /spec/template/spec/containers/0/env/-']),
    );
  });
});
