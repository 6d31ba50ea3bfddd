import { generateKeyPairSync } from 'node:crypto';
import { expect, test } from 'vitest';
import { loadSettings } from '../../../src/config/load.js';
import { silentLogger } from '../../../src/log/logger.js';
import { signOutsName } from '../../../src/reconcile/inventory/location.js';
import { mergeSignOuts } from '../../../src/reconcile/inventory/sign-outs.js';
import { openSession } from '../../../src/sync/session.js';
import { configMap, defer, eventuallyPasses, writeFiles } from '../../support/index.js';
import { daemonSite } from '../harness.js';
import { RIGHTS, startProvider } from './provider.js';
import { startReplica } from './replica.js';

/** Nothing connects to it: the test stands in for the proxy. */
const HOME = 'https://trueup.example.invalid/ops';
const TOKEN = { authorization: 'Bearer the-api-token' };
const pairsOf = (response) => response.headers.getSetCookie().map((cookie) => cookie.split(';')[0]);

/** Walks the code flow as a browser would, up to the callback. */
async function authorize(replica, user, to = '') {
  const begun = await replica.get(`/auth/sign-in?${new URLSearchParams({ to })}`);
  let address = new URL(begun.headers.get('location'));
  const jar = [];
  while (!address.href.startsWith(HOME)) {
    if (address.pathname.startsWith('/interaction/')) address.searchParams.set('user', user);
    const response = await fetch(address, { headers: { cookie: jar.join('; ') }, redirect: 'manual' });
    expect(response.headers.get('location'), await response.text()).not.toBeNull();
    jar.push(...pairsOf(response));
    address = new URL(response.headers.get('location'), address);
  }
  return [address.href.slice(HOME.length), { cookie: pairsOf(begun).join('; ') }];
}

async function signIn(replica, user) {
  const response = await replica.get(...(await authorize(replica, user)));
  expect(response.status, await response.text()).toBe(303);
  return { cookie: pairsOf(response).at(-1) };
}

async function openStream(replica, headers) {
  const response = await replica.get('/dashboard/events', headers);
  expect(response.status).toBe(200);
  return { ended: response.text().catch(() => {}) };
}

