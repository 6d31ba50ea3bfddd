// Two daemons over 2,020 objects, through commits, hand edits, outages, API server restarts, leader kills, a restore and a failover.
// After `npm run build`: node bench/soak.mjs [--minutes 10] [--only restore,failover]
import { randomInt } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { memoryVerdict, overlappingWrites } from './soak/judge.mjs';
import { CONTROLLERS, openRig, SERVICES } from './soak/rig.mjs';

const { values } = parseArgs({ options: { minutes: { type: 'string', default: '10' }, only: { type: 'string' } } });
const length = Number(values.minutes) * 60_000;
if (!(length > 0)) {
  console.error('--minutes must be a number above 0');
  process.exit(2);
}

if (!CONTROLLERS) console.log('kube-controller-manager was not found: no pods will run, and there will be no outage.');
const rig = await openRig();
/** Each gives a way to tell that it has been dealt with. */
const disturbances = {
  commit: () => rig.commit(randomInt(SERVICES)),
  'hand edit': () => rig.edit(randomInt(SERVICES)),
  'hand delete': () => rig.remove(randomInt(SERVICES)),
  async 'API server restart'() {
    await rig.restartApiServer();
    return rig.edit(randomInt(SERVICES));
  },
  async 'leader kill'() {
    // In the middle of a delivery, so that it may die holding the app's lock.
    await rig.commit(randomInt(SERVICES));
    await sleep(randomInt(600));
    await rig.killLeader();
    return rig.edit(randomInt(SERVICES));
  },
  outage: () => rig.outage(randomInt(SERVICES), (isDone) => converge('outage', isDone)),
  restore: () => rig.restore(randomInt(SERVICES), (isDone) => converge('restore', isDone)),
  failover: () => rig.failOver(),
};
const ROUTINE = ['commit', 'hand edit', 'hand edit', 'hand delete'];
// By the part of the run that has passed. Kills stop early, so that one leader lives long enough to show a leak.
const upheavals = [
  ...[0.1, 0.2, 0.3].map((at) => [at, 'leader kill']),
  ...[0.05, 0.25, 0.55, 0.8].map((at) => [at, 'API server restart']),
  ...(CONTROLLERS ? [0.12, 0.4, 0.7] : []).map((at) => [at, 'outage']),
  [0.15, 'restore'],
  [0.22, 'failover'],
]
  .filter(([, name]) => values.only?.split(',').includes(name) ?? true)
  .sort(([a], [b]) => a - b);
const times = Object.fromEntries(Object.keys(disturbances).map((name) => [name, []]));
const failures = [];

async function converge(name, isDone) {
  const began = performance.now();
  while (performance.now() - began < 180_000) {
    if (await isDone().catch(() => false)) return performance.now() - began;
    await sleep(20);
  }
  throw new Error(`no convergence in 3 minutes after: ${name}`);
}

try {
  await converge('the first sync', rig.isSynced);
  const began = performance.now();
  const part = () => (performance.now() - began) / length;
  // A short run goes on until it has met every upheaval.
  for (let round = 0; part() < 1 || upheavals.length > 0; round++) {
    const upheaval = round % 5 === 4 && upheavals[0]?.[0] < part();
    const name = upheaval ? upheavals.shift()[1] : ROUTINE[round % ROUTINE.length];
    times[name].push(await converge(name, await disturbances[name]()));
    await converge(name, rig.isSynced);
    await sleep(500);
  }
  if (CONTROLLERS) await converge('the last disturbance, to health', rig.isHealthy);
  const left = await rig.leftToDo();
  if (left > 0) failures.push(`a deep dry run still finds ${left} changes`);
} catch (error) {
  failures.push(`${error.message}\n${rig.lastLogs()}`);
}

const { audit, daemons } = await rig.close();
const writes = overlappingWrites(audit);
const memory = memoryVerdict(daemons);
failures.push(...writes.overlapping, ...memory.failures);
for (const { user, died } of daemons) if (died) failures.push(`${user} ended by itself`);

const seconds = (ms) => (ms === undefined ? '-' : (ms / 1000).toFixed(2)).padStart(11);
console.log('converged after      times   median s  longest s');
for (const [name, list] of Object.entries(times)) {
  list.sort((a, b) => a - b);
  console.log(
    name.padEnd(20) + String(list.length).padStart(6) + seconds(list[list.length >> 1]) + seconds(list.at(-1)),
  );
}
console.log(`\nwrites: ${writes.total}, by ${writes.writers} leaders; without the Lease: ${writes.overlapping.length}`);
console.log(memory.summary);
console.log(failures.length > 0 ? `\nFAILED\n${failures.join('\n')}` : '\npassed');
process.exit(failures.length > 0 ? 1 : 0);
