import { inLab } from '../lab.js';
import type { Results } from '../results.js';
import type { Case, Target } from '../types.js';
import { commit, sync } from './cli-rows.js';
import { dead, rest, shards } from './daemon-rows.js';
import { Fleet } from './fleet.js';

/** In the order in which they run. `dead` is last, since it leaves some clusters behind. */
const ROWS: Record<string, (fleet: Fleet) => Promise<void>> = { sync, commit, rest, shards, dead };
export const FLEET_ROWS = Object.keys(ROWS);

/** The bounds that depend on the number of clusters. */
const BOUNDS: Record<string, { mib: number; first?: number; quiet?: number }> = {
  100: { mib: 400, quiet: 15 },
  500: { mib: 1024, first: 21 * 60 },
};

function targetsAt(size: string, results: Results): Target[] {
  const row = (name: string): string => `${size}: ${name}`;
  const time = (what: string, atMost?: number): Target => ({
    what,
    value: results.median(row(what)),
    unit: ' s',
    atMost,
  });
  const count = (what: string, name: string, atMost?: number): Target => ({
    what,
    value: results.most('count', row(name)),
    unit: '',
    atMost,
  });
  const slowdown = (condition: string): Target => ({
    what: `the others, ${condition}`,
    value: results.ratio(row(`commit to the others, ${condition}`), row('commit to the others, all well')),
    unit: 'x',
    atMost: 1.2,
  });
  const { mib, first, quiet } = BOUNDS[size] ?? {};
  const targets: Target[] = [
    time('first sync', first),
    time('quiet sync', quiet),
    {
      what: 'peak memory of a sync',
      value: results.most('mib', row('first sync'), row('quiet sync')),
      unit: ' MiB',
      atMost: mib,
    },
    count('renderings for one commit', 'renderings', 1),
    count("requests for other apps' objects", 'elsewhere', 0),
    count('writes at rest, less the Leases', 'writes at rest', 0),
    time('repair at rest', 1),
    time('repair in a quiet sweep', 1),
    time('repair in a sweep that writes', 1),
    slowdown('a tenth 50 ms away'),
    slowdown('a tenth dead'),
    count('changes still to make when a shard was killed', 'left at the kill'),
    count('changes lost', 'lost', 0),
    count('objects written twice', 'written twice', 0),
  ];
  return targets.filter(({ value }) => !Number.isNaN(value)).map((target) => ({ ...target, what: row(target.what) }));
}

export const fleet: Case = {
  summary: '100 apps on each of 100 clusters, which one server plays. See --clusters and --rows',
  async run(bench) {
    for (const size of bench.fleet.clusters) {
      await inLab(bench, async (lab) => {
        const made = new Fleet(bench, lab, bench.scaled(size));
        await made.firstSync();
        for (const [name, run] of Object.entries(ROWS)) if (bench.fleet.rows.includes(name)) await run(made);
      });
    }
  },
  targets(results) {
    const sizes = [...new Set([...results.samples.keys()].map((row) => row.split(':')[0] ?? ''))];
    const growth = results.ratio('500: first sync', '100: first sync', 'cpu');
    const ratio: Target = { what: 'CPU time of a first sync, 500 over 100', value: growth, unit: 'x', atMost: 6 };
    return [...sizes.flatMap((size) => targetsAt(size, results)), ...(Number.isNaN(growth) ? [] : [ratio])];
  },
};
