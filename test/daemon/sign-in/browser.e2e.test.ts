import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request as forward } from 'node:http';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ACTION_NAMES } from '../../../src/config/daemon-sign-in.js';
import { container, liveImage, webYaml } from '../../actions/support.js';
import { configMap, defer, mustRun, secret, tempDir, writeFiles } from '../../support/index.js';
import { launchChromium, until } from '../dashboard/browser.js';
import { daemonSite, runDaemon } from '../harness.js';
import { startProvider } from './provider.js';

/** Adds TLS, and serves its replicas under `/ops`, turn about. */
async function startProxy() {
  const dir = tempDir();
  const certificate =
    'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=proxy -keyout key -out cert';
  await mustRun('openssl', certificate.split(' '), { cwd: dir });
  const replicas = [];
  let turn = 0;
  const tls = { key: readFileSync(join(dir, 'key')), cert: readFileSync(join(dir, 'cert')) };
  const server = createServer(tls, (request, response) => {
    if (!request.url.startsWith('/ops/')) return response.writeHead(404).end();
    const address = replicas[turn++ % replicas.length] + request.url.slice('/ops'.length);
    const sent = forward(address, { method: request.method, headers: request.headers, agent: false }, (answer) =>
      answer.on('error', () => response.destroy()).pipe(response.writeHead(answer.statusCode, answer.headers)),
    );
    request.pipe(sent.on('error', () => response.destroy()));
    response.once('close', () => sent.destroy());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  defer(() => server.close().closeAllConnections());
  // Another site than the provider's 127.0.0.1, as it would be in production.
  return { home: `https://localhost:${server.address().port}/ops`, replicas };
}

test('people sign in through a proxy, see their own apps, do each action from its plan, and sign out', async () => {
  const { home, replicas } = await startProxy();
  const provider = await startProvider(home);
  const release = (key) => ({
    'app/a.yaml': [configMap('web', { key }), secret('db', { password: `password-${key}` })],
  });
  const site = await daemonSite({
    controllers: true,
    app: { cluster: 'lab', approval: true },
    daemon: { sign_in: provider.settings, actions: [...ACTION_NAMES] },
    files: {
      ...release('one'),
      'app/web.yaml': webYaml({ replicas: 1 }),
      'stages/lab/web.yaml': webYaml({ name: 'early', image: 'web:4' }),
      'stages/late/web.yaml': webYaml({ name: 'late', image: 'web:3' }),
      'docs/web.yaml': webYaml({ name: 'docs', image: 'web:2' }),
      'extra/a.yaml': configMap('extra', { key: 'old' }),
      'payroll/a.yaml': configMap('payroll'),
    },
  });
  const other = (path) => ({ path, namespace: site.namespace });
  const onLab = (path) => ({ ...other(path), cluster: 'lab' });
  site.configure({ apps: { docs: onLab('docs'), payroll: onLab('payroll'), 'shop-extra': onLab('extra') } });
  // The same server plays a second cluster.
  site.configure({
    clusters: { late: { kubeconfig: site.logins.lab.kubeconfig, state_namespace: `${site.stateNamespace}-late` } },
    apps: { 'shop-staged': { ...other('stages/${cluster}'), stages: [['lab'], ['late']], approval: true } },
  });
  writeFiles(site.dir, provider.files);
  const [daemon, browser] = await Promise.all([runDaemon(site), launchChromium()]);
  defer(() => browser.close());
  const daemons = [daemon, await runDaemon(site)];
  replicas.push(...daemons.map(({ url }) => url));

  const faults = [];
  async function signIn(user, query) {
    const page = await (await browser.newContext({ ignoreHTTPSErrors: true })).newPage();
    page.setDefaultTimeout(90_000);
    page.on('pageerror', (error) => faults.push(error.message));
    page.on('console', (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()));
    await page.goto(`${home}/${query}`);
    await page.getByLabel('User').fill(user);
    await page.keyboard.press('Enter');
    await page.waitForURL((url) => url.href.startsWith(home));
    return page;
  }
  const textOf = (page) => () => page.locator('body').innerText();

  const eve = await signIn('eve', '');
  await until(textOf(eve)).toMatch(/No access\s+You are img src=x "Eve" &amp;, but/);
  await eve.close();

  const bob = await signIn('bob', '');
  await until(textOf(bob)).toMatch(/Bob.*shop/s);
  expect(await textOf(bob)()).not.toMatch(/docs|payroll|extra|staged/);
  await bob.getByRole('link', { name: 'shop' }).click();
  await until(textOf(bob)).toMatch(/Bob.*Awaiting approval.*Resources/s);
  expect(await bob.locator('main .buttons button').count()).toBe(0);

  const page = await signIn('ann', '?app=shop&cluster=lab');
  expect(page.url()).toBe(`${home}/?app=shop&cluster=lab`);
  const dialog = page.getByRole('dialog');
  const shown = () => dialog.innerText();
  const button = (within, name) => within.getByRole('button', { name, exact: true });
  const open = (name) => button(page.locator('main'), name).first().click();
  async function confirm(name, plan) {
    await until(shown).toMatch(plan);
    expect(await shown()).not.toContain('password-');
    await button(dialog, name).dblclick();
    await until(shown).toMatch(/\bDone\b/);
    await button(dialog, 'Close').click();
  }
  const value = async () => (await site.get('ConfigMap', 'web'))?.data.key;

  await open('Approve');
  await until(shown).toMatch(/key: one/);
  site.commit(release('<b>two</b>'));
  await button(dialog, 'Approve').click();
  await confirm('Approve', /The plan has moved.*key: "?<b>two<\/b>/s);
  await until(value).toBe('<b>two</b>');

  // Only Ann's group has the right to read logs. No container runs, so the log is empty.
  for (const [each, log] of [
    [bob, 'Reading logs is a right of its own'],
    [page, 'The log is empty'],
  ]) {
    await each.getByRole('link', { name: 'Resources' }).click();
    await each.getByRole('link', { name: /^Pod/ }).click();
    await until(textOf(each)).toContain(log);
  }
  await bob.close();

  await open('Promote');
  await dialog.locator('#fromApp [value=docs]').waitFor({ state: 'attached' });
  expect(await dialog.locator('[value=payroll]').count()).toBe(0);
  await dialog.getByLabel('From app').fill('docs');
  await confirm('Promote', /app\/web\.yaml.*\+.*web:2/s);
  expect(await liveImage(site)).toBe('web:2');

  await open('Suspend');
  await dialog.getByLabel('Reason').fill('<i>looking</i>');
  await confirm('Suspend', /Reason: <i>looking<\/i>/);
  await open('Resume');
  await confirm('Resume', /suspended by Ann <ann@example.invalid>.*<i>looking/);

  await open('Roll back');
  await confirm('Roll back', /Hold shop at.*web:1/s);
  expect(await liveImage(site)).toBe('web:1');
  await open('Sync now');
  await until(shown).toMatch(/Nothing to do/);
  expect(await button(dialog, 'Sync now').isDisabled()).toBe(true);
  await page.keyboard.press('Escape');

  await page.getByRole('link', { name: 'History' }).click();
  await until(textOf(page)).toMatch(/Hold shop at.*by Ann.*Resume shop.*Suspend shop.*Promote web:2.*Approve plan/s);

  // No push tells the daemon of this commit.
  await page.goto(`${home}/?app=shop-extra&cluster=lab`);
  site.git('pull', '-q', 'origin', 'main');
  site.commit({ 'extra/a.yaml': configMap('extra', { key: 'new' }) });
  await open('Sync now');
  await confirm('Sync now', /\+ +key: new/);
  expect((await site.get('ConfigMap', 'extra')).data.key).toBe('new');

  // From the history, and by a commit.
  await page.getByRole('link', { name: 'History' }).click();
  await until(textOf(page)).toMatch(/Sync to.*by Ann/s);
  await button(page.locator('.history'), 'Roll back').click();
  await dialog.getByLabel('Pin it').uncheck();
  await confirm('Roll back', /One commit goes to main.*\+ +key: old/s);
  expect((await site.get('ConfigMap', 'extra')).data.key).toBe('old');

  // From the stages, where a promotion knows the stage before.
  await page.getByRole('link', { name: 'Stages' }).click();
  const stage = (index) => page.locator('.stages > li').nth(index);
  const inStage = (index, name) => button(stage(index), name).click();
  for (const [index, image] of ['web:4', 'web:3'].entries()) {
    await inStage(index, 'Approve');
    await confirm('Approve', new RegExp(`image: ${image}`));
  }
  await inStage(1, 'Promote');
  await confirm('Promote', /stages\/late\/web\.yaml.*\+.*web:4/s);
  expect(container(await site.get('Deployment', 'late')).image).toBe('web:4');

  // A release that crashes in the first stage is rolled back there. Once resumed, it waits for approval again.
  const crashing = webYaml({ name: 'early', image: 'web:crash', replicas: 1 });
  site.pull();
  site.commit({ 'stages/lab/web.yaml': crashing.replace('spec:', 'spec:\n  progressDeadlineSeconds: 1') });
  for (const each of daemons) await each.push();
  await inStage(0, 'Approve');
  await confirm('Approve', /image: web:crash/);
  await until(() => stage(0).innerText()).toMatch(/ProgressDeadlineExceeded/);
  await inStage(0, 'Roll back');
  await confirm('Roll back', /Hold shop-staged at.*\+ +-? *image: web:4/s);
  expect(container(await site.get('Deployment', 'early')).image).toBe('web:4');
  await inStage(0, 'Resume');
  await confirm('Resume', /by Ann/);
  await button(stage(0), 'Approve').waitFor();
  for (const name of ['early', 'late']) expect(container(await site.get('Deployment', name)).image).toBe('web:4');

  const tab = await page.context().newPage();
  await tab.goto(`${home}/?app=docs&cluster=lab`);
  await until(textOf(tab)).toMatch(/Ann.*docs.*Resources/s);
  expect(await tab.locator('main .buttons button').count()).toBe(0);
  await button(tab, 'Sign out').click();
  for (const each of [tab, page]) await until(textOf(each)).toMatch(/^Signed out\s+Your session has ended\.\s/);
  await tab.getByRole('link', { name: 'Sign in to trueup' }).click();
  await tab.waitForURL(`${home}/?app=docs&cluster=lab`);
  expect(faults).toEqual([]);
});
