import type { Browser } from 'playwright-core';
import { afterAll, beforeAll, expect, it, onTestFinished, vi } from 'vitest';
import { ACTION_NAMES } from '../../../src/config/daemon-sign-in.js';
import { dashboardDefines } from '../../../src/daemon/dashboard/browser/bundle.mjs';
import { dashboardRoutes } from '../../../src/daemon/dashboard/index.js';
import { sendJson } from '../../../src/daemon/http/route.js';
import { startServer } from '../../../src/daemon/http/server.js';
import { READER } from '../../../src/daemon/http/viewer.js';
import { silentLogger } from '../../../src/log/logger.js';
import { registerSecret } from '../../../src/log/secrets.js';
import { app, COMMIT, change, many } from '../../report/outcomes.js';
import { launchChromium, until, visit } from './browser.js';
import { definitions, storeOf } from './store.js';

let browser: Browser;
beforeAll(async () => {
  for (const [name, text] of Object.entries(await dashboardDefines())) vi.stubGlobal(name, JSON.parse(text));
  browser = await launchChromium();
});
afterAll(() => browser?.close());

const NOTHING = { tree: async () => ({ nodes: [], lacks: [] }), history: async () => [], actions: async () => [] };

async function serve(store, inspect = {}, { port = 0, viewer = READER, routes = [] } = {}) {
  const server = await startServer({
    host: '127.0.0.1',
    port,
    routes: [...routes, ...dashboardRoutes(store, { ...NOTHING, ...inspect })],
    gate: async () => ({ viewer }),
    log: silentLogger,
  });
  onTestFinished(server.close);
  return server;
}

const names = (page) => page.locator('.apps a').allTextContents();
const focused = (page) => page.evaluate(() => document.activeElement.textContent);
const few = () => [
  app({ name: 'alpha' }),
  app({ changes: [change()] }),
  app({ name: 'web', state: 'failed' }),
  app({ cluster: 'staging' }),
];

it('pages a thousand apps worst first, filters and groups them, and keeps all that in a link', async () => {
  const apps = many(1000, (i) =>
    app({ name: `app-${i}`, cluster: i % 2 ? 'staging' : 'prod', state: i % 333 === 332 ? 'failed' : 'synced' }),
  );
  const details = definitions([{ name: 'app-998', cluster: 'prod', parent: { name: 'app-0', cluster: 'prod' } }]);
  const page = await visit(browser, (await serve(storeOf(apps, details, { teams: { nines: ['app-99*'] } }))).url);
  await until(() => names(page)).toHaveLength(100);
  expect((await names(page)).slice(0, 4)).toEqual(['app-332', 'app-998', 'app-0', 'app-2']);
  await page.getByRole('link', { name: 'Show all 500' }).first().click();
  await page.getByRole('link', { name: 'Next' }).click();
  await until(async () => (await names(page))[0]).toBe('app-196');

  const groups = () => page.locator('h2').allInnerTexts();
  await page.getByRole('link', { name: 'By team' }).click();
  await until(groups).toEqual([expect.stringMatching(/No team\s+495 apps/), expect.stringMatching(/nines\s+5 apps/)]);
  await page.getByRole('link', { name: 'By parent' }).click();
  await page.locator('.chip', { hasText: '2 Failed' }).click();
  await page.locator('input').fill('APP 99');
  await until(groups).toEqual([expect.stringMatching(/app-0\s+1 app/)]);
  await page.reload();
  await until(() => names(page)).toEqual(['app-998']);
  expect(await page.locator('input').inputValue()).toBe('APP 99');
});

