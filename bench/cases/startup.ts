import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { launch } from '../command.js';
import { trueupCommand } from '../site.js';
import type { Case } from '../types.js';

const SAMPLES = 21;
const FLAGS = ['--version', '--help'];

export const startup: Case = {
  summary: '--version and --help against bare node',
  async run(bench) {
    const empty = join(bench.folder(), 'empty.js');
    writeFileSync(empty, '');
    for (let sample = 0; sample < SAMPLES; sample++) {
      bench.record('node', await launch([process.execPath, empty]).ended);
      for (const flag of FLAGS) bench.record(flag, await launch(trueupCommand(bench, flag)).ended);
    }
  },
  targets: (results) =>
    FLAGS.map((flag) => ({
      what: `${flag}, time over node's`,
      value: results.ratio(flag, 'node'),
      unit: 'x',
    })),
};
