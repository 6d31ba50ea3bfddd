import type { Resource } from '../../src/model/resource.js';
import { inLab, type Lab } from '../lab.js';
import type { Results } from '../results.js';
import { Site, writeTree } from '../site.js';
import type { Bench, Case, Target } from '../types.js';
import { type Files, fileOf, SERVICES, service, standardFiles } from '../workload.js';

type Workload = Map<string, Resource[]>;
type Contestant = (bench: Bench, lab: Lab, files: Workload) => Promise<void>;

const TRUEUP_ROWS = ['first', 'quiet', 'quiet, empty cache', 'dry run', 'dry run, one file'].map(
  (row) => `trueup: ${row}`,
);

function oneChange(sample: number): Files {
  return new Map([[fileOf(0), service(0, `change-${sample}`)]]);
}

const trueup: Contestant = async (bench, lab, files) => {
  const site = new Site(bench, lab, files);
  await site.firstAndQuiet('trueup', [...files.values()].flat().length);
  await site.quiet('trueup: dry run', { dryRun: true });
  await site.quiet('trueup: quiet, empty cache', { before: () => site.emptyCache() });
  const before = (sample: number): void => site.commit(oneChange(sample));
  await site.quiet('trueup: dry run, one file', { dryRun: true, changes: true, before });
};

function kubectl(program: string): Contestant {
  return async (bench, lab, files) => {
    const folder = bench.folder();
    writeTree(folder, files);
    const flags = ['--server-side', '-Rf', folder, '--kubeconfig', lab.kubeconfig, '--cache-dir', bench.folder()];
    await lab.run('kubectl: first', [program, 'apply', ...flags]);
    await lab.run('kubectl: quiet', [program, 'apply', ...flags]);
    await lab.run('kubectl: diff', [program, 'diff', ...flags]);
    writeTree(folder, oneChange(0));
    await lab.run('kubectl: diff, one file', [program, 'diff', ...flags], { status: 1 });
  };
}

function flux(program: string): Contestant {
  return async (bench, lab, files) => {
    const folder = bench.folder();
    writeTree(folder, files);
    await lab.run('Flux: first', [program, lab.kubeconfig, folder]);
    await lab.run('Flux: quiet', [program, lab.kubeconfig, folder], { readOnly: true });
  };
}

async function race(bench: Bench, services: number, delayMs: number): Promise<void> {
  const files = standardFiles(bench.scaled(services));
  const contestants = [trueup, bench.kubectl && kubectl(bench.kubectl), bench.flux && flux(bench.flux)];
  for (const contestant of contestants) {
    if (contestant) await inLab(bench, (lab) => contestant(bench, lab, files), delayMs);
  }
}

function ratios(results: Results): Target[] {
  const faster = (row: string, peer: string, atLeast?: number): Target => ({
    what: `${row}, speed over ${peer.replace(':', '')}`,
    value: results.ratio(peer, `trueup: ${row}`),
    unit: 'x',
    atLeast,
  });
  return [
    faster('first', 'kubectl: first', 1),
    faster('quiet', 'kubectl: quiet', 10),
    faster('dry run', 'kubectl: diff', 15),
    { what: 'peak memory', value: results.most('mib', ...TRUEUP_ROWS), unit: ' MiB', atMost: 200 },
    faster('dry run, one file', 'kubectl: diff, one file'),
    faster('quiet, empty cache', 'kubectl: quiet'),
    faster('first', 'Flux: first'),
    faster('quiet', 'Flux: quiet'),
  ];
}

export const peers: Case = {
  summary: 'trueup, kubectl and Flux on 400 services, 2,020 objects',
  run: (bench) => race(bench, SERVICES, 0),
  targets: ratios,
};

// kubectl sends one request at a time, so at full size it alone would take over ten minutes.
export const remote: Case = {
  summary: 'the same on 80 services, with 50 ms added to each round trip',
  run: (bench) => race(bench, SERVICES / 5, 50),
  targets: (results) => ratios(results).map(({ what, value, unit }) => ({ what, value, unit })),
};
