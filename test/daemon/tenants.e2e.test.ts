import { chmodSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect, it } from 'vitest';
import { createFixtureSite } from '../apps/app-interface/site.js';
import { configMap, eventually, eventuallyPasses, rule, writeFiles } from '../support/index.js';
import { daemonSite, NEVER, runDaemon, untilQuiet } from './harness.js';
import { receiver } from './outcomes.js';

const files = { 'app/a.yaml': configMap('a') };

it("watches a tenant's objects with the tenant's rights, and is quiet although they end at its namespace", async () => {
  const site = await daemonSite({ files });
  await site.cluster.serviceAccount(site.namespace, 'tenant', {
    namespaces: { [site.namespace]: [rule(['*'], ['configmaps'])] },
  });
  site.configure({ apps: { shop: { service_account: `${site.namespace}/tenant` } } });
  const daemon = await runDaemon(site);
  await daemon.until({ state: 'synced' });
  await site.edit('a', 'edited');
  await site.untilValue('a', 'value');
  await eventually(async () => (await site.cluster.list('Event', site.namespace)).length > 0);

  await untilQuiet(site, () => Promise.all([daemon.afterPasses(1, 'webhook'), daemon.push()]));
});

it('syncs past an app that is slow to render, and tells the forge once all are in', async () => {
  const { url, bodies } = await receiver();
  const status = { source: 'main', provider: 'github', repository: 'team/deploy', token_file: 'secret', api_url: url };
  const site = await daemonSite({
    files: { ...files, 'slow/kustomization.yaml': 'resources: [b.yaml]', 'slow/b.yaml': configMap('b') },
    daemon: { commit_statuses: [status] },
  });
  site.configure({ apps: { slow: { path: 'slow', namespace: site.namespace } } });
  const wait = `while [ -d '${site.dir}' ] && [ ! -f '${site.dir}/go' ]; do sleep 0.2; done`;
  writeFiles(site.dir, { 'bin/kustomize': `#!/bin/sh\n${wait}\nPATH='${process.env.PATH}' exec kustomize "$@"\n` });
  chmodSync(join(site.dir, 'bin/kustomize'), 0o755);
  await runDaemon(site, [], { env: { PATH: join(site.dir, 'bin') + delimiter + process.env.PATH } });

  await site.untilValue('a', 'value');
  await eventually(() => bodies.length > 0);
  expect(bodies.map(({ state }) => state)).not.toContain('success');
  writeFiles(site.dir, { go: '' });
  await eventuallyPasses(() => expect(bodies.at(-1)).toMatchObject({ state: 'success', description: '2 apps synced' }));
});

it("leads the clusters that an app-interface tree describes, and repairs a namespace's labels", async () => {
  const site = await createFixtureSite(/^data\/(clusters|environments)/);
  const namespace = { $schema: '/openshift/namespace-1.yml', name: site.shop, labels: { team: 'retail' } };
  site.commit({ 'data/shop.yml': { ...namespace, cluster: { $ref: '/clusters/dev.yml' } } });
  site.configure({ daemon: { schedule: NEVER, listen: '127.0.0.1:0' } });
  const daemon = await runDaemon(site);
  const team = async () => (await site.dev.get('Namespace', site.shop))?.metadata.labels.team;
  await eventually(async () => (await team()) === 'retail');
  await site.dev.patch('Namespace', site.shop, '', { metadata: { labels: { team: 'other' } } });
  await eventually(async () => (await team()) === 'retail');
  for (const cluster of [site.dev, site.prod]) expect(await cluster.list('Lease', site.stateNamespace)).toHaveLength(1);
  expect(daemon.complaints()).toEqual([]);
});
