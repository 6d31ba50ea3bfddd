import { inLab } from '../lab.js';
import { appEach, ONE_APP, Site } from '../site.js';
import type { Case, Target } from '../types.js';
import { type Files, namespaces, serviceName, smallApps, times } from '../workload.js';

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

const CHANGED = 'one app changed';
const ELSEWHERE = "one app changed: other apps' objects";

export const oneOfMany: Case = {
  summary: 'a commit that touches one of 200 apps',
  run: (bench) =>
    inLab(bench, async (lab) => {
      const count = bench.scaled(200);
      await lab.admin.create(namespaces());
      const site = new Site(bench, lab, smallApps(count), appEach(count));
      await site.firstAndQuiet('all apps', count * 4);
      for (const release of times(5, (i) => `change-${i}`)) {
        site.commit(smallApps(1, release));
        const requests = await lab.run(CHANGED, site.command('sync'));
        const names = requests
          .map(({ objectRef }) => objectRef?.name ?? '')
          .filter((name) => /^service-\d+$/.test(name));
        if (!names.includes(serviceName(0))) throw new Error('the changed app was not synced');
        bench.record(ELSEWHERE, { requests: names.filter((name) => name !== serviceName(0)).length });
      }
    }),
  targets: (results) => [
    { what: "requests for other apps' objects", value: results.most('requests', ELSEWHERE), unit: '', atMost: 0 },
    { what: "time over a quiet sync's", value: results.ratio(CHANGED, 'all apps: quiet'), unit: 'x' },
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
