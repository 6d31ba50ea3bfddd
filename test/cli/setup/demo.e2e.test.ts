import { readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findProgram, pathFolders } from '../../../src/sandbox/install.js';
import {
  CLI,
  eventually,
  eventuallyPasses,
  mustRun,
  run,
  sharedCluster,
  start,
  tempDir,
  writeFiles,
} from '../../support/index.js';

test("the demo tours, serves its page, repairs the edit that it suggests, and touches nothing of the user's", async () => {
  const own = sharedCluster().superuser();
  const cwd = writeFiles(tempDir(), {
    'config.toml': 'not TOML',
    gitconfig: '[commit]\ngpgsign = true\n[gpg]\nprogram = false\n',
  });
  const [TMPDIR, XDG_CACHE_HOME] = [tempDir(), tempDir()];
  const env = { KUBECONFIG: own.kubeconfig, GIT_CONFIG_GLOBAL: join(cwd, 'gitconfig'), TMPDIR, XDG_CACHE_HOME };
  const demo = start(process.execPath, [CLI, 'demo', '--serve'], { cwd, env });

  const [, url, edit] = await demo.waitForOutput(/Its page is at (\S+)\n.*\n(.*--replicas 9)\n/);
  expect(demo.output.stdout).toMatch(
    /would create Coupon.*created Coupon.*- +replicas: 9.*deleted Coupon.*pod web-\S+: container web: CrashLoopBackOff.*Roll back shop.*Done.*No changes/s,
  );
  expect(demo.said()).not.toContain('only-for-the-demo');
  expect((await fetch(url)).headers.get('content-type')).toContain('text/html');
  const shop = async () => (await (await fetch(`${url}/api/v1/apps`)).json()).apps.find(({ name }) => name === 'shop');
  await eventually(async () => (await shop()).state === 'synced');
  const staging = async () => (await (await fetch(`${url}/api/v1/apps?cluster=staging`)).json()).apps;
  await eventuallyPasses(async () =>
    expect(await staging()).toMatchObject([
      { name: 'catalog', state: 'synced', health: 'healthy' },
      { name: 'checkout', state: 'awaiting-approval' },
      {
        name: 'search',
        health: 'failed',
        healthReason: expect.stringContaining('CrashLoopBackOff'),
        revisions: { healthy: {} },
      },
    ]),
  );
  const post = async (path, body) => {
    const request = { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) };
    return (await fetch(`${url}/api/v1/actions/${path}`, request)).json();
  };
  for (const [action, app, more] of [
    ['approve', 'checkout'],
    ['rollback', 'search', { hold: true }],
  ]) {
    const body = { app, cluster: 'staging', ...more };
    const answer = await post(action, { ...body, plan: (await post(`${action}/plan`, body)).plan });
    expect(answer.result, JSON.stringify(answer)).toBe('done');
  }
  await mustRun('sh', ['-c', edit]);
  const replicas = edit.replace(/scale .*/, 'get deploy/web -o jsonpath={.spec.replicas}');
  await eventually(async () => (await mustRun('sh', ['-c', replicas])) === '2', { intervalMs: 500 });

  expect((await demo.stop('SIGINT')).status).toBe(0);
  expect([own.events(), readdirSync(TMPDIR), readdirSync(XDG_CACHE_HOME)]).toEqual([[], [], []]);
});

test('without kube-controller-manager the demo says so and goes on, and sandbox --controllers refuses', async () => {
  const PATH = tempDir();
  for (const name of ['etcd', 'kube-apiserver', 'git', 'sh', 'rm', 'sleep']) {
    symlinkSync(findProgram(name, pathFolders(process.env)), join(PATH, name));
  }
  const options = { cwd: tempDir(), env: { PATH, KUBEBUILDER_ASSETS: '', XDG_CACHE_HOME: tempDir() } };
  const missing = expect.stringContaining('kube-controller-manager was not found');
  expect(await run(process.execPath, [CLI, 'sandbox', '--controllers'], options)).toMatchObject({
    status: 1,
    said: missing,
  });
  const demo = await run(process.execPath, [CLI, 'demo'], options);
  expect(demo).toMatchObject({ status: 0, stdout: missing });
  expect(demo.stdout).toMatch(/deleted Coupon.*No changes.*That is the tour/s);
});
