import { expect, test } from 'vitest';
import { configMap, eventually, job } from '../support/index.js';
import { daemonSite, runDaemon } from './harness.js';

const settings = (key) => ({ 'app/settings.yaml': configMap('settings', { key }) });
const daemon = { leader_election: false };

test('a commit that does not parse leaves drift repair running at the delivered one, and the app shows both', async () => {
  const site = await daemonSite({ daemon, files: { ...settings('1'), 'app/old.yaml': configMap('old') } });
  const running = await runDaemon(site);
  const { revision: delivered } = await running.until({ state: 'synced' });
  const broken = site.commit({ ...settings('2'), 'app/old.yaml': null, 'app/typo.yaml': 'a: [\n' });
  await running.push();
  await running.until({ state: 'failed', revision: broken });

  await site.edit('settings', 'by hand');
  await site.untilValue('settings', '1');
  await site.cluster.delete('ConfigMap', 'old', site.namespace);
  await site.untilValue('old', 'value');
  const app = await running.until({ state: 'failed', revisions: { delivered: { revision: delivered } } });
  expect(app.errors[0].source).toContain('app/typo.yaml');
  expect(app.warnings).toContainEqual({
    code: 'repairing-delivered',
    message: expect.stringMatching(delivered.slice(0, 7)),
  });
  const status = await eventually(async () => {
    const { stdout } = await site.run(['status']);
    return !stdout.includes('under way') && stdout;
  });
  expect(status).toMatch(new RegExp(`${broken.slice(0, 7)} +failed .*delivered ${delivered.slice(0, 7)}.*typo.yaml`));

  site.commit({ 'app/typo.yaml': null });
  await running.push();
  await running.until({ state: 'synced' });
  await site.untilValue('settings', '2');
  expect(await site.get('ConfigMap', 'old')).toBeUndefined();
});

test('a failed migration runs `retries` more times, across a restart, and nothing says Synced', async () => {
  const annotations = { 'trueup.dev/hook': 'pre-sync' };
  const migration = (image) => ({ 'app/migrate.yaml': job('migrate', { image, backoffLimit: 0 }, { annotations }) });
  const site = await daemonSite({ controllers: true, daemon, app: { retries: 1 }, files: settings('1') });
  await site.report();
  site.commit({ ...settings('2'), ...migration('migrate:fail') });
  const events = (namespace) => site.cluster.list('Event', namespace);
  const runs = async () => (await events(site.namespace)).filter(({ reason }) => reason === 'SuccessfulCreate').length;
  const exhausted = { state: 'failed', errors: [{ code: 'retries-exhausted' }] };

  const first = await runDaemon(site);
  await first.until(exhausted);
  await first.stop();
  const other = site.commit({ 'README.md': 'Not part of the app.' });
  const second = await runDaemon(site);
  await second.until({ ...exhausted, revision: other });
  await site.edit('settings', 'by hand');
  await site.untilValue('settings', '1');
  expect(await runs()).toBe(2);
  expect((await events(site.stateNamespace)).map(({ reason }) => reason)).not.toContain('Synced');

  site.commit(migration('migrate:2'));
  await second.push();
  await second.until({ state: 'synced' });
  await site.untilValue('settings', '2');
});
