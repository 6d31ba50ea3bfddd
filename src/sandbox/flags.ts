import type { JsonObject } from '../model/json.js';

// Paths are relative to the sandbox's folder, which is where the programs run.

export interface ServerOptions {
  /** The server can call nothing: admission webhooks are off; conversion webhooks and aggregated APIs are unreachable. */
  isolated?: boolean;
  /** Also run kube-controller-manager and a simulated kubelet, so that workloads roll out. */
  controllers?: boolean;
  /** An `audit.k8s.io/v1` Policy. */
  auditPolicy?: JsonObject;
  /** More static users, beside the administrator. */
  users?: { name: string; token: string; groups: string[] }[];
  apiServerFlags?: string[];
}

export const CA_FILE = 'certs/apiserver.crt';

// etcd has no login, so it listens on sockets in the private folder. It wants their names to look like host:port.
export const ETCD_SOCKET = 'etcd:2379';
const CLIENT = `unix://${ETCD_SOCKET}`;
const PEER = 'unix://etcd:2380';

export const ETCD_FLAGS = [
  '--data-dir=etcd',
  '--unsafe-no-fsync',
  `--listen-client-urls=${CLIENT}`,
  `--advertise-client-urls=${CLIENT}`,
  `--listen-peer-urls=${PEER}`,
  `--initial-advertise-peer-urls=${PEER}`,
  `--initial-cluster=default=${PEER}`,
];

/** Not those that look after nodes: they would evict the pods of a node that sends no heartbeat. */
const CONTROLLERS = [
  'clusterrole-aggregation',
  'cronjob',
  'daemonset',
  'deployment',
  'disruption',
  'garbage-collector',
  'horizontal-pod-autoscaler',
  'job',
  'namespace',
  'persistentvolume-binder',
  'persistentvolume-protection',
  'persistentvolumeclaim-protection',
  'replicaset',
  'replicationcontroller',
  'resourcequota',
  'root-ca-certificate-publisher',
  'serviceaccount',
  'serviceaccount-token',
  'statefulset',
  'ttl-after-finished',
];

export const CONTROLLER_MANAGER_FLAGS = [
  '--kubeconfig=kubeconfig',
  // It listens on nothing.
  '--secure-port=0',
  '--leader-elect=false',
  `--controllers=${CONTROLLERS.map((name) => `${name}-controller`).join(',')}`,
  '--service-account-private-key-file=signing.key',
  `--root-ca-file=${CA_FILE}`,
  '--kube-api-qps=100',
  '--kube-api-burst=200',
];

/** Sends every outgoing connection to a proxy that does not exist. */
const NO_EGRESS = {
  apiVersion: 'apiserver.k8s.io/v1beta1',
  kind: 'EgressSelectorConfiguration',
  egressSelections: ['cluster', 'controlplane'].map((name) => ({
    name,
    connection: { proxyProtocol: 'HTTPConnect', transport: { uds: { udsName: 'no-way-out' } } },
  })),
};

export function apiServerSetup(
  token: string,
  signingKey: string,
  { isolated, controllers, auditPolicy, users = [], apiServerFlags = [] }: ServerOptions,
): { files: Record<string, string>; flags: string[] } {
  const files: Record<string, string> = {
    'signing.key': signingKey,
    'tokens.csv': [{ name: 'admin', token, groups: ['system:masters'] }, ...users]
      .map((user) => `${user.token},${user.name},${user.name},"${user.groups.join(',')}"\n`)
      .join(''),
  };
  // That plugin refuses every Pod until a controller has made the default ServiceAccount.
  const checksAccounts = controllers || apiServerFlags.includes('--enable-admission-plugins=ServiceAccount');
  const pluginsOff = checksAccounts ? [] : ['ServiceAccount'];
  const flags = [
    `--etcd-servers=${CLIENT}`,
    '--bind-address=127.0.0.1',
    '--advertise-address=127.0.0.1',
    '--endpoint-reconciler-type=none',
    '--cert-dir=certs',
    '--token-auth-file=tokens.csv',
    '--authorization-mode=RBAC',
    '--service-account-key-file=signing.key',
    '--service-account-signing-key-file=signing.key',
    '--service-account-issuer=https://kubernetes.default.svc',
    '--service-cluster-ip-range=10.96.0.0/16',
    '--allow-privileged',
  ];
  if (isolated) {
    files['egress.json'] = JSON.stringify(NO_EGRESS);
    flags.push('--egress-selector-config-file=egress.json');
    pluginsOff.push('MutatingAdmissionWebhook', 'ValidatingAdmissionWebhook');
  }
  if (auditPolicy) {
    files['audit.json'] = JSON.stringify(auditPolicy);
    flags.push('--audit-policy-file=audit.json', '--audit-log-path=audit.log', '--audit-log-maxsize=16384');
  }
  return { files, flags: [...flags, `--disable-admission-plugins=${pluginsOff.join(',')}`, ...apiServerFlags] };
}
