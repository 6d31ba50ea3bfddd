import { inLab, type Lab } from '../lab.js';
import { appEach, ONE_APP, Site } from '../site.js';
import type { Case, Target } from '../types.js';
import { type Files, namespaces, smallApps, times } from '../workload.js';

const ROUNDS = 15;

export const manyApps: Case = {
  summary: '1,000 apps of 4 objects against the same objects as one app',
  async run(bench) {
    const count = bench.scaled(1000);
    const synced = async (lab: Lab, label: string, apps: string): Promise<Site> => {
      await lab.admin.create(namespaces());
      const site = new Site(bench, lab, smallApps(count), apps);
      await site.first(label, count * 4);
      return site;
    };
    await inLab(bench, (oneLab) =>
      inLab(bench, async (manyLab) => {
        const one = await synced(oneLab, 'one app', ONE_APP);
        const many = await synced(manyLab, 'many apps', appEach(count));
        // In turn, so that a drift in the machine's speed hits both alike.
        for (let round = 0; round < ROUNDS; round++) {
          await one.quiet('one app: quiet', { samples: 1 });
          await many.quiet('many apps: quiet', { samples: 1 });
        }
      }),
    );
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
