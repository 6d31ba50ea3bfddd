import { expect, test } from 'vitest';
import { daemonSite, runDaemon } from '../daemon/harness.js';
import { clusterWithControllers, deployment, eventually } from '../support/index.js';
import { transcriptOf } from '../support/transcript.js';

test('the outage in docs/operating.md goes as the page shows', async () => {
  const cluster = clusterWithControllers();
  const site = await daemonSite({ clusters: { prod: cluster }, daemon: { leader_election: false } });
  const page = transcriptOf('docs/operating.md', site);
  const release = (tag) => site.commit({ 'app/web.yaml': deployment('web', { image: `web:${tag}` }) });
  const healthyAt = (revision) => daemon.until({ health: 'healthy', revisions: { healthy: { revision } } });
  const event = (wanted) =>
    eventually(async () => (await cluster.list('Event', site.stateNamespace)).find(({ reason }) => reason === wanted));

  const good = release('1.3');
  const daemon = await runDaemon(site);
  await healthyAt(good);
  const bad = release('1.4');
  await daemon.push();
  await healthyAt(bad);
  await cluster.setPods(site.namespace, 'app=web', 'CrashLoopBackOff');

  page.shows(`trueup failure: ${(await event('Failed')).message.replace('shop:', 'shop on prod:')}`);
  expect(await daemon.metrics()).toMatch(/^trueup_app_health\{.*health="failed"\} 1$/m);
  await page.next({ status: 1, again: true });
  await page.next();
  await page.next();
  await event('Recovered');
  await page.next({ again: true });

  const fix = release('1.4.1');
  await page.next();
  await healthyAt(fix);
  await page.next();
  expect(page.left()).toBe(0);
});
