import { expect, test } from 'vitest';
import { EVERY_SECOND, runDaemon } from '../../../daemon/harness.js';
import { configMap, createSite, deployment, eventually, rolledOut } from '../../../support/index.js';
import { codeRepo, fleet, SAAS, saasFile, target, template } from './support.js';

const SETTINGS = configMap('settings', { tag: '${IMAGE_TAG}', word: '${WORD}' });
const WEB = deployment('web', { image: 'quay.io/shop/web:${IMAGE_TAG}' });
const PUBLISHES = { promotion: { publish: ['tested'] } };
const SUBSCRIBES = { promotion: { subscribe: ['tested'] } };

async function saasSite(objects, config = {}) {
  const code = codeRepo({ 'web.yml': template(objects, ['IMAGE_TAG', 'WORD']) });
  const secrets = { 'shop/db': { word: 'a-stored-word' } };
  const site = await createSite({
    app: false,
    config: { app_interface: { integrations: [SAAS] }, remotes: code.remotes, secrets, ...config },
  });
  const names = { stage: site.namespace, prod: `${site.namespace}-prod` };
  await site.cluster.createNamespace(names.prod);
  const deploy = (...args) => site.commit({ ...fleet(names), 'data/saas.yml': saasFile(...args) });
  const live = (env, kind = 'ConfigMap', name = 'settings') => site.cluster.get(kind, name, names[env]);
  const appOf = (env) => `${SAAS}/${names[env]}/shop/web`;
  return Object.assign(site, { code, names, deploy, live, appOf, tagIn: async (env) => (await live(env))?.data.tag });
}

const short = (commit: string) => commit.slice(0, 7);

test('a target is taken over with no restart, follows its ref, rolls back, and goes only with delete: true', async () => {
  const site = await saasSite([SETTINGS, WEB]);
  const { code, names, appOf } = site;
  const marks = { annotations: { 'qontract.integration': SAAS, 'qontract.caller_name': 'shop' } };
  const tag = short(code.first);
  const items = [
    configMap('settings', { tag, word: '' }, marks),
    deployment('web', { image: `quay.io/shop/web:${tag}` }, marks),
  ];
  await site.cluster.kubectl(
    ['apply', '-n', names.prod, '-f', '-'],
    JSON.stringify({ apiVersion: 'v1', kind: 'List', items }),
  );
  const before = await site.live('prod', 'Deployment', 'web');

  // No publisher has run the commit for trueup, and it is taken over all the same.
  const secretParameters = [{ name: 'WORD', secret: { path: 'shop/db', field: 'word' } }];
  const prod = target('prod', { ...SUBSCRIBES, ref: code.first });
  site.deploy([target('stage', { ...PUBLISHES, secretParameters }), prod]);
  const adopted = await site.report([SAAS, '--saas-file-name', 'shop', '--env-name', 'prod']);
  expect(adopted.changes.map(({ action }) => action)).toEqual(['adopt', 'adopt']);
  const after = await site.live('prod', 'Deployment', 'web');
  expect([after.metadata.uid, after.spec]).toEqual([before.metadata.uid, before.spec]);
  expect(await site.live('stage')).toBeUndefined();

  await site.converge([SAAS]);
  expect((await site.live('stage')).data).toEqual({ tag, word: 'a-stored-word' });
  const second = code.commit();
  await site.report([SAAS]);
  expect([await site.tagIn('stage'), await site.tagIn('prod')]).toEqual([short(second), tag]);
  expect((await site.run(['rollback', appOf('stage')])).said).toContain(`"trueup rollback ${appOf('stage')} --hold"`);
  await site.report(['rollback', appOf('stage'), '--hold']);
  expect(await site.tagIn('stage')).toBe(tag);
  expect((await site.run(['history', appOf('stage')])).stdout).toContain(short(second));
  await site.report(['resume', appOf('stage')]);

  site.deploy([target('stage', { disable: true }), target('prod', { ref: code.first })], {}, {});
  expect((await site.report([SAAS])).apps.map(({ state }) => state).sort()).toEqual(['orphaned', 'synced']);
  site.deploy([target('stage', { delete: true }), target('prod', { ref: code.first, name: 'renamed' })]);
  await site.report([SAAS]);
  expect(await site.live('stage')).toBeUndefined();
  expect((await site.live('prod', 'Deployment', 'web')).metadata.uid).toBe(before.metadata.uid);
  expect(site.said).not.toContain('a-stored-word');

  const wrong = await site.run([SAAS, '--saas-file-name', 'shop', '--env-name', 'prd']);
  expect([wrong.status, wrong.said]).toEqual([2, expect.stringContaining('did you mean "prod"')]);
});

