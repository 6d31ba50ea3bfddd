import { join } from 'node:path';
import { expect, test } from 'vitest';
import { configMap, crd, defer, eventuallyPasses, job, rule, secret, unique, writes } from '../../support/index.js';
import { countingPath } from '../project.js';
import { chartSite, holder, warningsOf, workload } from './charts.js';

test('the revision moves with each delivery, and with nothing else', async () => {
  const site = await chartSite(
    {
      migrate: JSON.stringify(job('migrate-{{ .Release.Revision }}')),
      facts: holder('ConfigMap', 'facts', 'is: "{{ .Release.IsInstall }} {{ .Release.IsUpgrade }} {{ .Values.step }}"'),
      web: workload('roll: {{ randAlphaNum 8 | quote }}'),
      // It is there only while it is not, so it would come and go if the app's own objects were inputs.
      once: `{{ if not (lookup "v1" "ConfigMap" .Release.Namespace "once") }}${holder('ConfigMap', 'once', 'a: b')}{{ end }}`,
    },
    { step: 1 },
  );
  await site.report();
  const pods = await site.pods();
  site.setValues({ unused: true });
  await site.cluster.patch('ConfigMap', 'facts', site.namespace, { data: { is: 'edited' } });
  expect((await site.report(['sync', '--deep'])).actions).toEqual(['update ConfigMap facts']);
  expect(await site.data('facts')).toEqual({ is: 'true false 1' });

  site.setValues({ step: 2 });
  expect((await site.converge()).real.actions).toEqual([
    'create Job migrate-2',
    'delete ConfigMap once',
    'delete Job migrate-1',
    'update ConfigMap facts',
    'update Deployment web',
  ]);
  expect(await site.data('facts')).toEqual({ is: 'false true 2' });
  expect(await site.pods()).not.toEqual(pods);
});

test('what a chart looks up is a pinned input, and masked if it is a secret', async () => {
  const site = await chartSite({
    seen: `{{ $word := (lookup "v1" "Secret" .Release.Namespace "given").data.word | b64dec }}
${holder(
  'ConfigMap',
  'seen',
  'maps: "{{ range (lookup "v1" "ConfigMap" .Release.Namespace "").items }}{{ .metadata.name }} {{ end }}"',
  'word: {{ $word }}',
  'part: {{ $word | upper | trunc 5 }}',
)}`,
  });
  const give = (object) => site.cluster.apply(object, { namespace: site.namespace });
  await give(secret('given', { word: 'quixotic-horse' }));
  await give(configMap('facts'));
  const { PATH, starts } = await countingPath(site.dir, 'helm');
  const sync = (...args) => site.report(['sync', ...args], { env: { PATH } });
  await sync();
  expect(await site.data('seen')).toEqual({ maps: 'facts ', word: 'quixotic-horse', part: 'QUIXO' });
  const started = starts();
  const quiet = await sync();
  expect([starts(), writes(quiet.events)]).toEqual([started, []]);
  expect(quiet.apps[0].pins).toContainEqual(
    expect.objectContaining({ kind: 'lookup', name: `Secret ${site.namespace}/given` }),
  );

  await give(secret('given', { word: 'zymotic-horse' }));
  const plan = join(site.dir, 'plan');
  expect((await site.report(['--dry-run', 'sync', '--save-plan', plan])).actions).toEqual(['update ConfigMap seen']);
  await give(secret('given', { word: 'jujube-horse' }));
  expect((await site.report(['sync', '--plan', plan], { status: 1 })).said).toContain('/given moved from');
  await sync();
  expect((await site.data('seen')).word).toBe('jujube-horse');
  expect(site.said).not.toMatch(/quixo|zymot|jujub/i);
});

