import { stringAt } from '../../src/model/json.js';
import { DAEMON_TABLE, Daemon, until } from '../daemon.js';
import { inLab } from '../lab.js';
import { appEach, Site } from '../site.js';
import type { Case } from '../types.js';
import { configMap, fileOf, namespaces, service, smallApps } from '../workload.js';

const APPS = 20;
const PARTS = 5;
const part = (index: number): string => `fifth ${index + 1}`;

export const manyCommits: Case = {
  summary: "the daemon's memory over 1,000 commits, each to one of 20 apps",
  run: (bench) =>
    inLab(bench, async (lab) => {
      await lab.admin.create(namespaces());
      const site = new Site(bench, lab, smallApps(APPS), appEach(APPS) + DAEMON_TABLE);
      const daemon = await Daemon.start(site);
      try {
        await until('every app to be synced', async () => (await daemon.syncedApps()) === APPS);
        const commits = bench.scaled(1000);
        for (let commit = 0; commit < commits; commit++) {
          const [index, release] = [commit % APPS, `commit-${commit}`];
          const wait = await lab.admin.watch(configMap(index));
          site.commit(new Map([[fileOf(index), service(index, release).filter(({ kind }) => kind !== 'Secret')]]));
          await daemon.push();
          await wait((live) => stringAt(live, 'data', 'release') === release);
          const mib = (await daemon.metric('process_resident_memory_bytes')) / 2 ** 20;
          bench.record(part(Math.floor((commit * PARTS) / commits)), { mib });
        }
      } finally {
        bench.record('whole life', await daemon.stop());
      }
    }),
  // The first fifth is left out: the heap and the compiled code are still growing to their working size.
  targets: (results) => [
    { what: 'memory, last fifth over second', value: results.ratio(part(4), part(1), 'mib'), unit: 'x', atMost: 1.05 },
  ],
};