test('a subscriber takes only a commit that was healthy in its publisher, for soakDays', async () => {
  const site = await saasSite([SETTINGS, WEB], { app_interface: { integrations: [SAAS], timeout: '1s' } });
  const { code } = site;
  const promote = (ref, soakDays = 0) =>
    site.deploy([target('stage', PUBLISHES), target('prod', { ref, promotion: { subscribe: ['tested'], soakDays } })]);
  const blocked = async (...args) =>
    (await site.report([...args, SAAS], { status: 1 })).apps.find(({ state }) => state === 'blocked');
  const rollOut = async () =>
    site.cluster.setStatus(
      'Deployment',
      'web',
      site.names.stage,
      rolledOut(await site.live('stage', 'Deployment', 'web')),
    );

  promote(code.first);
  expect((await blocked()).errors[0].message).toMatch(/publisher .* is not healthy/);
  await rollOut();
  promote(code.first, 1);
  const soaking = await blocked();
  expect(Date.parse(soaking.soakUntil) - Date.now()).toBeGreaterThan(23 * 3_600_000);

  // The publisher moves on to a commit that never gets healthy, and then past that one.
  const bad = code.commit();
  await site.report([SAAS, '--env-name', 'stage']);
  code.commit();
  promote(bad);
  expect((await blocked()).errors[0].message).toContain(`has not been healthy at ${bad.slice(0, 12)}`);
  expect(await site.live('prod')).toBeUndefined();
  promote(code.first);
  const env = { INTEGRATION_NAME: SAAS, INTEGRATION_EXTRA_ARGS: '--env-name prod', RUN_ONCE: 'true' };
  await site.report(['run-integration'], { env });
  expect(await site.tagIn('prod')).toBe(short(code.first));
});

test('the daemon follows a branch through a channel, even by a commit that changes nothing in the publisher', async () => {
  const site = await saasSite([SETTINGS], { daemon: { schedule: EVERY_SECOND, listen: '127.0.0.1:0' } });
  site.deploy([
    target('stage', { ...PUBLISHES, parameters: { IMAGE_TAG: 'fixed' } }),
    target('prod', { ...SUBSCRIBES, ref: site.code.first }),
  ]);
  const daemon = await runDaemon(site);
  await eventually(async () => (await site.tagIn('prod')) === short(site.code.first));
  const second = site.code.commit();
  await daemon.until({
    name: site.appOf('stage'),
    revisions: { healthy: { pins: expect.arrayContaining([expect.objectContaining({ version: second })]) } },
  });
  site.code.commit({ 'web.yml': template([configMap('settings', { tag: 'third' })]) });
  await eventually(async () => (await site.tagIn('stage')) === 'third');
  site.deploy([target('stage', PUBLISHES), target('prod', { ...SUBSCRIBES, ref: second })]);
  await eventually(async () => (await site.tagIn('prod')) === short(second));
});

test("a rehearsal judges a target's step from one commit of its template to another", async () => {
  const site = await saasSite([SETTINGS, WEB]);
  const secretParameters = [{ name: 'WORD', secret: { path: 'shop/db', field: 'word' } }];
  const base = site.deploy([target('prod', { ref: site.code.first, secretParameters })]);
  const moved = structuredClone(WEB);
  moved.spec.selector.matchLabels.tier = 'web';
  moved.spec.template.metadata.labels.tier = 'web';
  const ref = site.code.commit({ 'web.yml': template([SETTINGS, moved], ['IMAGE_TAG', 'WORD']) });
  site.deploy([target('prod', { ref, secretParameters })]);

  const { status, said, events } = await site.run(['diff', '--base', base, '--rehearse']);
  expect([status, events], said).toEqual([1, []]);
  expect(said).toMatch(/Deployment \S+\/web.*selector/s);
  expect(said).toContain('immutable');
  expect(said).not.toContain('a-stored-word');
});