test("a tenant's chart sees only what the tenant may, and nobody's sees trueup's state", async () => {
  const site = await chartSite(
    { seen: holder('ConfigMap', 'seen', 'count: "{{ len (lookup "v1" .Values.kind .Values.namespace "").items }}"') },
    { kind: 'Secret' },
  );
  site.setValues({ namespace: site.stateNamespace });
  await site.report();
  site.setValues({ unused: 1 });
  site.commit({ 'app/templates/more.yaml': holder('ConfigMap', 'more', 'a: b') });
  const report = await site.report();
  expect([await site.data('seen'), warningsOf(report), (await site.memories()).length]).toEqual([
    { count: '0' },
    [],
    1,
  ]);

  const refusal = async () => (await site.report(['sync'], { status: 1 })).apps[0].errors[0];
  site.configure({ apps: { shop: { allow_namespaces: [site.namespace] } } });
  expect(await refusal()).toMatchObject({ code: 'not-allowed', source: 'app/templates/seen.yaml:7' });
  await site.cluster.serviceAccount(site.namespace, 'tenant', {
    namespaces: { [site.namespace]: [rule(['*'], ['configmaps'])] },
  });
  site.configure({ apps: { shop: { service_account: `${site.namespace}/tenant` } } });
  site.setValues({ namespace: site.namespace });
  expect(await refusal()).toMatchObject({
    code: 'forbidden',
    message: expect.stringContaining(`look up Secret ${site.namespace}/*`),
  });
});

test('a chart finds what the app that it depends on makes, in the preview and in the same sync', async () => {
  const site = await chartSite(
    {
      seen: holder(
        'ConfigMap',
        'seen',
        'zone: {{ (lookup "v1" "ConfigMap" .Release.Namespace "facts").data.zone | required "no zone" }}',
      ),
    },
    {},
    { app: { depends_on: ['base'] } },
  );
  site.configure({ apps: { base: { path: 'base', namespace: site.namespace } } });
  const plan = join(site.dir, 'plan');
  for (const [zone, action] of [
    ['north', 'create'],
    ['south', 'update'],
  ]) {
    site.commit({ 'base/a.yaml': configMap('facts', { zone }) });
    const preview = await site.report(['--dry-run', 'sync', '--save-plan', plan]);
    expect(preview.actions).toEqual([`${action} ConfigMap facts`, `${action} ConfigMap seen`]);
    await site.report(['sync', '--plan', plan]);
    expect(await site.data('seen')).toEqual({ zone });
  }
});

test('a chart sees the CRDs that the app that it depends on adds and drops, in the preview and in the same sync', async () => {
  const group = `${unique()}.example.com`;
  const has = (api) => `{{ .Capabilities.APIVersions.Has "${group}/${api}" }}`;
  const site = await chartSite(
    { seen: holder('ConfigMap', 'seen', `apis: "${['v1', 'v1/Widget', 'v2', 'v2/Widget'].map(has).join(' ')}"`) },
    {},
    { app: { depends_on: ['base'] } },
  );
  site.configure({ apps: { base: { path: 'base' } } });
  const widgets = crd(group);
  defer(() => site.cluster.delete(widgets.kind, widgets.metadata.name));
  const [v1] = widgets.spec.versions;
  const movedOn = [
    { ...v1, served: false },
    { ...v1, name: 'v2', storage: false },
  ];
  for (const [versions, action, apis] of [
    [[v1], 'create', 'true true false false'],
    [movedOn, 'update', 'false false true true'],
  ]) {
    site.commit({ 'base/crd.yaml': { ...widgets, spec: { ...widgets.spec, versions } } });
    const preview = await site.report(['--dry-run', 'sync']);
    expect(preview.actions).toEqual([`${action} ConfigMap seen`, `${action} ${widgets.kind} ${widgets.metadata.name}`]);
    expect((await site.report()).actions).toEqual(preview.actions);
    expect(await site.data('seen')).toEqual({ apis });
    // A busy server lists a CRD a moment after it has stored it.
    await eventuallyPasses(async () => expect((await site.report(['--dry-run', 'sync'])).actions).toEqual([]));
  }
});
