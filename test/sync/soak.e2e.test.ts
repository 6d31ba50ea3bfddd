import { expect, test } from 'vitest';
import { silentLogger } from '../../src/log/logger.js';
import { readStatus } from '../../src/sync/status.js';
import { inProcess } from '../actions/in-process.js';
import { createSite, deployment, rolledOut, sharedCluster } from '../support/index.js';

const HOUR = 3_600_000;

test('a soak is the same for every process, and starts again after a break, seen or not', async () => {
  const clusters = { first: sharedCluster(0), second: sharedCluster(1) };
  const app = { stages: [['first'], ['second']], soak: '1h' };
  const site = await createSite({ clusters, app, files: { 'app/web.yaml': deployment('web') } });
  const { act, daemonPass } = inProcess(site);
  const setStatus = async (fields = {}) =>
    site.cluster.setStatus('Deployment', 'web', site.namespace, {
      ...rolledOut(await site.get('Deployment', 'web')),
      ...fields,
    });
  const look = () => act((session) => readStatus(session, { recordHealth: { log: silentLogger } }));
  const soakBegan = async () => {
    const { state, soakUntil } = await daemonPass({ clusters: ['second'] });
    expect(state).toBe('blocked');
    return Date.parse(soakUntil) - HOUR;
  };
  await daemonPass({ clusters: ['first'] });
  await setStatus();
  const began = await soakBegan();
  expect(await soakBegan()).toBe(began);
  expect((await look()).apps.map(({ soakUntil }) => soakUntil && Date.parse(soakUntil))).toEqual([
    undefined,
    began + HOUR,
  ]);

  await setStatus({ availableReplicas: 0, readyReplicas: 0, conditions: [] });
  await look();
  const mended = Date.now();
  await setStatus();
  expect(await soakBegan()).toBeGreaterThanOrEqual(mended);

  const lastTransitionTime = new Date(Date.now() + 600_000).toISOString().replace(/\.\d+/, '');
  await setStatus({ conditions: [{ type: 'Available', status: 'True', lastTransitionTime }] });
  expect(await soakBegan()).toBe(Date.parse(lastTransitionTime));
});
