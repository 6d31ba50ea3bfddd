import { join } from 'node:path';
import { launch } from '../command.js';
import { findPeer } from '../peers.js';
import { Site } from '../site.js';
import type { Bench, Case } from '../types.js';
import { type Files, fileOf, namespaces, smallApps } from '../workload.js';

const APP_SET = '[app_sets.services]\nglob = "app/{name}"\nname = "${name}"\n';
const CHANGED = 'one file changed';
const SAME = 'no difference';
const NO_LAB = { kubeconfig: 'nowhere', run: () => Promise.reject(new Error('a rehearsal has no cluster')) };

/** As on a CI runner, trueup's cache starts empty, and the control plane is installed. */
async function measure(bench: Bench, label: string, files: Files): Promise<void> {
  const site = new Site(bench, NO_LAB, files, APP_SET);
  async function rehearse(row: string, base: string, status: number): Promise<boolean> {
    const running = launch(site.command('diff', '--base', base, '--rehearse', '--exit-code'), status);
    bench.record(`${label}: ${row}`, await running.ended);
    return running.said().includes('kube-apiserver');
  }
  const first = site.head();
  site.commit(smallApps(1, 'second'));
  if (!(await rehearse(CHANGED, first, 3))) throw new Error('the change was not rehearsed');
  await rehearse(`${CHANGED}, warm cache`, first, 3);
  site.emptyCache();

  const second = site.head();
  site.commit(smallApps(1, 'second'), (object) => `${JSON.stringify(object)}\n`);
  bench.record('servers', { count: Number(await rehearse(SAME, second, 0)) });
}

export const rehearsal: Case = {
  summary: 'diff --rehearse for one changed file among 500 apps',
  async run(bench) {
    const count = bench.scaled(500);
    const files: Files = new Map([['app/namespaces/all.yaml', namespaces()], ...smallApps(count)]);
    await measure(bench, 'plain', files);
    if (!(await findPeer('kustomize'))) return;
    for (let i = 0; i < count; i++) files.set(join(fileOf(i), '../kustomization.yaml'), [{ resources: ['all.yaml'] }]);
    await measure(bench, 'kustomize', files);
  },
  targets: (results) => [
    {
      what: "one changed file, with the server's start",
      value: results.most('seconds', `plain: ${CHANGED}`),
      unit: ' s',
      atMost: 15,
    },
    { what: 'servers started for no difference', value: results.most('count', 'servers'), unit: '', atMost: 0 },
    {
      what: 'one changed file, 500 kustomizations',
      value: results.most('seconds', `kustomize: ${CHANGED}`),
      unit: ' s',
    },
  ],
};
