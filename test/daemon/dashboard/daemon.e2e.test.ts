import { expect, it } from 'vitest';
import { configMap, defer, secret, service, writeFiles } from '../../support/index.js';
import { startForge, TOKEN } from '../commit-status/forge.js';
import { daemonSite, runDaemon } from '../harness.js';
import { launchChromium, until, visit } from './browser.js';

const API_TOKEN = 'an-api-token';
const PASSWORDS = ['first-password', 'next-password'];
const ROUTES = ['', 'page.js', 'page.css', 'events', 'app', 'resources', 'history'].map((name) =>
  name ? `/dashboard/${name}` : '/',
);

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
  const [daemon, browser] = await Promise.all([runDaemon(site), launchChromium()]);
  defer(() => browser.close());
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
  site.commit(objects('<b>blue</b>', PASSWORDS[1]));
  await daemon.push();
  await until(shown).toMatch(/Last applied.*- +key: red\s+\+ +key: "?<b>blue<\/b>.*password: "\*\*\*/s);

  await page.getByRole('link', { name: 'Resources' }).click();
  await until(shown).toMatch(/ConfigMap.*\/web.*app\/web\.yaml.*Secret.*\/db/s);

  await page.getByRole('link', { name: 'Drift' }).click();
  await site.edit('web', 'green', 'kubectl-edit');
  await until(shown).toMatch(/Updated.*drift by kubectl-edit.*- +key: green/s);

  await page.getByRole('link', { name: 'History' }).click();
  const broken = site.commit({ 'app/bad.yaml': service('bad', { ports: [{ port: 99_999 }] }) });
  await daemon.push();
  await until(shown).toMatch(
    new RegExp(`Error.*99999.*app/bad.yaml.*Failed\\s+${broken.slice(0, 7)}.*create Secret`, 's'),
  );
  await until(() => statusOf(broken)).toBe('failure');

  const everything = (await Promise.all(sent)).join();
  expect(everything).toContain('password');
  for (const password of PASSWORDS)
    for (const spelling of [password, btoa(password)]) expect(everything).not.toContain(spelling);
});
