import type { Browser } from 'playwright-core';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { configMap, defer, deployment, faultProxy, secret, service, writeFiles } from '../../support/index.js';
import { startForge, TOKEN } from '../commit-status/forge.js';
import { daemonSite, runDaemon } from '../harness.js';
import { launchChromium, until, visit } from './browser.js';

const API_TOKEN = 'an-api-token';
const PASSWORDS = ['first-password', 'next-password'];
const ROUTES = [
  '',
  'page.js',
  'page.css',
  'events',
  'overview',
  'stages',
  'app',
  'resources',
  'object-events',
  'log',
  'history',
  'compare',
].map((name) => (name ? `/dashboard/${name}` : '/'));

let browser: Browser;
beforeAll(async () => {
  browser = await launchChromium();
});
afterAll(() => browser?.close());

it("a daemon's page and commit statuses follow a commit, a hand edit and a failure", async () => {
  const forge = await startForge('github');
  defer(forge.close);
  const statuses = {
    source: 'main',
    provider: 'github',
    repository: 'acme/deploy',
    token_file: 'forge',
    api_url: forge.apiUrl,
  };
  const site = await daemonSite({ daemon: { api_token_file: 'token', commit_statuses: [statuses] } });
  const objects = (key, password) => ({ 'app/web.yaml': [configMap('web', { key }), secret('db', { password })] });
  const first = site.commit(objects('red', PASSWORDS[0]));
  writeFiles(site.dir, { token: API_TOKEN, forge: TOKEN });
  const daemon = await runDaemon(site);
  const statusOf = (commit) => forge.statuses.findLast((status) => status.commit === commit)?.state;

  expect(await Promise.all(ROUTES.map(daemon.status))).toEqual(ROUTES.map(() => 401));
  const page = await visit(browser, daemon.url, { httpCredentials: { username: 'anyone', password: API_TOKEN } });
  const shown = () => page.locator('main').innerText();
  const sent = [];
  page.on('requestfinished', (request) =>
    sent.push(
      request
        .response()
        .then((response) => response.text())
        .catch(() => ''),
    ),
  );
  await until(shown).toMatch(new RegExp(`shop\\s+Synced\\s+Healthy\\s+${first.slice(0, 7)}`));
  await until(() => statusOf(first)).toBe('success');

  await page.getByRole('link', { name: 'shop' }).click();
  await page.getByRole('link', { name: 'Changes' }).click();
  site.commit(objects('<b>blue</b>', PASSWORDS[1]));
  await daemon.push();
  await until(shown).toMatch(/Last applied.*- +key: red\s+\+ +key: "?<b>blue<\/b>.*password: "\*\*\*/s);

  await page.getByRole('link', { name: 'Resources' }).click();
  await until(shown).toMatch(/ConfigMap.*\/web.*app\/web\.yaml.*Secret.*\/db/s);

  await page.getByRole('link', { name: 'Drift' }).click();
  await site.edit('web', 'green', 'kubectl-edit');
  await until(shown).toMatch(/Updated.*drift by kubectl-edit.*- +key: green/s);

  await page.getByRole('link', { name: 'History' }).click();
  await page.getByRole('link', { name: 'Compare' }).last().click();
  await until(shown).toMatch(
    /Changed\s+ConfigMap.*- +key: red\s+\+ +key: "?<b>blue.*Changed\s+Secret.*password: "\*\*\*/s,
  );
  const broken = site.commit({ 'app/bad.yaml': service('bad', { ports: [{ port: 99_999 }] }) });
  await daemon.push();
  await until(shown).toMatch(
    new RegExp(`Error.*99999.*app/bad.yaml.*Failed\\s+${broken.slice(0, 7)}.*create Secret`, 's'),
  );
  await until(() => statusOf(broken)).toBe('failure');

  await page.getByRole('link', { name: 'Inputs' }).click();
  await until(shown).toMatch(
    new RegExp(`Input\\s+Wanted\\s+Delivered\\s+Last healthy\\s+git \\S+\\s+${broken.slice(0, 7)}`),
  );

  const everything = (await Promise.all(sent)).join();
  expect(everything).toContain('password');
  for (const password of PASSWORDS)
    for (const spelling of [password, btoa(password)]) expect(everything).not.toContain(spelling);
});

it('every surface tells of a wait, down to the pod, and a dry run tells of a cluster that has gone', async () => {
  const site = await daemonSite({ controllers: true, app: { wait: true } });
  const good = site.commit({ 'app/web.yaml': deployment('web', { image: 'web:1' }) });
  const daemon = await runDaemon(site);
  await daemon.until({ state: 'synced', health: 'healthy' });
  const bad = site.commit({ 'app/web.yaml': deployment('web', { image: 'web:slow600' }) });
  await daemon.push();
  const revisions = { wanted: { revision: bad }, delivered: { revision: good }, healthy: { revision: good } };
  const truth = { revision: bad, state: 'out-of-sync', health: 'progressing', revisions };
  await daemon.until({ ...truth, activity: { phase: 'waiting', detail: expect.stringContaining('Deployment') } });
  const metrics = await daemon.metrics();
  for (const labels of ['health="progressing"', 'phase="waiting"', `wanted="${bad}",delivered="${good}"`])
    expect(metrics).toContain(`app="shop",cluster="lab",${labels}`);

  const page = await visit(browser, `${daemon.url}/?app=shop`);
  const shown = () => page.locator('main').innerText();
  await until(shown).toMatch(
    new RegExp(`Progressing.*Wanted\\s+${bad.slice(0, 7)}\\s+fetched.*Delivered\\s+${good.slice(0, 7)}`, 's'),
  );
  await until(shown).toMatch(
    /Deployment.*ReplicaSet web-\S+\s+0 of \d ready · web:slow600.*Pod web-\S+.*it is not ready/s,
  );
  await page
    .getByRole('link', { name: /^ReplicaSet/ })
    .first()
    .click();
  await until(shown).toMatch(/SuccessfulCreate\s+Created pod/);
  await page.getByRole('link', { name: /^Pod/ }).first().click();
  await until(shown).toContain('Reading logs is a right of its own');
  expect(await daemon.status(`/dashboard/log${new URL(page.url()).search}&container=web`)).toBe(403);
  expect(await daemon.status('/dashboard/object-events?app=shop&object=of-another-app')).toBe(404);

  const standby = await runDaemon(site);
  await standby.until(truth);
  await until(async () => (await standby.report()).lacks).toMatchObject([{ code: 'standby' }]);

  const proxy = await faultProxy(site.cluster);
  site.routeThrough(proxy);
  const dry = await runDaemon(site, ['--dry-run']);
  await dry.waitForLog('pass ended');
  proxy.hook = () => 'reset';
  await dry.until({ health: 'unknown', staleSince: expect.any(String) });
  expect(await dry.report()).toMatchObject({ ok: false, errors: [{ code: 'unreachable' }] });
  expect(await dry.metrics()).toContain('trueup_cluster_up{cluster="lab"} 0');
  proxy.hook = undefined;
  await dry.until({ health: 'progressing' });
});
