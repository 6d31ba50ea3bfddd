import { mkdtempSync, writeFileSync } from 'node:fs';
import { availableParallelism, cpus, loadavg, totalmem } from 'node:os';
import { join } from 'node:path';
import { Command, InvalidArgumentError } from 'commander';
import { messageOf } from '../src/model/problem.js';
import { largeIndex, oneChart } from './cases/charts.js';
import { daemon } from './cases/daemon.js';
import { setImage } from './cases/edit.js';
import { kustomizeApps } from './cases/kustomize-apps.js';
import { longHistory } from './cases/long-history.js';
import { manyApps, manyNamespaces } from './cases/many-apps.js';
import { manyCommits } from './cases/many-commits.js';
import { oneOfMany } from './cases/one-of-many.js';
import { page } from './cases/page.js';
import { peers, remote } from './cases/peers.js';
import { quietCharts } from './cases/quiet-charts.js';
import { rehearsal } from './cases/rehearsal.js';
import { tenfold, unrelated } from './cases/size.js';
import { startup } from './cases/startup.js';
import { yamlReaders } from './cases/yaml-readers.js';
import { MEASURES_MEMORY } from './command.js';
import { FLEET_ROWS, fleet } from './fleet/index.js';
import { buildFlux, findPeer } from './peers.js';
import { Results, targetTable, verdictOf } from './results.js';
import type { Bench, Case, Peers } from './types.js';

const CASES = new Map<string, Case>([
  ['startup', startup],
  ['peers', peers],
  ['kustomize-apps', kustomizeApps],
  ['daemon', daemon],
  ['unrelated', unrelated],
  ['tenfold', tenfold],
  ['many-apps', manyApps],
  ['one-of-many', oneOfMany],
  ['rehearsal', rehearsal],
  ['one-chart', oneChart],
  ['large-index', largeIndex],
  ['set-image', setImage],
  ['many-namespaces', manyNamespaces],
  ['quiet-charts', quietCharts],
  ['many-commits', manyCommits],
  ['long-history', longHistory],
  ['fleet', fleet],
  ['page', page],
  ['remote', remote],
  ['yaml-readers', yamlReaders],
]);

interface Flags {
  scale: number;
  repeats: number;
  clusters: number[];
  rows: string[];
  kubectl: boolean;
  flux: boolean;
  argocd: boolean;
  json?: string;
}

function positive(text: string): number {
  if (!(Number(text) > 0 && Number.isFinite(Number(text)))) throw new InvalidArgumentError('It must be above zero.');
  return Number(text);
}

function rowNames(text: string): string[] {
  const names = text.split(',');
  if (names.every((name) => FLEET_ROWS.includes(name))) return names;
  throw new InvalidArgumentError(`The rows are ${FLEET_ROWS.join(', ')}.`);
}

function parseFlags(): Flags & { names: string[] } {
  const list = [...CASES].map(([name, { summary }]) => `  ${name.padEnd(18)}${summary}`).join('\n');
  const command = new Command('npm run bench --')
    .argument('[case...]', 'default: all')
    .option('--scale <factor>', 'multiply the size of every workload', positive, 1)
    .option('--repeats <count>', 'run each case this often, on fresh servers', positive, 1)
    .option('--clusters <counts>', 'fleet: its sizes, such as 100,500', (text) => text.split(',').map(positive), [100])
    .option('--rows <names>', 'fleet: the rows to run', rowNames, FLEET_ROWS)
    .option('--no-kubectl', 'leave out kubectl')
    .option('--no-flux', 'leave out Flux')
    .option('--no-argocd', 'leave out Argo CD')
    .option('--json <file>', 'also write every sample and target there')
    .addHelpText('after', `\nCases:\n${list}`)
    .parse();
  const unknown = command.args.find((name) => !CASES.has(name));
  if (unknown) command.error(`there is no case "${unknown}":\n${list}`, { exitCode: 2 });
  return { ...command.opts<Flags>(), names: command.args.length > 0 ? command.args : [...CASES.keys()] };
}

/** Only those that the chosen cases run. */
async function findPeers(root: string, { names, kubectl, flux, argocd }: Flags & { names: string[] }): Promise<Peers> {
  const hasPlain = names.includes('peers') || names.includes('remote');
  const hasApps = names.includes('kustomize-apps');
  const kustomizeController = hasApps && flux ? await findPeer('kustomize-controller') : undefined;
  return {
    kubectl: hasPlain && kubectl ? await findPeer('kubectl') : undefined,
    flux: flux && (hasPlain || (hasApps && !kustomizeController)) ? buildFlux(root) : undefined,
    kustomizeController,
    argocd: hasApps && argocd ? await findPeer('argocd') : undefined,
    redis: hasApps && argocd ? await findPeer('redis-server') : undefined,
  };
}

function describeMachine(): string {
  const size = `${availableParallelism()} cores, ${Math.round(totalmem() / 2 ** 30)} GiB`;
  return `${cpus()[0]?.model}, ${size}, ${process.platform}, Node ${process.version}, load ${loadavg()[0]?.toFixed(1)}`;
}

/** Gives the exit status: 1 when a case failed to run. A missed target is a result, not a failure. */
export async function main(root: string, scratch: string): Promise<number> {
  const flags = parseFlags();
  const setting: Omit<Bench, 'record'> = {
    root,
    folder: () => mkdtempSync(join(scratch, 'd-')),
    scale: flags.scale,
    scaled: (size) => Math.ceil(size * flags.scale),
    fleet: { clusters: flags.clusters, rows: flags.rows },
    ...(await findPeers(root, flags)),
  };
  const machine = describeMachine();
  console.log(machine);
  if (flags.scale !== 1) console.log(`Scale ${flags.scale}. The targets are set for scale 1.`);
  if (!MEASURES_MEMORY) console.log('/usr/bin/time is missing, so memory is not measured.');

  const cases: Record<string, unknown> = {};
  const verdicts: string[] = [];
  let status = 0;
  for (const [name, { summary, run, targets }] of [...CASES].filter(([key]) => flags.names.includes(key))) {
    const results = new Results();
    const started = performance.now();
    console.log(`\n## ${name}: ${summary}\n`);
    const record: Bench['record'] = (row, sample) => {
      if (process.stderr.isTTY && !results.samples.has(row)) console.error(`  measured ${row}`);
      results.add(row, sample);
    };
    try {
      for (let repeat = 0; repeat < flags.repeats; repeat++) await run({ ...setting, record });
    } catch (error) {
      console.log(`FAILED: ${messageOf(error)}`);
      status = 1;
      continue;
    }
    const figures = targets(results);
    console.log(
      `${results}\n\n${targetTable(figures)}\n\nThe case took ${Math.round((performance.now() - started) / 1000)} s.`,
    );
    verdicts.push(...figures.map(verdictOf));
    cases[name] = { samples: Object.fromEntries(results.samples), targets: figures };
    if (flags.json) writeFileSync(flags.json, JSON.stringify({ machine, scale: flags.scale, cases }, null, 2));
  }
  const count = (verdict: string): number => verdicts.filter((other) => other === verdict).length;
  console.log(`\n${count('met')} met, ${count('MISSED')} missed, ${count('not measured')} not measured`);
  return status;
}
