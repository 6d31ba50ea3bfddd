import { inLab } from '../lab.js';
import { Site } from '../site.js';
import type { Case, Target } from '../types.js';
import { SERVICES, service, standardFiles, times } from '../workload.js';

export const tenfold: Case = {
  summary: '4,000 services against 400',
  async run(bench) {
    for (const factor of [1, 10]) {
      const services = bench.scaled(SERVICES) * factor;
      await inLab(bench, (lab) =>
        new Site(bench, lab, standardFiles(services)).firstAndQuiet(`${factor}x`, services * 5),
      );
    }
  },
  targets: (results) => [
    ...['first', 'quiet'].map(
      (row): Target => ({
        what: `${row}, time`,
        value: results.ratio(`10x: ${row}`, `1x: ${row}`),
        unit: 'x',
        atMost: 12,
      }),
    ),
    { what: 'peak memory', value: results.most('mib', '10x: first', '10x: quiet'), unit: ' MiB', atMost: 400 },
  ],
};

const STRANGERS = 20_000;

export const unrelated: Case = {
  summary: 'a quiet sync before and after 20,000 objects of others arrive in the same namespaces',
  run: (bench) =>
    inLab(bench, async (lab) => {
      const services = bench.scaled(SERVICES);
      const site = new Site(bench, lab, standardFiles(services));
      await site.firstAndQuiet('alone', services * 5);
      await lab.admin.create(times(bench.scaled(STRANGERS / 5), (i) => service(services + i)).flat());
      await site.quiet('among others: quiet');
    }),
  targets(results) {
    const rows = ['among others: quiet', 'alone: quiet'] as const;
    return [
      { what: 'requests', value: results.ratio(...rows, 'requests'), unit: 'x', atMost: 1 },
      // Two runs of one command differ by a few percent.
      { what: 'memory', value: results.ratio(...rows, 'mib'), unit: 'x', atMost: 1.05 },
      { what: 'time', value: results.ratio(...rows), unit: 'x' },
    ];
  },
};
