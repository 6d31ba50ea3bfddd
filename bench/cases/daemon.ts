import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { stringAt } from '../../src/model/json.js';
import { messageOf } from '../../src/model/problem.js';
import { launch } from '../command.js';
import { inLab, type Lab } from '../lab.js';
import { ONE_APP, Site } from '../site.js';
import type { Bench, Case } from '../types.js';
import { configMap, fileOf, pathOf, SERVICES, service, standardFiles } from '../workload.js';

const SAMPLES = 9;
const SECRET = randomBytes(16).toString('hex');
const QUIET = 'three quiet passes, less the Lease';

async function until<T>(what: string, look: () => Promise<T | undefined | false>): Promise<T> {
  for (const deadline = Date.now() + 120_000; Date.now() < deadline; await sleep(200)) {
    const found = await look();
    if (found) return found;
  }
  throw new Error(`gave up waiting for ${what}`);
}

/** How many passes the daemon has finished. */
async function passes(url: string): Promise<number> {
  const metrics = await (await fetch(new URL('/metrics', url))).text();
  const counts = metrics.matchAll(/^trueup_pass_duration_seconds_count\S* (\d+)/gm);
  return [...counts].reduce((sum, [, count]) => sum + Number(count), 0);
}

function morePasses(url: string, target: number): Promise<boolean> {
  return until('a pass', async () => (await passes(url)) >= target);
}

async function withDaemon(
  bench: Bench,
  site: Site,
  schedule: string,
  work: (url: string) => Promise<void>,
): Promise<void> {
  writeFileSync(join(site.folder, 'secret'), SECRET);
  site.configure(`${ONE_APP}[daemon]\nschedule = "${schedule}"\nwebhook_secret_file = "secret"\n`);
  const daemon = launch(site.command('daemon', '--listen', '127.0.0.1:0'));
  const measure = async (): Promise<void> => {
    const url = await until('the daemon to listen', async () => /"url":"(http:[^"]+)"/.exec(daemon.said())?.[1]);
    await morePasses(url, 1);
    await work(url);
  };
  try {
    await Promise.race([measure(), daemon.ended]);
  } catch (error) {
    throw new Error(`${messageOf(error)}. The daemon said:\n${daemon.said()}`);
  } finally {
    daemon.interrupt();
  }
  bench.record('daemon', { mib: (await daemon.ended).mib });
}

async function quietPasses(bench: Bench, lab: Lab, url: string): Promise<void> {
  await morePasses(url, (await passes(url)) + 1);
  const heard = lab.listen();
  await morePasses(url, (await passes(url)) + 3);
  // The Lease and the check of the cluster's identity run on timers of their own, and belong to no pass.
  const ofPasses = (await heard()).filter(
    ({ objectRef, userAgent }) => objectRef?.resource !== 'leases' && !userAgent?.includes('cluster-check'),
  );
  bench.record(QUIET, { requests: ofPasses.length });
}

/** Times from `act` until a watch shows that the service's ConfigMap holds `release`. */
async function timeUntil(lab: Lab, index: number, release: string, act: () => Promise<unknown>): Promise<number> {
  const wait = await lab.admin.watch(configMap(index));
  const started = performance.now();
  await act();
  await wait((live) => stringAt(live, 'data', 'release') === release);
  const seconds = (performance.now() - started) / 1000;
  // Lets the pass end, so that each sample meets a daemon at rest.
  await sleep(1000);
  return seconds;
}

async function reactions(bench: Bench, lab: Lab, site: Site, url: string): Promise<void> {
  const hook = { method: 'POST', headers: { 'x-gitlab-token': SECRET }, body: '{}' };
  const push = async (): Promise<void> => {
    const { status } = await fetch(new URL('/webhook', url), hook);
    if (status !== 202) throw new Error(`the webhook answered ${status}`);
  };
  for (let sample = 0; sample < SAMPLES; sample++) {
    const [index, release] = [sample % bench.scaled(SERVICES), `push-${sample}`];
    site.commit(new Map([[fileOf(index), service(index, release)]]));
    bench.record('push to live', { seconds: await timeUntil(lab, index, release, push) });
    const path = `${pathOf(configMap(index))}?fieldManager=kubectl-patch`;
    const edit = (): Promise<unknown> =>
      lab.admin.request('PATCH', path, { data: { release: 'edited' } }, 'merge-patch+json');
    bench.record('drift to repaired', { seconds: await timeUntil(lab, index, release, edit) });
  }
}

export const daemon: Case = {
  summary: 'quiet passes, webhooks and drift on 2,020 objects',
  run: (bench) =>
    inLab(bench, async (lab) => {
      const site = new Site(bench, lab, standardFiles(bench.scaled(SERVICES)));
      await launch(site.command('sync')).ended;
      await withDaemon(bench, site, '*/2 * * * * *', (url) => quietPasses(bench, lab, url));
      // No tick may do the webhook's work for it.
      await withDaemon(bench, site, '0 0 29 2 *', (url) => reactions(bench, lab, site, url));
    }),
  targets: (results) => [
    { what: 'requests of quiet passes, less the Lease', value: results.most('requests', QUIET), unit: '', atMost: 0 },
    { what: 'push to live', value: results.median('push to live'), unit: ' s', atMost: 1 },
    { what: 'drift to repaired', value: results.median('drift to repaired'), unit: ' s', atMost: 0.25 },
    { what: 'peak memory', value: results.most('mib', 'daemon'), unit: ' MiB', atMost: 200 },
  ],
};