test('sessions, rights and sign-outs hold on every replica', async () => {
  const provider = await startProvider(HOME);
  const files = Object.fromEntries(['app', 'docs', 'payroll'].map((name) => [`${name}/a.yaml`, configMap(name)]));
  const daemon = { sign_in: provider.settings, api_token_file: 'token', actions: ['suspend', 'promote'] };
  const site = await daemonSite({ files, daemon });
  const other = (path) => ({ path, namespace: site.namespace });
  site.configure({ apps: { docs: other('docs'), payroll: other('payroll') } });
  writeFiles(site.dir, { ...provider.files, token: 'the-api-token' });
  const one = await startReplica(site);
  const names = async (headers, replica = one) =>
    (await (await replica.get('/api/v1/apps', headers)).json()).apps.map(({ name }) => name);
  const status = async (path, headers = {}, replica = one) => (await replica.get(path, headers)).status;
  await eventuallyPasses(async () => expect(await names(TOKEN)).toEqual(['docs', 'payroll', 'shop']));
  const two = await startReplica(site);

  // Nothing without a session.
  const home = await one.get('/?app=shop');
  expect(home.headers.get('location')).toBe(`${HOME}/auth/sign-in?to=app%3Dshop`);
  for (const path of ['apps', 'session', 'openapi.json']) expect(await status(`/api/v1/${path}`)).toBe(401);
  for (const path of ['events', 'app?app=shop', 'page.js']) expect(await status(`/dashboard/${path}`)).toBe(401);
  expect(await status('/healthz')).toBe(200);

  // The flow may end on another replica, but only once, and only in the browser that began it.
  const [callback, attempt] = await authorize(one, 'ann', 'app=shop');
  expect(await status(callback)).toBe(400);
  const back = await two.get(callback, attempt);
  expect(back.headers.get('location'), await back.text()).toBe(`${HOME}/?app=shop`);
  expect(back.headers.getSetCookie().at(-1)).toMatch(
    /^__Secure-trueup-session=.*Path=\/ops\/; HttpOnly; SameSite=Lax; Secure$/,
  );
  expect(await status(callback, attempt)).toBe(403);
  const away = await one.get(...(await authorize(one, 'ann', '//other.example.invalid/')));
  expect(away.headers.get('location')).toMatch(`${HOME}/?`);
  const refused = await one.get(...(await authorize(one, 'eve')));
  expect(await refused.text()).toContain('You are img src=x &quot;Eve&quot; &amp;amp;, but none of your groups');
  expect(await (await one.get(...(await authorize(one, 'nobody')))).text()).toContain('answered access_denied');

  // Each sees their own.
  const ann = { cookie: pairsOf(back).at(-1) };
  const [bob, root] = [await signIn(one, 'bob'), await signIn(one, 'root')];
  expect([await names(ann), await names(bob), await names(root)]).toEqual([
    ['docs', 'shop'],
    ['shop'],
    await names(TOKEN),
  ]);
  expect((await (await two.get('/api/v1/session', bob)).json()).user).toEqual({ name: 'Bob', email: '' });
  expect(await status('/api/v1/apps', { cookie: ann.cookie.replace(/.{4}$/, 'AAAA') })).toBe(401);
  for (const route of ['app', 'resources', 'history', 'log', 'object-events', 'compare'])
    expect(await status(`/dashboard/${route}?app=payroll&cluster=lab`, ann), route).toBe(404);
  for (const route of ['overview', 'overview?by=team', 'stages'])
    expect(await (await one.get(`/dashboard/${route}`, ann)).text()).not.toContain('payroll');
  const log = (app, who) => status(`/dashboard/log?app=${app}&cluster=lab&object=none`, who);
  const logs = [log('shop', ann), log('docs', ann), log('shop', bob), log('shop', root), log('shop', TOKEN)];
  expect(await Promise.all(logs)).toEqual([404, 403, 403, 403, 403]);

  const proxied = { 'x-forwarded-for': '192.0.2.1' };
  expect(await (await one.get('/metrics')).text()).toContain('app="payroll"');
  const scrapes = [{}, ann, root, TOKEN].map((who) => status('/metrics', { ...proxied, ...who }));
  expect(await Promise.all(scrapes)).toEqual([401, 403, 200, 200]);

  // Only an operator acts, and only from the page's own origin.
  const plan = (app, who, action = 'suspend', more = {}) =>
    two.post(`/api/v1/actions/${action}/plan`, { app, cluster: 'lab', ...more }, who);
  for (const [app, who] of [
    ['docs', ann],
    ['shop', bob],
    ['shop', root],
    ['shop', TOKEN],
  ]) {
    expect(await plan(app, who)).toMatchObject({ status: 403, error: { code: 'not-allowed' } });
    expect((await two.post('/api/v1/actions/suspend', { app, cluster: 'lab', plan: 'x' }, who)).status).toBe(403);
  }
  const hidden = await plan('payroll', ann);
  expect(hidden.status).toBe(404);
  expect(await plan('shop2', ann)).toEqual(hidden);
  expect(await plan('shop', ann, 'promote', { from: { app: 'payroll', cluster: 'lab' } })).toEqual(hidden);
  expect(await plan('shop', ann, 'sync')).toMatchObject({ status: 403, error: { code: 'action-off' } });
  const foreign = [{ origin: 'https://other.example.invalid' }, { origin: 'null' }, { 'sec-fetch-site': 'same-site' }];
  for (const headers of foreign) {
    expect((await plan('shop', { ...ann, ...headers })).status).toBe(403);
    expect((await one.post('/auth/sign-out', {}, { ...ann, ...headers })).status).toBe(403);
  }
  expect((await plan('shop', { ...ann, 'content-type': 'text/plain' })).status).toBe(415);
  expect(await plan('shop', { ...ann, origin: new URL(HOME).origin })).toMatchObject({ result: 'planned' });

  // A script sends an ID token.
  const bearer = async (...args) => ({ authorization: `Bearer ${await provider.idToken(...args)}` });
  expect(await plan('shop', await bearer('ann'))).toMatchObject({ result: 'planned' });
  const otherKey = generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey;
  for (const wrong of [
    ['eve'],
    ['ann', { aud: 'other' }],
    ['ann', { iss: HOME }],
    ['ann', { exp: 1 }],
    ['ann', {}, otherKey],
  ])
    expect(await status('/api/v1/apps', await bearer(...wrong))).toBe(401);

  // A sign-out ends that session and its streams everywhere, also on a replica that starts later.
  const streams = [await openStream(one, ann), await openStream(two, ann)];
  expect(await one.post('/auth/sign-out', {}, ann)).toMatchObject({ everywhere: true });
  expect((await plan('shop', ann)).status).toBe(401);
  await Promise.all(streams.map(({ ended }) => ended));
  const preview = await startReplica(site, { dryRun: true });
  expect([await status('/api/v1/apps', ann, preview), await status('/api/v1/apps', bob, preview)]).toEqual([401, 200]);
  expect(await preview.post('/auth/sign-out', {}, bob)).toMatchObject({ everywhere: false });

  // So do the loss of a right, and expiry.
  const ofBob = await openStream(one, bob);
  const rights = RIGHTS.filter(({ groups }) => !groups.includes('shop-viewers'));
  site.configure({ daemon: { sign_in: { rights, scrapers: ['10.0.0.0/8'], session_length: '3s' } } });
  await one.reload();
  expect([await status('/api/v1/apps', bob), await status('/api/v1/apps', root), await status('/metrics')]).toEqual([
    401, 200, 401,
  ]);
  const brief = await signIn(one, 'ann');
  const ofBrief = one.get('/dashboard/events', brief).then((response) => response.text().catch(() => {}));
  await Promise.all([ofBob.ended, ofBrief]);
  expect(await status('/api/v1/apps', brief)).toBe(401);
});

