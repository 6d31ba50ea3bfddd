import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { parse } from 'yaml';
import { rewriteCalls } from '../../../src/render/helm/relay/rewrite.js';
import { crd } from '../../support/index.js';
import { project } from '../project.js';
import { CHART, holder } from './charts.js';

function useHelm3() {
  vi.stubEnv('PATH', `${process.env.TRUEUP_TEST_HELM_3}${delimiter}${process.env.PATH}`);
  expect(execFileSync('helm', ['version', '--short'], { encoding: 'utf8' })).toMatch(/^v3\./);
}

const HELMS = [
  ['the newest Helm', () => {}],
  ['Helm 3', useHelm3],
] as const;

const cluster = (...apiVersions: string[]) => ({ capabilities: async () => ({ kubeVersion: 'v1.31.2', apiVersions }) });

test.each([
  'now, keys and lookup outside an action',
  '{{ "now" }} {{ `}} {{ now }}` }} {{/* now }} {{ now */}} {{- /* uuidv4 */ -}}',
  '{{ .now }} {{ $keys := .Values.keys }} {{ $keys }} {{ .Values.lookup.values }} {{ nowhere }}',
  '{{ now',
])('no call is found in %s', (text) => {
  expect(rewriteCalls(text, true)).toBe(text);
});

test.each(HELMS)('a rewritten template gives what %s gives, however it writes its calls', async (_, use) => {
  use();
  const calls = [
    'randAlpha 5 | len',
    '7 | randNumeric | len',
    'len (default (randAscii (randInt 3 4)) "")',
    'printf "%T %T" (randInt 0 9) now',
    'randAlphaNum\n    9\n    | len',
    'len uuidv4',
    'gt now.Unix 5',
    '(now | dateModify "1h").After now',
    'date "2006" now | len',
    'randBytes 6 | b64dec | len',
    'shuffle "aaa"',
    'encryptAES "k" "text" | decryptAES "k"',
    'keys (dict "b" 1) (dict "a" 2) | sortAlpha | join "+"',
    'values (dict "a" (dict "b" 1.5)) | toJson',
    'lookup "v1" "Pod" "a" "b" | len',
    'tpl .Values.text . | len',
    '. | tpl "{{ tpl .Values.text . | len }}"',
    '(genSignedCertWithKey "a" nil nil 1 (genCAWithKey "c" 1 (genPrivateKey "ecdsa")) (genPrivateKey "ecdsa")).Cert | trunc 20',
    'include "size" (randAlpha 2)',
  ];
  const { render, work } = project({
    'app/Chart.yaml': CHART,
    'app/values.yaml': 'text: "{{ randAlpha 4 }}"',
    'app/templates/_size.tpl': '{{- define "size" }}{{ len . }}{{ end }}',
    'app/templates/a.yaml': `\ufeff{{- "" }}${holder('ConfigMap', 'a', ...calls.map((call, i) => `k${i}: {{ ${call} | quote -}}{{ "\\n" }}`))}
  {{- if randAlpha 1 }}
  named: "{{ template "size" randAlpha 3 }}{{ with $x := uuidv4}}{{ len $x }}{{ end }}"{{ end }}`,
  });
  const printed = execFileSync('helm', ['template', 'app'], { cwd: work, encoding: 'utf8' });
  const { errors, warnings, object } = await render();
  expect(errors).toEqual([]);
  expect(object('a')).toEqual(parse(printed.slice(printed.indexOf('apiVersion'))));
  expect(warnings).toMatchObject([{ code: 'lookup-offline', message: expect.stringContaining('Pod a/b') }]);
});

test('calls are found in a packed subchart and in text for tpl, and an error keeps its line', async () => {
  const { render, work, commit } = project({
    'app/Chart.yaml': CHART,
    'app/.helmignore': 'db.yaml',
    'app/values.yaml': 'db: {text: "{{ randAlpha 9 }}"}',
    'db/Chart.yaml': CHART.replace('shop', 'db'),
    [`db/templates/${'long/'.repeat(25)}db.yaml`]: holder(
      'ConfigMap',
      'db',
      'a: x{{ tpl .Values.text . }}',
      'b: {{ uuidv4 }}',
      'c: d',
    ),
  });
  execFileSync('helm', ['package', 'db', '--destination=app/charts'], { cwd: work });
  commit({});
  expect((await render()).find('db').volatileAt).toEqual(['/data/a', '/data/b']);
  commit({ 'app/templates/a.yaml': '{{ $word := randAlpha\n 30 }}\n{{ fail (print "bad " $word) }}' });
  expect((await render()).errors).toMatchObject([
    { source: 'app/templates/a.yaml:3', message: expect.stringMatching(/bad \*\*\*$/) },
  ]);
  writeFileSync(join(work, 'app/charts/db-1.0.0.tgz'), 'not found');
  commit({});
  expect((await render()).errors).toMatchObject([
    { code: 'chart-dependency', message: expect.stringContaining('db-1.0.0.tgz') },
  ]);
});

test.each(HELMS)(
  "with %s the APIs are the cluster's and those in the crds/ of the charts that are on",
  async (_, use) => {
    use();
    const { render } = project({
      'app/Chart.yaml': `${CHART}dependencies: [{name: extra, condition: extra.enabled}]`,
      'app/values.yaml': 'extra: {enabled: false}',
      'app/crds/own.yaml': JSON.stringify(crd('own.example.com')),
      'app/charts/extra/Chart.yaml': CHART.replace('shop', 'extra'),
      'app/charts/extra/crds/off.yaml': JSON.stringify(crd('off.example.com')),
      'app/templates/a.yaml': holder('ConfigMap', 'a', 'apis: {{ sortAlpha .Capabilities.APIVersions | join " " }}'),
    });
    const apis = async (request) => (await render('app', request)).object('a').data.apis.split(' ');
    const own = ['own.example.com/v1', 'own.example.com/v1/Widget'];
    expect(await apis(cluster('policy/v1', 'v1', 'v1/Pod'))).toEqual([...own, 'policy/v1', 'v1', 'v1/Pod']);
    expect(await apis({})).toEqual(expect.arrayContaining([...own, 'apps/v1']));
  },
);
