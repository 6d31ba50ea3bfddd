import { inLab } from '../lab.js';
import { appEach, ONE_APP, Site } from '../site.js';
import type { Case, Target } from '../types.js';
import { type Files, namespaces, smallApps, times } from '../workload.js';

export const manyApps: Case = {
  summary: '1,000 apps of 4 objects against the same objects as one app',
  async run(bench) {
    const count = bench.scaled(1000);
    for (const [label, apps] of Object.entries({ 'one app': ONE_APP, 'many apps': appEach(count) })) {
      await inLab(bench, async (lab) => {
        await lab.admin.create(namespaces());
        await new Site(bench, lab, smallApps(count), apps).firstAndQuiet(label, count * 4);
      });
    }
  },
  targets: (results) => [
    ...['first', 'quiet'].map((row): Target => {
      const value = results.ratio(`many apps: ${row}`, `one app: ${row}`);
      return { what: `${row}, time`, value, unit: 'x', atMost: 2 };
    }),
    {
      what: 'peak memory',
      value: results.most('mib', 'many apps: first', 'many apps: quiet'),
      unit: ' MiB',
      atMost: 200,
    },
  ],
};

function appInterface(count: number): Files {
  const namespace = {
    $schema: '/openshift/namespace-1.yml',
    cluster: { $ref: '/cluster.yml' },
    managedResourceTypes: ['ConfigMap'],
    openshiftResources: [{ provider: 'resource', path: '/settings.yml' }],
  };
  const files: Files = new Map(times(count, (i) => [`data/team-${i}.yml`, [{ ...namespace, name: `team-${i}` }]]));
  files.set('data/cluster.yml', [{ $schema: '/openshift/cluster-1.yml', name: 'lab' }]);
  return files.set('resources/settings.yml', [{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'settings' } }]);
}

export const manyNamespaces: Case = {
  summary: '500 app-interface namespaces against 50',
  run: (bench) =>
    inLab(bench, async (lab) => {
      const few = bench.scaled(50);
      const site = new Site(bench, lab, appInterface(few), '[app_interface]\n');
      await site.firstAndQuiet('1x', few * 2);
      site.commit(appInterface(few * 10));
      await site.firstAndQuiet('10x', few * 18);
    }),
  targets: (results) => [
    { what: 'quiet, requests', value: results.ratio('10x: quiet', '1x: quiet', 'requests'), unit: 'x', atMost: 1 },
    { what: 'quiet, time', value: results.ratio('10x: quiet', '1x: quiet'), unit: 'x' },
  ],
};