it('shows which version is in which stage, and what holds the next', async () => {
  const [old, fresh] = ['a', 'b'].map((digit) => ({ revision: digit.repeat(40), pins: [] }));
  const behind = { revision: fresh.revision, revisions: { wanted: fresh, delivered: old } };
  const after = (cluster) => [{ name: 'shop', cluster, needs: 'stage' }];
  const details = definitions([
    { name: 'shop', cluster: 'dev' },
    { name: 'shop', cluster: 'staging', after: after('dev'), policy: { soakMs: 3_600_000 } },
    ...['prod', 'elsewhere'].map((cluster) => ({
      name: 'shop',
      cluster,
      after: after('staging'),
      policy: { approval: true },
    })),
  ]);
  const apps = [
    app({ cluster: 'dev', revision: fresh.revision, health: 'healthy' }),
    app({ cluster: 'staging', ...behind, state: 'blocked', soakUntil: new Date(Date.now() + 1_200_000).toISOString() }),
    app({ ...behind, state: 'awaiting-approval', reason: 'plan 12 waits' }),
  ];
  const page = await visit(browser, (await serve(storeOf(apps, details))).url);
  await page.getByRole('link', { name: 'Stages' }).click();
  await until(() => page.locator('.stages > li').allInnerTexts()).toEqual([
    expect.stringMatching(/dev\s+Synced\s+bbbbbbb\s+Healthy/),
    expect.stringMatching(/1h soak.*staging.*aaaaaaa → bbbbbbb.*Soak ends in \d+m/s),
    expect.stringMatching(
      /approval.*prod\s+Awaiting approval.*plan 12 waits.*elsewhere\s+Unknown\s+It has had no pass yet/s,
    ),
  ]);
});

it('offers in each stage only the actions that fit its state', async () => {
  const revisions = { delivered: { revision: COMMIT, pins: [] } };
  const states = {
    first: { health: 'healthy' },
    behind: { health: 'healthy' },
    broken: { health: 'failed', state: 'failed', revisions },
    held: { state: 'suspended', holds: [{ by: 'Ann', since: '2020-01-01T00:00:00Z' }] },
    waiting: { state: 'awaiting-approval' },
  };
  const clusters = Object.keys(states);
  const after = (i) =>
    clusters
      .slice(0, i)
      .slice(-1)
      .map((cluster) => ({ name: 'shop', cluster, needs: 'stage' }));
  const store = storeOf(
    clusters.map((cluster) => app({ cluster, ...states[cluster] })),
    definitions(clusters.map((cluster, i) => ({ name: 'shop', cluster, after: after(i) }))),
  );
  const session = { actions: ACTION_NAMES, operates: [{ apps: ['*'], clusters: ['*'] }] };
  const routes = [
    { method: 'GET', path: '/api/v1/session', handle: ({ response }) => sendJson(response, 200, session) },
  ];
  const page = await visit(browser, `${(await serve(store, {}, { routes })).url}/?view=stages`);
  await until(() => page.locator('.cell .buttons').allTextContents()).toEqual([
    '',
    'Promote',
    'Roll back',
    'Resume',
    'Approve',
  ]);
});

it('works from the keyboard, and an update takes away neither the focus nor a closed fold', async () => {
  const store = storeOf(few());
  const page = await visit(browser, (await serve(store)).url);
  await until(() => names(page)).toEqual(['web', 'shop', 'alpha', 'shop']);
  for (const key of ['/', 'p', 'r', 'o', 'd']) await page.keyboard.press(key);
  await until(() => names(page)).toEqual(['web', 'shop', 'alpha']);
  for (const key of ['ArrowDown', 'j']) await page.keyboard.press(key);
  expect(await focused(page)).toBe('shop');

  store.remove({ name: 'web', cluster: 'prod' });
  store.put(app({ changes: [change()], health: 'healthy' }));
  await until(() => names(page)).toEqual(['shop', 'alpha']);
  await page.keyboard.press('Enter');
  await page.getByText('+  replicas: 3').waitFor();
  expect(await page.title()).toBe('shop on prod · trueup');

  for (const key of ['j', 'Enter']) await page.keyboard.press(key);
  store.put(app({ changes: [change({ name: 'worker' }), change()] }));
  await until(() => page.locator('details').evaluateAll((all) => all.map(({ open }) => open))).toEqual([true, false]);
  expect(await focused(page)).toContain('shop/web');

  await page.keyboard.press('Escape');
  await until(async () => [new URL(page.url()).search, await focused(page)]).toEqual(['?q=prod', 'shop']);
});

