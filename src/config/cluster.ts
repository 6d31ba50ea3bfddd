import * as z from 'zod/mini';
import { defaulted, matching, namespace, onDisk, optional, table, text, variables } from './fields.js';
import type { ClusterSettings } from './settings.js';

function portsOf(range: string): [number, number] {
  const [first = 0, last = 0] = range.split('-').map(Number);
  return [first, last];
}

export const DEFAULT_NODE_PORT_RANGE: [number, number] = [30000, 32767];

const portRange = matching(/^\d+-\d+$/, 'a range such as "30000-32767"').check(
  z.refine((range) => {
    const [first, last] = portsOf(range);
    return first >= 1 && first <= last && last <= 65535;
  }, 'must run upwards, within 1-65535'),
);

export const clusterSchema = table({
  kubeconfig: optional(text, 'Default: found as kubectl would, or the service account of the pod.'),
  context: optional(text, "Default: the kubeconfig's current context."),
  state_namespace: defaulted(namespace, 'trueup', 'Where inventories, holds and leases are kept.'),
  node_port_range: defaulted(
    portRange,
    DEFAULT_NODE_PORT_RANGE.join('-'),
    "The API server's --service-node-port-range.",
  ),
  vars: optional(variables, "Values for ${name} in an app's keys and manifests."),
  aliases: optional(z.array(text), "Other names and addresses by which Argo CD's Applications mean this cluster."),
  labels: optional(
    z.record(z.string(), z.string()),
    "For an ApplicationSet's clusters generator, as on a cluster Secret.",
  ),
  annotations: optional(z.record(z.string(), z.string()), 'The same, for annotations.'),
});

export function resolveCluster(name: string, cluster: z.output<typeof clusterSchema>, folder: string): ClusterSettings {
  return {
    name,
    kubeconfig: onDisk(folder, cluster.kubeconfig),
    context: cluster.context,
    stateNamespace: cluster.state_namespace,
    nodePortRange: portsOf(cluster.node_port_range),
    vars: cluster.vars ?? {},
    aliases: cluster.aliases,
    labels: cluster.labels,
    annotations: cluster.annotations,
  };
}
