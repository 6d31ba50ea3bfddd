import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { reportCommitStatuses } from '../../../src/daemon/commit-status/index.js';
import { silentLogger } from '../../../src/log/logger.js';
import { app, COMMIT, many } from '../../report/outcomes.js';
import { tempDir } from '../../support/index.js';
import { storeOf } from '../dashboard/store.js';
import { startForge, TOKEN } from './forge.js';

const until = (read) => expect.poll(read, { timeout: 60_000, interval: 10 });

async function setUp(provider, store, { faults = [], token = TOKEN } = {}) {
  const forge = await startForge(provider);
  forge.faults.push(...faults);
  const tokenFile = join(tempDir(), 'token');
  writeFileSync(tokenFile, `${token}\n`);
  const warnings = [];
  const log = { ...silentLogger, warn: (fields) => warnings.push(fields.error) };
  const target = {
    source: 'main',
    provider,
    repository: 'acme/deploy',
    apiUrl: forge.apiUrl,
    tokenFile,
    targetUrl: 'https://trueup.example.com/',
  };
  const stop = reportCommitStatuses(store, [target], log, 10);
  onTestFinished(async () => {
    await stop();
    forge.close();
  });
  return { ...forge, stop, warnings, tokenFile, states: () => forge.statuses.map(({ state }) => state) };
}

it.each([
  ['github', 'failure'],
  ['gitlab', 'failed'],
])('tells %s of a commit that is pending, fails and then succeeds', async (provider, failed) => {
  const store = storeOf([app({ health: 'progressing' })]);
  const forge = await setUp(provider, store);
  await until(forge.states).toEqual(['pending']);
  for (const each of many(50, (i) => app({ name: `a-long-name-${i}`, state: 'failed' }))) store.put(each);
  await until(forge.states).toEqual(['pending', failed]);
  for (const { outcome } of store.list()) store.put(app({ name: outcome.name }));
  await forge.stop();
  expect(forge.statuses.slice(2)).toEqual([
    {
      commit: COMMIT,
      context: 'trueup/prod',
      state: 'success',
      description: '51 apps synced',
      target_url: 'https://trueup.example.com/?cluster=prod',
    },
  ]);
  expect(forge.warnings).toEqual([]);
});

it('takes it calmly when GitLab refuses pending after pending, and cancels a commit that was overtaken', async () => {
  const store = storeOf([app({ health: 'progressing' })]);
  const forge = await setUp('gitlab', store);
  await until(forge.states).toEqual(['pending']);
  store.put(app({ health: 'paused' }));
  await until(() => forge.requests.length).toBe(2);
  store.put(app({ revision: 'b'.repeat(40) }));
  await until(forge.states).toEqual(['pending', 'canceled', 'success']);
  expect(forge.warnings).toEqual([]);
});

it('tries again after an outage, waits as long as it is asked to, and follows no redirect', async () => {
  const faults = [
    { code: 502 },
    { code: 307, headers: { location: '/elsewhere' } },
    { code: 429, headers: { 'retry-after': '1' } },
  ];
  const forge = await setUp('github', storeOf([app()]), { faults });
  await until(forge.states).toEqual(['success']);
  expect(new Set(forge.requests.map(({ url }) => url)).size).toBe(1);
  expect(forge.requests[3].time - forge.requests[2].time).toBeGreaterThanOrEqual(1000);
});

it('picks up a rotated token, and logs none', async () => {
  const faults = [{ code: 401, message: 'expired-token-1 has expired' }];
  const forge = await setUp('github', storeOf([app()]), { token: 'expired-token-1', faults });
  await until(() => forge.warnings[0]).toBe('HTTP 401: {"message":"*** has expired"}');
  writeFileSync(forge.tokenFile, TOKEN);
  await until(forge.states).toEqual(['success']);
});

it('does not repeat a status that the forge calls invalid', async () => {
  const forge = await setUp('github', storeOf([app()]), { faults: [{ code: 422 }] });
  await until(() => forge.warnings).toHaveLength(1);
  await forge.stop();
  expect(forge.requests).toHaveLength(1);
});

it('does not keep a later status waiting behind one for a commit that the forge has lost', async () => {
  const store = storeOf([app()]);
  const forge = await setUp('gitlab', store, { faults: many(7, () => ({ code: 404 })) });
  await until(() => forge.requests).toHaveLength(7);
  store.put(app({ revision: 'b'.repeat(40) }));
  // Stopping sends what is due, and waits for no backoff.
  await forge.stop();
  expect(forge.statuses.map(({ commit }) => commit)).toContain('b'.repeat(40));
});

it('posts nothing in a dry run', async () => {
  const forge = await setUp('github', storeOf([app()], {}, { dryRun: true }));
  await forge.stop();
  expect(forge.requests).toEqual([]);
});
