import { expect, test } from 'vitest';
import { EVERY_SECOND, runDaemon, untilQuiet } from '../../daemon/harness.js';
import { eventually, writeFiles } from '../../support/index.js';
import { createFixtureSite } from './site.js';

test('a daemon at rest asks for nothing but its Lease, and still sees a secret change with no commit', async () => {
  const site = await createFixtureSite(/^data\/(clusters\/dev|environments)/);
  const secret = { provider: 'vault-secret', path: 'shop/token', name: 'token', version: 1 };
  site.commit({
    'data/shop.yml': {
      $schema: '/openshift/namespace-1.yml',
      name: site.shop,
      cluster: { $ref: '/clusters/dev.yml' },
      labels: { team: 'retail' },
      managedRoles: true,
      openshiftResources: [secret],
    },
  });
  const store = (key) => writeFiles(site.dir, { 'store/shop/token/key': key });
  store('first');
  site.configure({
    app_interface: { secrets_dir: 'store' },
    daemon: { schedule: EVERY_SECOND, listen: '127.0.0.1:0' },
  });
  const daemon = await runDaemon(site);
  const holds = async (value) => (await site.dev.get('Secret', 'token', site.shop))?.data.key === btoa(value);
  await eventually(() => holds('first'));
  await untilQuiet(site, () => daemon.afterPasses(2));
  store('second');
  await eventually(() => holds('second'));
  expect(daemon.complaints()).toEqual([]);
});
