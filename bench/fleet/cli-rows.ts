import { launch } from '../command.js';
import { counting, findPeer } from '../peers.js';
import { appName, type Fleet } from './fleet.js';

const QUIET_SAMPLES = 3;

export async function sync(fleet: Fleet): Promise<void> {
  fleet.wire();
  for (let sample = 0; sample < QUIET_SAMPLES; sample++)
    fleet.record('quiet sync', await launch(fleet.site.command('sync')).ended);
}

/** The commit makes the app a kustomization, so that its renderings can be counted from outside. */
export async function commit(fleet: Fleet): Promise<void> {
  const kustomize = await findPeer('kustomize');
  if (!kustomize) return;
  const { bench, lab, site, clusters } = fleet;
  const { path, runs } = counting(bench, { kustomize }, 'build');
  const changed = appName(0);
  fleet.wire({ logged: true });
  fleet.commit([0], 'one', new Map([[`apps/${changed}/kustomization.yaml`, [{ resources: ['map.yaml'] }]]]));
  const requests = await lab.run(`${clusters.length}: one commit`, ['env', `PATH=${path}`, ...site.command('sync')]);
  const objects = requests.flatMap(({ objectRef }) => (/^a\d+$/.test(objectRef?.name ?? '') && objectRef) || []);
  const reached = new Set(objects.filter(({ name }) => name === changed).map(({ namespace }) => namespace));
  if (reached.size !== clusters.length) throw new Error(`the commit reached ${reached.size} clusters`);
  fleet.record('renderings', { count: runs() });
  fleet.record('elsewhere', { count: objects.filter(({ name }) => name !== changed).length });
}
