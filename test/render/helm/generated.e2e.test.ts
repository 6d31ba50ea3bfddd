import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { compareSync } from 'bcryptjs';
import { expect, test } from 'vitest';
import { faultProxy, mustRun } from '../../support/index.js';
import { everythingIn } from '../project.js';
import { chartSite, holder, isSignedBy, warningsOf, workload } from './charts.js';

const CHECKSUM = 'sum: {{ include (print .Template.BasePath "/db.yaml") . | sha256sum | quote }}';
const KEPT = `{{- $old := lookup "v1" "Secret" .Release.Namespace "db" }}
{{- $word := dig "data" "word" "" $old | b64dec | default (randAlphaNum 20) }}
${holder('Secret', 'db', 'word: {{ quote $word }}')}`;

test('git reaches the cluster around generated values, which stay with their owners', async () => {
  const site = await chartSite(
    {
      db: KEPT,
      login: `{{ $token := randAlphaNum 16 }}
${holder('Secret', 'login', 'url: db://u:{{ $token }}@{{ .Values.host }}', 'auth: {{ htpasswd "u" .Values.password }}')}
  {{- range .Values.users }}
  {{ . }}: {{ randAlpha 12 | quote }}
  {{- end }}
{{ if .Values.copy }}${holder('ConfigMap', 'copy', 'sum: {{ sha256sum $token | quote }}', 'token: {{ quote $token }}')}{{ end }}`,
      web: workload(
        CHECKSUM,
        '{{ range keys .Values.env }}{name: {{ . }}, value: x},{{ end }} {name: ID, value: {{ uuidv4 }} }',
      ),
    },
    { host: 'one', password: 'first-word', users: ['bob'], env: { A: 1, B: 1, C: 1, D: 1, E: 1 } },
  );
  const plan = join(site.dir, 'plan');
  await site.report(['--dry-run', 'sync', '--save-plan', plan]);
  await site.report(['sync', '--plan', plan]);
  const [first, pods] = [await site.secret('login'), await site.pods()];
  const token = /:(\w+)@/.exec(first.url)[1];

  site.setValues({ host: 'two', password: 'second-word', users: ['al', 'bob'], copy: true });
  const { real } = await site.converge();
  expect(real.actions).toEqual(['create ConfigMap copy', 'update Secret login']);
  expect(warningsOf(real)).toEqual(['generated-anew']);
  const second = await site.secret('login');
  expect(second).toMatchObject({ url: `db://u:${token}@two`, bob: first.bob });
  expect(second.al).not.toBe(first.bob);
  expect(compareSync('second-word', second.auth.slice(2))).toBe(true);
  const copy = await site.data('copy');
  expect([copy.token, await site.pods()]).toEqual([token, pods]);

  const db = await site.secret('db');
  await site.cluster.delete('Secret', 'db', site.namespace);
  expect((await site.report()).actions).toEqual(['create Secret db']);
  expect(await site.secret('db')).toEqual(db);

  site.configure({ apps: { shop: { helm: { generated: 'renew' } } } });
  await site.report();
  const renewed = await site.data('copy');
  expect(renewed.token).not.toBe(token);
  expect([(await site.secret('login')).url, await site.secret('db')]).toEqual([`db://u:${renewed.token}@two`, db]);

  const inventories = JSON.stringify(await site.cluster.list('ConfigMap', site.stateNamespace));
  const traces = site.said + everythingIn(join(site.dir, 'cache')) + readFileSync(plan) + inventories;
  for (const value of [token, copy.sum, db.word, first.bob]) expect(traces).not.toContain(value);

  site.commit({ 'other/a.yaml': holder('ConfigMap', 'other', 'a: b') });
  site.configure({ apps: { shop: undefined, other: { path: 'other' } } });
  expect(await site.memories()).toHaveLength(1);
  await site.report(['uninstall', 'shop']);
  expect(await site.memories()).toEqual([]);
});

test('a sync that stops half way leaves its values to the next, and one that cannot store them writes nothing', async () => {
  const late = holder('Secret', 'late', 'word: {{ quote $word }}').replace(
    'late',
    'late\n  annotations: {trueup.dev/wave: "1"}',
  );
  const site = await chartSite({
    all: `{{ $word := randAlphaNum 20 }}\n${holder('Secret', 'early', 'word: {{ quote $word }}')}${late}`,
  });
  let refused = /"trueup-app-release/;
  site.routeThrough(
    await faultProxy(site.cluster, ({ write, body }) =>
      write && body.includes('"Secret"') && refused.test(body) ? { status: 403 } : undefined,
    ),
  );
  await site.report(['sync'], { status: 1 });
  expect(await site.get('Secret', 'early')).toBeUndefined();
  refused = /"late"/;
  await site.report(['sync'], { status: 1 });
  const early = await site.secret('early');
  refused = /^$/;
  expect((await site.report()).actions).toEqual(['create Secret late']);
  expect(await site.secret('late')).toEqual(early);
});

test("a Helm release's values and revision carry on, and its CA is renewed only when it must sign again", async () => {
  const site = await chartSite(
    {
      tls: `{{ $ca := genCA "shop" 30 }}{{ $cert := genSignedCert "web" nil .Values.names 30 $ca }}
${holder('Secret', 'tls', 'ca: {{ quote $ca.Cert }}', 'crt: {{ quote $cert.Cert }}', 'key: {{ quote $cert.Key }}')}
${holder('ConfigMap', 'trust', 'bundle: {{ b64enc $ca.Cert }}')}`,
      db: holder(
        'Secret',
        'db',
        'url: db://u:{{ randAlphaNum 16 }}@{{ .Values.host }}',
        'auth: {{ htpasswd "u" "some-word" }}',
        'hashed: {{ randAlphaNum 8 | sha256sum | quote }}',
      ),
      web:
        workload(CHECKSUM) + holder('ConfigMap', 'release', 'is: "{{ .Release.Revision }} {{ .Release.IsUpgrade }}"'),
    },
    { host: 'one', names: ['a.example'] },
    { app: { take_over: ['helm'] } },
  );
  for (const verb of ['install', 'upgrade']) await mustRun('helm', site.helm(verb, 'shop', join(site.work, 'app')));
  const state = async () => ({
    tls: await site.secret('tls'),
    db: await site.secret('db'),
    pods: await site.pods(),
    release: (await site.data('release')).is,
  });
  const helms = await state();
  await site.report();
  expect(await state()).toEqual({ ...helms, release: '2 true' });

  site.setValues({ host: 'two' });
  await site.report();
  const next = await state();
  expect(next).toMatchObject({
    tls: helms.tls,
    db: { ...helms.db, url: helms.db.url.replace(/one$/, 'two') },
    release: '3 true',
  });
  expect(next.pods).not.toEqual(helms.pods);

  // Losing the remembered values loses nothing that is on the cluster.
  await site.cluster.delete('Secret', (await site.memories())[0].metadata.name, site.stateNamespace);
  site.setValues({ names: ['b.example'] });
  const report = await site.report();
  expect(report.apps[0].warnings).toContainEqual(
    expect.objectContaining({ message: expect.stringContaining("old CA's key") }),
  );
  const { tls, db } = await state();
  expect([db, tls.ca === helms.tls.ca, isSignedBy(tls.crt, tls.ca)]).toEqual([next.db, false, true]);
  expect(atob((await site.data('trust')).bundle)).toBe(tls.ca);
});
