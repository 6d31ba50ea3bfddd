import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { configMap, crd, createSite, deployment, unique, writes } from '../support/index.js';
import { ageKey, countingPath, everythingIn, sops } from './project.js';

const CHART = 'apiVersion: v2\nname: web\nversion: 1.0.0';
const SECRET = 'apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData:\n  password: ';

test('a quiet pass starts neither program, and a commit renders only the app that it touches', async () => {
  const site = await createSite({
    files: {
      // With a Secret neither can be served from the disk cache.
      'app/kustomization.yaml': 'resources: [../base]\nsecretGenerator: [{name: made, literals: [a=b]}]',
      'base/kustomization.yaml': 'resources: [a.yaml]',
      'base/a.yaml': configMap('a'),
      'chart/Chart.yaml': CHART,
      'chart/crds/widget.yaml': crd(`${unique()}.example.com`),
      'chart/templates/db.yaml': `${SECRET}fixed`,
    },
  });
  site.configure({ apps: { web: { path: 'chart', namespace: site.namespace } } });
  const { PATH, starts, builds } = await countingPath(site.dir, 'kustomize', 'helm');
  const sync = async () => {
    const before = builds().length;
    const { events, actions } = await site.report(['sync'], { env: { PATH } });
    return { actions, started: builds().slice(before).sort(), wrote: writes(events).length > 0 };
  };
  expect((await sync()).started).toEqual(['helm', 'kustomize']);
  site.commit({ 'README.md': 'elsewhere' });
  const soFar = starts();
  expect(await sync()).toEqual({ actions: [], started: [], wrote: false });
  expect(starts()).toEqual(soFar);
  site.commit({ 'base/a.yaml': configMap('a', { key: 'new' }) });
  expect(await sync()).toMatchObject({ actions: ['update ConfigMap a'], started: ['kustomize'] });
  // Once for its version, and once to build.
  expect(starts().slice(soFar.length)).toEqual(['kustomize', 'kustomize']);
});

test('a chart with random values does not churn, even when it is rendered again', async () => {
  const web = deployment('web', { image: '{{ .Values.image }}' });
  web.spec.template.metadata.annotations = { roll: '{{ randAlphaNum 8 }}' };
  const site = await createSite({
    files: {
      'app/Chart.yaml': CHART,
      'app/values.yaml': 'image: web:1',
      'app/templates/web.yaml': web,
      'app/templates/db.yaml': `${SECRET}p{{ randAlphaNum 24 }}`,
    },
  });
  await site.report();
  const { data } = await site.get('Secret', 'db');
  site.configure({ cache_dir: 'cold' });
  const again = await site.report(['sync', '--deep']);
  expect([again.actions, writes(again.events)]).toEqual([[], []]);

  site.commit({ 'app/values.yaml': 'image: web:2' });
  expect((await site.report()).actions).toEqual(['update Deployment web']);
  expect((await site.get('Secret', 'db')).data).toEqual(data);
  const traces = site.said + everythingIn(join(site.dir, 'cache')) + everythingIn(join(site.dir, 'cold'));
  for (const spelling of [data.password, atob(data.password)]) expect(traces).not.toContain(spelling);
});

test('a sync keeps a generated certificate and its copy together', async () => {
  const template = `{{ $ca := genCA "webhook" 1 }}
${SECRET}{{ $ca.Cert | b64enc }}
---
${JSON.stringify(configMap('trust', { caBundle: '{{ $ca.Cert | b64enc }}', level: '{{ .Values.level }}' }))}`;
  const site = await createSite({
    files: { 'app/Chart.yaml': CHART, 'app/values.yaml': 'level: low', 'app/templates/a.yaml': template },
  });
  await site.report();
  site.commit({ 'app/values.yaml': 'level: high' });
  await site.report();
  const caBundle = atob((await site.get('Secret', 'db')).data.password);
  expect((await site.get('ConfigMap', 'trust')).data).toEqual({ caBundle, level: 'high' });
});

test('decrypted values reach the cluster and nothing else, and another app cannot borrow the key', async () => {
  const [mine, theirs] = [await ageKey(), await ageKey()];
  const encrypt = (value) =>
    sops(
      'a.yaml',
      `${SECRET}${value}-horse\n---\n${JSON.stringify(configMap('pin', { pin: value }))}`,
      `--age=${mine.recipient}`,
      '--encrypted-regex=ata$',
    );
  const site = await createSite({
    app: { sops_key_file: 'mine.txt' },
    files: { 'app/kustomization.yaml': 'resources: [db.yaml]', 'app/db.yaml': encrypt('zq1x') },
  });
  writeFileSync(join(site.dir, 'mine.txt'), mine.identity);
  writeFileSync(join(site.dir, 'theirs.txt'), theirs.identity);
  await site.report();
  site.commit({ 'app/db.yaml': encrypt('zq2x') });
  expect((await site.report(['sync', '--log-level', 'trace'])).actions).toEqual([
    'update ConfigMap pin',
    'update Secret db',
  ]);
  expect((await site.get('Secret', 'db')).data.password).toBe(btoa('zq2x-horse'));

  site.commit({ 'thief/kustomization.yaml': 'namePrefix: my-\nresources: [../app]' });
  site.configure({ apps: { thief: { path: 'thief', namespace: site.namespace, sops_key_file: 'theirs.txt' } } });
  const { apps } = await site.report(['sync'], { status: 1, env: { SOPS_AGE_KEY: mine.identity } });
  expect(apps.find(({ name }) => name === 'thief').errors).toMatchObject([{ code: 'sops-key' }]);

  const state = JSON.stringify(await site.cluster.list('ConfigMap', site.stateNamespace));
  expect(site.said + state + everythingIn(join(site.dir, 'cache'))).not.toMatch(
    new RegExp(`zq[12]x-horse|\\bzq[12]x\\b|${btoa('zq2x-horse')}`),
  );
});
