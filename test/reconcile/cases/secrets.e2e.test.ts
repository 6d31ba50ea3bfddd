import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { configMap, namespace, secret } from '../../support/index.js';
import { object } from './objects.js';
import { story } from './story.js';

const CANARY = /canary|Y2FuYXJ5/;

story('Secret values reach no output, log, saved plan, cache, inventory or annotation', async (t) => {
  await t.kubectlApply(secret('adopted', { kept: 'canary-applied', old: 'canary-old' }));
  await t.given([secret('edited', { a: 'canary-git' }), secret('pruned', { a: 'canary-pruned' })]);
  await t.patch('Secret', 'edited', { stringData: { a: 'canary-by-hand', added: 'canary-added' } });
  t.commit([
    secret('adopted', { kept: 'canary-new' }),
    secret('edited', { a: 'canary-git' }),
    namespace(`${t.ns}-b`),
    secret('fresh', { pem: 'canary line one\ncanary line two\n' }, { namespace: `${t.ns}-b` }),
  ]);
  const plan = join(t.site.dir, 'plan.json');
  const text = await t.site.run(['--log-level', 'trace', '--dry-run', 'sync', '--save-plan', plan]);
  expect(text.stdout).toMatch(/added/);
  expect((await t.site.run(['--log-level', 'trace', '--output', 'markdown', 'sync', '--plan', plan])).status).toBe(0);

  const state = await t.cluster.list('ConfigMap', t.site.stateNamespace);
  const members = state.flatMap(({ data }) => data['members.json'] ?? []);
  const cached = readdirSync(join(t.site.dir, 'cache'), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), 'latin1'));
  const live = (await t.cluster.list('Secret', t.ns)).map(({ metadata }) => metadata);
  expect(members.join()).toContain('adopted');
  for (const [place, content] of Object.entries({
    said: t.site.said,
    plan: readFileSync(plan, 'utf8'),
    state,
    members,
    cached,
    live,
  })) {
    expect(JSON.stringify(content), place).not.toMatch(CANARY);
  }
  for (const { annotations } of live) expect(t.site.said).not.toContain(annotations['trueup.dev/sha256sum']);
});

story("Secret values stay out of the server's errors, however the Secret is wrong", async (t) => {
  await t.given([{ ...secret('frozen', { a: 'canary-live' }), immutable: true }]);
  for (const [rest, words] of [
    [{ type: 'kubernetes.io/dockerconfigjson', stringData: { '.dockerconfigjson': 'canary{' } }, 'dockerconfigjson'],
    [{ stringdata: { a: 'canary-misspelt' } }, 'stringdata'],
    [{ stringData: ['canary-list'] }, 'stringData'],
    [{ data: 'canary-scalar' }, 'data'],
    [{ stringData: { 'bad key': 'canary-key' } }, 'bad key'],
    [{ stringData: { a: 'canary-fine' }, immutable: 'yes' }, 'immutable'],
  ]) {
    await t.rejects([object('v1', 'Secret', 'login', rest)], words);
  }
  await t.rejects([{ ...secret('frozen', { a: 'canary-changed' }), immutable: true }], 'immutable');
  for (const broken of ['a: "canary-unclosed', 'a: canary: colon', 'a: *canary', 'a: !canary x']) {
    t.commit({ 'login.yaml': `apiVersion: v1\nkind: Secret\nmetadata: {name: login}\nstringData:\n  ${broken}\n` });
    await t.preview();
  }
  expect(t.site.said.match(/.{0,200}(canary|Y2FuYXJ5).{0,50}/g)).toBeNull();
});

story('text from git or the cluster cannot drive the terminal', async (t) => {
  const trick = '\u001b]0;title\u0007\u009b2J\r\u202e';
  await t.apply(configMap('live'));
  await t.patch('ConfigMap', 'live', { data: { key: trick } });
  t.commit({ [`odd${trick}.yaml`]: [configMap('live', { key: `x${trick}` }), { ...configMap('bad'), [trick]: 1 }] });
  const { said, status } = await t.site.run(['--log-level', 'debug', '--dry-run', 'sync']);
  expect([status, said.includes('title')]).toEqual([1, true]);
  expect([...'\u001b\u0007\u009b\r\u202e'].filter((char) => said.includes(char))).toEqual([]);
});
