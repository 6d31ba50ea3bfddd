import { expect, it } from 'vitest';
import { eventually, eventuallyPasses } from '../support/index.js';
import { daemonSite, EVERY_SECOND, runDaemon } from './harness.js';

it('forgets a cluster without credentials when git drops it, and never looks for it in KUBECONFIG', async () => {
  const site = await daemonSite({ app: false, daemon: { schedule: EVERY_SECOND } });
  site.configure({ clusters: undefined, app_interface: { state_namespace: site.stateNamespace } });
  site.commit({
    'data/far.yml': { $schema: '/openshift/cluster-1.yml', name: 'far', serverUrl: site.cluster.server },
    'data/note.yml': { $schema: '/app-sre/environment-1.yml', name: 'note' },
  });
  // The site starts the daemon with KUBECONFIG set to its own login.
  const requests = site.record();
  const daemon = await runDaemon(site);
  await eventually(async () => (await daemon.report()).errors.some(({ code }) => code === 'no-credentials'));

  site.commit({ 'data/far.yml': null });
  await eventuallyPasses(async () => {
    expect(await daemon.report()).toMatchObject({ errors: [], apps: [] });
    expect(await daemon.metrics()).not.toContain('cluster="far"');
  });
  expect(requests()).toEqual([]);
});
