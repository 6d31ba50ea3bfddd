import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { join } from 'node:path';
import { launch } from './command.js';
import type { Bench, Sample } from './types.js';

const LOOPBACK_UP = 'PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@"';
const IN_NAMESPACE = ['--map-root-user', '--net', 'sh', '-c', LOOPBACK_UP, 'sh'];

export function hasOnlyLoopback(): boolean {
  return Object.values(networkInterfaces()).every((addresses) => addresses?.every(({ internal }) => internal));
}

export function canIsolate(): boolean {
  return spawnSync('unshare', [...IN_NAMESPACE, 'true']).status === 0;
}

/** Runs a case again, servers and all, in a network namespace that has only loopback, and records its samples. */
export async function runIsolated(bench: Bench, name: string, flags: string[]): Promise<void> {
  const file = join(bench.folder(), 'results.json');
  const again = [join(bench.root, 'bench/run.mjs'), name, '--scale', String(bench.scale), '--json', file, ...flags];
  await launch(['unshare', ...IN_NAMESPACE, process.execPath, ...again]).ended;
  const rows: Record<string, Sample[]> = JSON.parse(readFileSync(file, 'utf8')).cases[name].samples;
  for (const [row, samples] of Object.entries(rows)) for (const sample of samples) bench.record(row, sample);
}