it('shows whatever git or the cluster says as text, with no secret, at the width of a phone', async () => {
  registerSecret('hunter2-hunter2');
  const name = `<i id="stray">&"'#?/\u202e${'long'.repeat(30)}`;
  const odd = `${name} hunter2-hunter2`;
  const problem = { code: 'invalid', message: odd, source: name };
  const changes = [
    change({ name, source: name, diff: `+${odd}`, notes: [odd], cause: 'drift', driftedBy: [name], error: problem }),
  ];
  const details = {
    tree: async () => ({
      nodes: [{ apiVersion: 'v1', kind: name, name, uid: '1', source: name, health: 'failed', reason: odd }],
      lacks: [odd],
    }),
    events: async () => [{ time: new Date().toISOString(), reason: 'BackOff', message: odd, count: 2 }],
    history: async () => [
      { time: new Date().toISOString(), revision: COMMIT, by: name, ok: false, counts: {}, changes: [odd], error: odd },
    ],
  };
  const apps = ['prod', name].map((cluster) =>
    app({ name, cluster, state: 'failed', changes, errors: [problem], holds: [{ by: name, reason: odd }] }),
  );
  const page = await visit(browser, (await serve(storeOf(apps, {}, { errors: [problem] }), details)).url, {
    viewport: { width: 360, height: 700 },
  });

  for (const link of [
    '.apps a >> nth=0',
    'text=Resources',
    '.tree a',
    '.tabs >> text=Drift',
    'text=History',
    '.brand',
  ]) {
    await page.locator('.card', { hasText: '<i id="stray">' }).first().waitFor();
    expect(await page.locator('#stray').count()).toBe(0);
    expect(await page.content()).not.toMatch(/hunter2|>[^<]*\u202e/);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
    await page.locator(link).click();
  }
});

it("shows a pod's log as text, for each container and run, and the apps that an app defines", async () => {
  const pod = { apiVersion: 'v1', kind: 'Pod', name: 'web-1', uid: '1', containers: ['main', 'proxy'] };
  const inspect = {
    tree: async () => ({ nodes: [pod], lacks: [] }),
    events: async () => [],
    log: async (_, { container, previous }) => `\u001b[31m<b>${container}</b>\u001b[0m ${previous ? 'died' : 'runs'}\n`,
  };
  const store = storeOf(
    [app(), app({ name: 'child' })],
    definitions([{ name: 'child', cluster: 'prod', parent: app() }]),
  );
  const { url } = await serve(store, inspect, { viewer: { ...READER, mayReadLogs: () => true } });
  const page = await visit(browser, `${url}/?app=shop&object=1`);
  const log = () => page.locator('.log').textContent();
  await until(log).toBe('<b>main</b> runs\n');
  for (const name of ['proxy', 'Before the restart']) await page.getByRole('link', { name }).click();
  await until(log).toBe('<b>proxy</b> died\n');
  await page.getByRole('link', { name: 'child' }).click();
  await until(() => page.locator('.crumbs').textContent()).toBe('prod / shop');
});

it('follows the system between light and dark, and remembers another choice', async () => {
  const page = await visit(browser, (await serve(storeOf(few()))).url, { colorScheme: 'dark' });
  const isDark = () => page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)) < 128);
  expect(await isDark()).toBe(true);
  await page.getByRole('button', { name: 'light and dark' }).click();
  await page.reload();
  expect(await isDark()).toBe(false);
});

it('says when the cluster cannot be read or the daemon has gone, and catches up when it is back', async () => {
  const first = await serve(storeOf(few()), { tree: () => Promise.reject(new Error('prod does not answer')) });
  const page = await visit(browser, `${first.url}/?app=web&tab=resources`);
  await page.getByText('prod does not answer').waitFor();
  await first.close();
  await page.getByText('What you see is from').waitFor();
  await serve(storeOf([app()]), {}, { port: Number(new URL(first.url).port) });
  await page.getByText('no such app').waitFor();
  await until(() => page.getByRole('status').textContent()).toBe('Live');
});
