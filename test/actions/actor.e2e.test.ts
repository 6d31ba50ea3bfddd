import { expect, onTestFinished, test } from 'vitest';
import { rollback } from '../../src/actions/rollback/index.js';
import { setEnv, setImage } from '../../src/actions/set-containers.js';
import { resume, suspend } from '../../src/actions/suspend.js';
import { loadSettings } from '../../src/config/load.js';
import { silentLogger } from '../../src/log/logger.js';
import { openSession } from '../../src/sync/session.js';
import { createSite } from '../support/index.js';
import { inRemote, liveImage, webYaml } from './support.js';

const actor = { name: 'Page User', email: 'page@example.invalid' };
const shop = { app: 'shop', clusters: [], dryRun: false };
const object = { kind: 'deployment', name: 'web' };

test('an action that is called without the CLI puts its actor on the commit or the hold', async () => {
  const site = await createSite({ files: { 'app/web.yaml': webYaml() } });
  const first = site.git('rev-parse', 'HEAD');
  const session = openSession({ settings: await loadSettings(site.configFile), log: silentLogger, command: 'test' });
  onTestFinished(() => session.close());
  const by = 'Page User <page@example.invalid>';

  expect(await setImage(session, actor, { ...shop, object, images: ['main=web:2'] })).toMatchObject({ result: 'done' });
  expect(inRemote(site, 'log', '-1', '--format=%an <%ae>', 'main')).toBe(by);
  expect((await suspend(session, actor, shop)).holds).toMatchObject([{ by }]);
  expect(await rollback(session, actor, { ...shop, hold: true, commit: first })).toMatchObject({ result: 'done' });
  expect(await liveImage(site)).toBe('web:1');
  expect((await resume(session, actor, shop)).holds).toMatchObject([{ by, revision: first }]);
});

test.each([
  ['suspend', suspend, { app: undefined }, 'name an app'],
  ['resume', resume, { app: '', all: true }, 'name an app'],
  ['suspend', suspend, { reason: 'x'.repeat(501) }, '500 characters'],
  ['set-image', setImage, { images: ['main=web:2'], pushBranch: 'refs/tags/v1' }, 'plain name of a branch'],
  ['set-env', setEnv, { variables: ['A=b'], pushBranch: 'fix', wait: true }, 'nothing to --wait for'],
  ['rollback', rollback, { revision: 2 }, 'needs KIND/NAME'],
  ['rollback', rollback, { reason: 'why' }, 'go with --hold'],
])('%s refuses a bad request before it uses the session (%#)', async (_, action, request, message) => {
  await expect(action(undefined, actor, { ...shop, ...request })).rejects.toThrow(message);
});
