import { setTimeout as sleep } from 'node:timers/promises';
import { Daemon, until } from '../daemon.js';
import { delayed } from '../delay.js';
import { isWrite } from '../lab.js';
import { pathOf, times } from '../workload.js';
import { APPS, appName, type Fleet, releaseOf } from './fleet.js';

const SAMPLES = 3;
const REST_MS = 10_000;
const SHARDS = 4;

/** Records the wall time of `work`, and the daemon's CPU time meanwhile. */
async function timed(fleet: Fleet, daemon: Daemon, row: string, work: () => Promise<unknown>): Promise<void> {
  const [cpu, started] = [await daemon.cpu(), performance.now()];
  await work();
  fleet.record(row, { seconds: (performance.now() - started) / 1000, cpu: (await daemon.cpu()) - cpu });
}

async function withDaemon(fleet: Fleet, row: string, work: (daemon: Daemon) => Promise<void>): Promise<void> {
  const daemon = await Daemon.start(fleet.site);
  try {
    await timed(fleet, daemon, 'daemon start', () =>
      until('every app to be synced', async () => (await daemon.syncedApps()) === fleet.apps, { everyMs: 1000 }),
    );
    await daemon.settled();
    await work(daemon);
  } catch (error) {
    await daemon.kill();
    throw error;
  }
  fleet.record(row, await daemon.stop());
}

/** A webhook has every app looked at. Resolves once the first cluster is done, with a wait for the last. */
async function beginSweep(fleet: Fleet, daemon: Daemon): Promise<() => Promise<void>> {
  const passes = (): Promise<number> => daemon.metric('trueup_pass_duration_seconds_count', 'webhook');
  const before = await passes();
  await daemon.push();
  await until('the sweep to begin', async () => (await passes()) > before, { everyMs: 100 });
  return () =>
    until('the sweep to end', async () => (await passes()) >= before + fleet.clusters.length, { everyMs: 500 });
}

/** Edits the last app of the last cluster, which a sweep reaches last. */
async function repair(fleet: Fleet, row: string, before?: () => Promise<unknown>): Promise<void> {
  const metadata = { name: appName(APPS - 1), namespace: fleet.clusters.at(-1) };
  const object = { apiVersion: 'v1', kind: 'ConfigMap', metadata };
  const { admin } = fleet.lab;
  const wait = await admin.watch(object);
  await before?.();
  const started = performance.now();
  const edit = { data: { release: 'edited' } };
  await admin.request('PATCH', `${pathOf(object)}?fieldManager=kubectl-patch`, edit, 'merge-patch+json');
  await wait((live) => releaseOf(live) === 'first');
  fleet.record(row, { seconds: (performance.now() - started) / 1000 });
}

async function repairInSweep(fleet: Fleet, daemon: Daemon, row: string): Promise<void> {
  await repair(fleet, row, () => beginSweep(fleet, daemon));
  await daemon.settled();
}

export async function rest(fleet: Fleet): Promise<void> {
  fleet.wire({ logged: true });
  await withDaemon(fleet, 'daemon, whole life', async (daemon) => {
    const heard = fleet.lab.listen();
    await timed(fleet, daemon, 'daemon at rest', () => sleep(REST_MS));
    await timed(fleet, daemon, 'quiet sweep', async () => (await beginSweep(fleet, daemon))());
    const writes = (await heard()).filter((request) => isWrite(request) && request.objectRef?.resource !== 'leases');
    fleet.record('writes at rest', { count: writes.length });
    for (let sample = 0; sample < SAMPLES; sample++) {
      await repair(fleet, 'repair at rest');
      await sleep(2000);
      await repairInSweep(fleet, daemon, 'repair in a quiet sweep');
    }
    fleet.commit([1, 2, 3], 'sweep');
    await repairInSweep(fleet, daemon, 'repair in a sweep that writes');
  });
}

/** A tenth of the clusters, spread over the fleet, fall behind and then silent under a running daemon. */
export async function dead(fleet: Fleet): Promise<void> {
  const troubled = fleet.clusters.filter((_, i) => i % 10 === 0);
  const others = fleet.clusters.filter((name) => !troubled.includes(name));
  const cable = await delayed(fleet.lab.server, 0);
  fleet.wire({ detour: { clusters: troubled, server: cable.server } });
  const conditions = { 'all well': 0, 'a tenth 50 ms away': 50, 'a tenth dead': Number.POSITIVE_INFINITY };
  await withDaemon(fleet, 'daemon with dead clusters', async (daemon) => {
    for (const [condition, delayMs] of Object.entries(conditions)) {
      cable.delayMs = delayMs;
      for (const release of times(SAMPLES, (i) => `${condition} ${i}`)) {
        fleet.commit([4], release);
        const { seen, stop } = await fleet.arrivals(release);
        const hasArrived = (): boolean => others.every((name) => seen.has(`${name}/${appName(4)}`));
        await timed(fleet, daemon, `commit to the others, ${condition}`, async () => {
          await daemon.push();
          await until('the commit to arrive', hasArrived, { everyMs: 20 });
        });
        stop();
        await daemon.settled();
      }
    }
  }).finally(cable.close);
}

/** One shard is killed in the middle of a commit to a tenth of the apps, and started again, as a StatefulSet would. */
export async function shards(fleet: Fleet): Promise<void> {
  fleet.wire({ logged: true });
  const start = (id: number): Promise<Daemon> =>
    Daemon.start(fleet.site, '--shard-by=cluster', `--shards=${SHARDS}`, `--shard-id=${id}`);
  const daemons = await Promise.all(times(SHARDS, start));
  const allSynced = async (): Promise<boolean> =>
    (await Promise.all(daemons.map((daemon) => daemon.syncedApps()))).reduce((a, b) => a + b) === fleet.apps;
  try {
    await until('every app to be synced', allSynced, { everyMs: 1000 });
    await Promise.all(daemons.map((daemon) => daemon.settled()));
    const changed = times(APPS / 10, (i) => 10 + i);
    const expected = changed.length * fleet.clusters.length;
    fleet.commit(changed, 'sharded');
    const [heard, { seen, stop }] = [fleet.lab.listen(), await fleet.arrivals('sharded')];
    const [first, victim] = daemons as [Daemon, Daemon];
    const started = performance.now();
    // Only one hears of it, and has to tell the others.
    await first.push();
    await until('the commit to begin to arrive', () => seen.size >= expected / 5, { everyMs: 10 });
    await victim.kill();
    fleet.record('left at the kill', { count: expected - seen.size });
    daemons[1] = await start(1);
    await until('the commit to arrive', () => seen.size === expected, { mostMs: 300_000 }).catch(() => {});
    fleet.record('commit over 4 shards, one killed', { seconds: (performance.now() - started) / 1000 });
    stop();
    await until('every app to be synced again', allSynced, { everyMs: 1000, mostMs: 300_000 });
    const writes = (await heard()).filter(
      (request) => isWrite(request) && /^a\d+$/.test(request.objectRef?.name ?? ''),
    );
    fleet.record('lost', { count: expected - seen.size });
    fleet.record('written twice', { count: writes.length - new Set(writes.map(({ requestURI }) => requestURI)).size });
  } finally {
    for (const sample of await Promise.all(daemons.map((daemon) => daemon.stop()))) fleet.record('one shard', sample);
  }
}
