import type { JsonObject } from '../../src/model/json.js';
import { inLab } from '../lab.js';
import { counting, findPeer } from '../peers.js';
import { Site } from '../site.js';
import type { Case } from '../types.js';
import { type Files, serviceName, times } from '../workload.js';

const APP_SET = '[app_sets.charts]\nglob = "app/{name}"\nname = "${name}"\nnamespace = "default"\n';

function chartFiles(name: string): Files {
  const template = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data: { text: '{{ .Values.text }}' } };
  return new Map<string, JsonObject[]>([
    [`app/${name}/Chart.yaml`, [{ apiVersion: 'v2', name, version: '1.0.0' }]],
    [`app/${name}/values.yaml`, [{ text: name }]],
    [`app/${name}/templates/map.yaml`, [template]],
  ]);
}

export const quietCharts: Case = {
  summary: '200 apps with a chart each: the programs that a quiet sync starts',
  async run(bench) {
    const [helm, kustomize] = [await findPeer('helm'), await findPeer('kustomize')];
    if (!helm || !kustomize) return;
    const { path, runs } = counting(bench, { helm, kustomize });
    const files: Files = new Map(times(bench.scaled(200), serviceName).flatMap((name) => [...chartFiles(name)]));
    await inLab(bench, async (lab) => {
      const sync = ['env', `PATH=${path}`, ...new Site(bench, lab, files, APP_SET).command('sync')];
      await lab.run('first', sync);
      const before = runs();
      if (before === 0) throw new Error('the first sync did not run the Helm that counts');
      for (let sample = 0; sample < 3; sample++) await lab.run('quiet', sync, { readOnly: true });
      bench.record('programs', { count: runs() - before });
    });
  },
  targets: (results) => [
    { what: 'runs of Helm or kustomize', value: results.most('count', 'programs'), unit: '', atMost: 0 },
  ],
};
