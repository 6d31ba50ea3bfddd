import { X509Certificate } from 'node:crypto';
import { expect, test, vi } from 'vitest';
import { isExpiring, recallByPlace, valuesToRemember } from '../../../src/render/helm/generated/keep.js';
import { placesOf } from '../../../src/render/helm/generated/places.js';
import { configMap } from '../../support/index.js';
import { project } from '../project.js';
import { CHART, holder, isSignedBy } from './charts.js';

/** Renders a chart again and again, each time as if the rendering before had been delivered. */
function released(template: string, values: object, host = {}) {
  const made = project({
    'app/Chart.yaml': CHART,
    'app/templates/a.yaml': template,
    'app/values.yaml': JSON.stringify(values),
  });
  let release;
  const releaseHost = async () => ({
    record: release?.record,
    memory: async () => release?.memory,
    secret: 'memory',
    hasObjects: !!release,
    installed: !!release,
    live: async () => undefined,
    helmRelease: async () => undefined,
    ...host,
  });
  return async (changes = {}) => {
    made.commit({ 'app/values.yaml': JSON.stringify({ ...values, ...changes }) });
    const rendering = await made.render('app', { releaseHost });
    expect(rendering.errors).toEqual([]);
    ({ release } = rendering);
    return rendering;
  };
}

test('a certificate near its end is renewed with what it signed, by a delivery and by nothing else', async () => {
  const render = released(
    `{{ $key := genPrivateKey "ecdsa" }}{{ $ca := genCAWithKey "ca" 30 $key }}
${holder('Secret', 's', 'ca: {{ quote $ca.Cert }}', 'crt: {{ (genSignedCertWithKey "a" nil nil 900 $ca $key).Cert | quote }}', 'step: x{{ .Values.step }}')}`,
    { step: 1 },
  );
  const first = (await render()).object('s').stringData;
  const end = Date.parse(new X509Certificate(first.ca).validTo);
  const daysBefore = (days: number) => end - days * 86_400_000;
  expect([11, 9].map((days) => isExpiring({ Cert: first.ca, Key: '' }, daysBefore(days)))).toEqual([false, true]);
  vi.useFakeTimers({ toFake: ['Date'], now: daysBefore(9) });
  try {
    expect((await render()).object('s').stringData).toEqual(first);
    const { object, release } = await render({ step: 2 });
    const { ca, crt } = object('s').stringData;
    expect([ca === first.ca, isSignedBy(crt, ca), release.notices.length]).toEqual([false, true, 2]);
  } finally {
    vi.useRealTimers();
  }
});

test('what an earlier trueup delivered stays as it is, with its digests, until git changes it', async () => {
  const data = { url: 'db://u:oldoldoldold@one', sum: 'a'.repeat(64) };
  const isDelivered = vi.fn(async () => true);
  const render = released(
    holder(
      'ConfigMap',
      'a',
      'url: db://u:{{ randAlpha 12 }}@{{ .Values.host }}',
      'sum: {{ randAlpha 9 | sha256sum | quote }}',
    ),
    { host: 'one' },
    { hasObjects: true, installed: true, isDelivered, live: async () => configMap('a', data) },
  );
  const first = await render();
  expect([first.object('a').data, first.release.record]).toEqual([
    data,
    expect.objectContaining({ revision: 1, inherited: true }),
  ]);
  const next = await render({ host: 'two' });
  expect(next.object('a').data).toEqual({ ...data, url: 'db://u:oldoldoldold@two' });
  expect(next.release.record).toMatchObject({ revision: 2, isInstall: false });
  expect([next.release.record.inherited, isDelivered.mock.calls.length]).toEqual([undefined, 1]);
});

test('with no cluster and no keys, two commits differ where a sync would change something, and nowhere else', async () => {
  const { render, commit } = project({
    'app/Chart.yaml': CHART,
    'app/values.yaml': 'word: one',
    'app/templates/a.yaml': holder(
      'Secret',
      's',
      'a: {{ htpasswd "u" .Values.word }}',
      'b: {{ uuidv4 }} {{ now }}',
      'c: {{ (genCA "c" 1).Key | quote }}',
    ),
  });
  const data = async () => (await render('app', { sealed: true })).object('s').stringData;
  const before = await data();
  commit({ 'app/values.yaml': 'word: two' });
  expect(await data()).toEqual({ ...before, a: expect.not.stringContaining(before.a) });
});

/** One run in which each `[line, text]` is a call, whose value takes the place of `$` in the text of a file. */
function run(prefix: string, ...lines: [string, string][]) {
  const calls = lines.map(([line], i) => ({
    generator: 'randAlpha',
    args: '9',
    file: 'a.yaml',
    line,
    turn: lines.slice(0, i).filter(([other]) => other === line).length,
    value: `${prefix}-value-${i}`,
  }));
  const file = lines.map(([, text], i) => text.replace('$', calls[i].value)).join('\n');
  return { calls, places: placesOf([{ resource: configMap('a', { file }), source: '' }], calls, 'shop') };
}

test.each([
  [
    'a loop gains an item in front',
    [['x', 'b=$']],
    [
      ['x', 'a=$'],
      ['x', 'b=$'],
    ],
    [undefined, 0],
  ],
  [
    'two lines change places and are reworded',
    [
      ['x', 'a=$'],
      ['y', 'b=$'],
    ],
    [
      ['p', 'b=$'],
      ['q', 'a=$'],
    ],
    [1, 0],
  ],
  ['the text before it changes', [['x', 'me:$']], [['x', 'you:$']], [0]],
  [
    'a hashed value gains a neighbour',
    [['x', 'hashed']],
    [
      ['y', 'hashed'],
      ['x', 'hashed'],
    ],
    [undefined, 0],
  ],
  ["a hashed value's line is reworded", [['x', 'hashed']], [['y', 'hashed']], [0]],
])('a value stays with its owner when %s', (_, before, after, expected) => {
  const [old, probe] = [run('old', ...before), run('new', ...after)];
  const recall = recallByPlace(valuesToRemember(old.calls, old.places, []), probe.calls, probe.places);
  expect(probe.calls.map((call) => recall(call, []))).toEqual(expected.map((i) => old.calls[i]?.value));
});

test.each([
  ['shop', 'old-value-0'],
  ['other', undefined],
])('a value of the release in shop, when its object begins to name the namespace %s', (namespace, expected) => {
  const [old, { calls }] = [run('old', ['x', '$']), run('new', ['x', '$'])];
  const resource = { ...configMap('a', { file: calls[0].value }), metadata: { name: 'a', namespace } };
  const places = placesOf([{ resource, source: '' }], calls, 'shop');
  expect(recallByPlace(valuesToRemember(old.calls, old.places, []), calls, places)(calls[0], [])).toBe(expected);
});
