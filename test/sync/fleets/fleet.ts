import { daemonSite } from '../../daemon/harness.js';
import { configMap } from '../../support/index.js';

/** So many apps of one ConfigMap on each of so many clusters, `c0` and on, which one server plays. */
export async function createFleet(clusters: number, apps: number, { namespaces = clusters } = {}) {
  const files = Array.from({ length: apps }, (_, i) => [`apps/a${i}/map.yaml`, configMap(`a${i}`)]);
  const site = await daemonSite({ app: false, files: Object.fromEntries(files) });
  const names = Array.from({ length: clusters }, (_, i) => `c${i}`);
  const namespaceOf = (cluster: string) => `${site.name}-${cluster}`;
  function wire(some: string[], kubeconfig: string) {
    const entries = some.map((name) => [name, { kubeconfig, state_namespace: `${namespaceOf(name)}-state` }]);
    site.configure({ clusters: { ...Object.fromEntries(entries), lab: undefined } });
  }
  wire(names, site.logins.lab.kubeconfig);
  const all = { glob: 'apps/{app}', name: '${app}', namespace: namespaceOf('${cluster}'), clusters: names };
  site.configure({ app_sets: { all } });
  await Promise.all(names.slice(0, namespaces).map((name) => site.cluster.createNamespace(namespaceOf(name))));
  return Object.assign(site, {
    names,
    namespaceOf,
    /** From now on these clusters are reached through a `faultProxy()`. */
    reach: (some: string[], proxy) => wire(some, proxy.kubeconfigFor(site.logins.lab)),
    valueOn: async (cluster: string, app: string) =>
      (await site.cluster.get('ConfigMap', app, namespaceOf(cluster)))?.data.key,
  });
}
