import { join } from 'node:path';
import { inLab } from '../lab.js';
import { counting, findPeer } from '../peers.js';
import { APP_SET, Site } from '../site.js';
import type { Case } from '../types.js';
import { fileOf, namespaces, serviceName, smallApps, times } from '../workload.js';

const CHANGED = 'one app changed';

export const oneOfMany: Case = {
  summary: 'a commit that touches one of 200 kustomize apps',
  async run(bench) {
    const kustomize = await findPeer('kustomize');
    if (!kustomize) return;
    const { path, runs: builds } = counting(bench, { kustomize }, 'build');
    const count = bench.scaled(200);
    const files = smallApps(count);
    for (let i = 0; i < count; i++) files.set(join(fileOf(i), '../kustomization.yaml'), [{ resources: ['all.yaml'] }]);
    await inLab(bench, async (lab) => {
      await lab.admin.create(namespaces());
      const site = new Site(bench, lab, files, APP_SET);
      const sync = ['env', `PATH=${path}`, ...site.command('sync')];
      await lab.run('first', sync);
      for (const release of times(5, (i) => `change-${i}`)) {
        await lab.run('quiet', sync, { readOnly: true });
        site.commit(smallApps(1, release));
        const before = builds();
        const requests = await lab.run(CHANGED, sync);
        const names = requests.flatMap(({ objectRef }) => objectRef?.name?.match(/^service-\d+$/) ?? []);
        if (!names.includes(serviceName(0))) throw new Error('the changed app was not synced');
        bench.record('builds', { count: builds() - before });
        bench.record('elsewhere', { count: names.filter((name) => name !== serviceName(0)).length });
      }
    });
  },
  targets: (results) => [
    { what: 'kustomize builds', value: results.most('count', 'builds'), unit: '', atMost: 1 },
    { what: "requests for other apps' objects", value: results.most('count', 'elsewhere'), unit: '', atMost: 0 },
    { what: "time over a quiet sync's", value: results.ratio(CHANGED, 'quiet'), unit: 'x' },
  ],
};
