import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CLI, eventually, mustRun, sharedCluster, start, tempDir, writeFiles } from '../../support/index.js';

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
    /would create Coupon.*created Coupon.*- +replicas: 9.*deleted Coupon.*No changes/s,
  );
  expect(demo.said()).not.toContain('only-for-the-demo');
  expect((await fetch(url)).headers.get('content-type')).toContain('text/html');
  const shop = async () => (await (await fetch(`${url}/api/v1/apps`)).json()).apps.find(({ name }) => name === 'shop');
  await eventually(async () => (await shop()).state === 'synced');
  await mustRun('sh', ['-c', edit]);
  const replicas = edit.replace(/scale .*/, 'get deploy/web -o jsonpath={.spec.replicas}');
  await eventually(async () => (await mustRun('sh', ['-c', replicas])) === '2', { intervalMs: 500 });

  expect((await demo.stop('SIGINT')).status).toBe(0);
  expect([own.events(), readdirSync(TMPDIR), readdirSync(XDG_CACHE_HOME)]).toEqual([[], [], []]);
});
