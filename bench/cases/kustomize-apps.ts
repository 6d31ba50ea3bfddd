import { join } from 'node:path';
import { stringAt } from '../../src/model/json.js';
import { launch } from '../command.js';
import { argoCd } from '../controllers/argocd.js';
import { type Controller, Programs } from '../controllers/controller.js';
import { kustomizeController } from '../controllers/kustomize-controller.js';
import { until } from '../daemon.js';
import { canIsolate, hasOnlyLoopback, runIsolated } from '../isolated.js';
import { inLab, type Lab } from '../lab.js';
import { findPeer } from '../peers.js';
import { APP_SET, Site, writeTree } from '../site.js';
import type { Bench, Case, Sample, Target } from '../types.js';
import { type Files, fileOf, namespaces, serviceName, smallApps, times } from '../workload.js';

const APPS = 300;
const RELEASES = ['first', 'all changed'];
const LISTS = ['/api/v1/serviceaccounts', '/api/v1/configmaps', '/api/v1/services', '/apis/apps/v1/deployments'];

interface Round {
  release: string;
  /** Whether all of the release's objects are on the server. */
  hasArrived(): boolean;
}

/** Sets a tool up, and hands `play` the function that delivers one release and measures it. */
type Contestant = (
  lab: Lab,
  site: Site,
  play: (deliver: (round: Round) => Promise<Sample>) => Promise<void>,
) => Promise<void>;

function kustomizations(count: number): Files {
  const kustomization = { resources: ['all.yaml'], labels: [{ pairs: { 'app.kubernetes.io/part-of': 'shop' } }] };
  return new Map(times(count, (i) => [join(fileOf(i), '../kustomization.yaml'), [kustomization]]));
}

const trueup: Contestant = (_lab, site, play) => play(() => launch(site.command('sync')).ended);

/** It is given the objects, as it has no kustomize. */
function ssa(bench: Bench, program: string): Contestant {
  return (lab, _site, play) =>
    play(({ release }) => {
      const folder = bench.folder();
      writeTree(folder, smallApps(bench.scaled(APPS), release));
      return launch([program, lab.kubeconfigFor({ unlogged: true }), folder]).ended;
    });
}

/** The clock starts when it is running and idle, and stops at the last object, before it has recorded anything. */
function running(bench: Bench, controller: Controller): Contestant {
  return async (lab, site, play) => {
    const programs = new Programs();
    try {
      const prepare = await controller({ bench, lab, site, programs, apps: times(bench.scaled(APPS), serviceName) });
      await play(async ({ release, hasArrived }) => {
        await programs.settled();
        const trigger = await prepare(release === RELEASES[0]);
        const [started, cpu] = [performance.now(), programs.cpu()];
        await trigger();
        await programs.until('every object to arrive', hasArrived);
        return { seconds: (performance.now() - started) / 1000, cpu: programs.cpu() - cpu, mib: programs.mib() };
      });
    } finally {
      await programs.stop();
    }
  };
}

async function race(bench: Bench, name: string, contestant: Contestant): Promise<void> {
  const count = bench.scaled(APPS);
  await inLab(bench, async (lab) => {
    await lab.admin.create(namespaces());
    const kubeconfig = lab.kubeconfigFor({ unlogged: true });
    const site = new Site(bench, { ...lab, kubeconfig }, kustomizations(count), APP_SET);
    // Each object that has arrived, and each ConfigMap once more for every later release.
    const seen = new Set<string>();
    for (const list of LISTS) {
      await lab.admin.follow(`${list}?labelSelector=app`, (live) => {
        seen.add(`${list} ${live.metadata.name} ${stringAt(live, 'data', 'release')}`);
      });
    }
    await contestant(lab, site, async (deliver) => {
      for (const [round, release] of RELEASES.entries()) {
        site.commit(smallApps(count, release));
        const hasArrived = (): boolean => seen.size === count * (LISTS.length + round);
        const sample = await deliver({ release, hasArrived });
        await until(`the objects of ${name}`, hasArrived, { mostMs: 30_000 });
        bench.record(`${name}: ${release}`, sample);
      }
    });
  });
}

export const kustomizeApps: Case = {
  summary: 'trueup, Argo CD and Flux on 300 kustomize apps of 4 objects: the first sync, and a commit to all',
  async run(bench) {
    if (!(await findPeer('kustomize'))) return;
    const { argocd, redis, kustomizeController: controller, flux } = bench;
    const isIsolated = hasOnlyLoopback();
    if (argocd && redis && !isIsolated) {
      if (canIsolate()) return runIsolated(bench, 'kustomize-apps', controller || flux ? [] : ['--no-flux']);
      console.error('unshare cannot make a network namespace here, so Argo CD is skipped.');
    }
    await race(bench, 'trueup', trueup);
    if (controller) await race(bench, 'kustomize-controller', running(bench, kustomizeController(controller)));
    else if (flux) await race(bench, "Flux's ssa", ssa(bench, flux));
    if (argocd && redis && isIsolated) await race(bench, 'Argo CD', running(bench, argoCd(argocd, redis)));
  },
  targets: (results) =>
    RELEASES.flatMap((release) => {
      const over = (peer: string, atLeast?: number): Target[] => {
        const ratio = (field: keyof Sample): number =>
          results.ratio(`${peer}: ${release}`, `trueup: ${release}`, field);
        return [
          { what: `${release}, speed over ${peer}`, value: ratio('seconds'), unit: 'x', atLeast },
          { what: `${release}, CPU time of ${peer} over ours`, value: ratio('cpu'), unit: 'x' },
        ];
      };
      const standIn = results.samples.has(`Flux's ssa: ${release}`) ? over("Flux's ssa") : [];
      return [...over('Argo CD', 10), ...over('kustomize-controller', 4), ...standIn];
    }),
};