test("no route of a leader or a standby tells one team of another's apps", async () => {
  const provider = await startProvider(HOME);
  const files = {
    'app/a.yaml': configMap('web'),
    'hr/a.yaml': [configMap('contested'), configMap('moved')],
    'api/a.yaml': configMap('api'),
    'next/a.yaml': configMap('next'),
  };
  const site = await daemonSite({ files, daemon: { sign_in: provider.settings, actions: ['sync'] } });
  const other = (path, more = {}) => ({ path, namespace: site.namespace, ...more });
  site.configure({ apps: { payroll: other('hr'), 'shop-next': other('next') } });
  writeFiles(site.dir, provider.files);
  await site.report();

  // `shop` wants an object of theirs, and `shop-next` gets one. `shop-api` waits for an app that fails, through `shop-next`.
  site.commit({
    'app/a.yaml': [configMap('web'), configMap('contested')],
    'hr/a.yaml': configMap('contested'),
    'next/a.yaml': [configMap('next'), configMap('moved')],
    'broken/a.yaml': { ...configMap('typo'), dta: {} },
  });
  site.configure({
    apps: {
      'payroll-db': other('broken'),
      'shop-next': { depends_on: ['payroll-db'] },
      'shop-api': other('api', { depends_on: ['shop-next'] }),
    },
  });
  const bearer = async (user) => ({ authorization: `Bearer ${await provider.idToken(user)}` });
  const [ann, root] = [await bearer('ann'), await bearer('root')];
  const untilSettled = (replica) =>
    eventuallyPasses(async () => {
      const { apps } = await (await replica.get('/api/v1/apps', ann)).json();
      expect(apps.map(({ errors }) => errors[0]?.code)).toEqual(['contested', 'blocked', 'blocked']);
    });
  const leader = await startReplica(site);
  await untilSettled(leader);
  const standby = await startReplica(site);
  await untilSettled(standby);

  const names = ['shop', 'shop-api', 'shop-next'];
  const pages = [...names.map((name) => `app?app=${name}`), 'history?app=shop', 'overview'];
  for (const replica of [leader, standby]) {
    for (const path of ['/api/v1/apps', ...pages.map((page) => `/dashboard/${page}`)]) {
      const [theirs, whole] = await Promise.all([ann, root].map(async (who) => (await replica.get(path, who)).text()));
      expect(whole, path).toContain('payroll');
      expect(theirs, path).not.toContain('payroll');
    }
    expect(await (await replica.get('/dashboard/overview?q=payroll', ann)).json()).toMatchObject({ groups: [] });
  }
  const plan = (app) => standby.post('/api/v1/actions/sync/plan', { app, cluster: 'lab' }, ann);
  const plans = await Promise.all(names.map(plan));
  expect(plans.map(({ result }) => result)).toEqual(['refused', 'refused', 'refused']);
  expect(plans[2].text).toContain('Taken over from another app');
  expect(plans.map(({ text }) => text).join()).not.toContain('payroll');

  // An error of the listing may be about any app.
  site.commit({ 'sets/payroll/a.yaml': configMap('twin') });
  site.configure({ app_sets: { all: { glob: 'sets/{app}', name: '${app}', namespace: site.namespace } } });
  await standby.reload();
  const missing = await plan('shop-gone');
  expect(missing).toMatchObject({ status: 422, error: { code: 'name-collision' } });
  expect(missing.text).not.toContain('payroll');
});

test('the list of sign-outs is deleted once all of them have expired', async () => {
  const site = await daemonSite();
  const session = openSession({ settings: await loadSettings(site.configFile), log: silentLogger, command: 'test' });
  defer(() => session.close());
  const { client, location } = await session.connection('lab');
  const list = ['ConfigMap', signOutsName(location), site.stateNamespace];
  await mergeSignOuts(client, location, { live: Date.now() + 3_600_000 });
  expect(Object.keys(await mergeSignOuts(client, location, {}))).toEqual(['live']);
  await site.cluster.patch(...list, { data: { 'sign-outs.json': '{"version":1,"sessions":{"live":1}}' } });
  expect(await mergeSignOuts(client, location, {})).toEqual({});
  expect(await site.cluster.get(...list)).toBeUndefined();
});
