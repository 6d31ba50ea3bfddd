import { configMap, connectTo, faultProxy, sharedCluster } from '../support/index.js';

export const CONFIG_MAPS = { group: '', version: 'v1', kind: 'ConfigMap', plural: 'configmaps', namespaced: true };

/** A client with a user and a namespace of its own. With `proxied`, it talks through a fault proxy. */
export async function setUp({ proxied = false, http2 = true, ...options } = {}) {
  const cluster = sharedCluster();
  const login = cluster.superuser();
  const namespace = await cluster.createNamespace();
  const proxy = proxied ? await faultProxy(cluster, undefined, { http2 }) : undefined;
  const kubeconfig = proxy?.kubeconfigFor(login) ?? login.kubeconfig;
  const client = await connectTo(kubeconfig, { ...options, timing: { backoffMs: 1, ...options.timing } });
  const target = (name) => ({ type: CONFIG_MAPS, namespace, name });
  const apply = (name, data?) => ({ verb: 'apply', target: target(name), body: configMap(name, data) });
  return { cluster, login, namespace, proxy, client, target, apply };
}

export async function collect(iterable) {
  const all = [];
  for await (const item of iterable) all.push(item);
  return all;
}

export const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));
