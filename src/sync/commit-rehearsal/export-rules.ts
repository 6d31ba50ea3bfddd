import { listAll } from '../../cluster/list.js';
import { at, isObject, type JsonObject, listAt } from '../../model/json.js';
import { INSTANCE_LABEL } from '../../model/marks.js';
import { withValue } from '../../model/paths.js';
import { describe, groupKind, identityOf, isSecret, keyOf, type Resource, without } from '../../model/resource.js';
import { CRD, convertsByWebhook, isStateObject } from '../../reconcile/index.js';
import type { ClusterConnection } from '../connection.js';
import { BINDING, POLICY, parametersOf } from './policies.js';
import { headerFor } from './rules-file.js';

const KINDS = [
  'Namespace',
  CRD,
  'PriorityClass.scheduling.k8s.io',
  'RuntimeClass.node.k8s.io',
  'StorageClass.storage.k8s.io',
  'ResourceQuota',
  'LimitRange',
  POLICY,
  BINDING,
  'MutatingWebhookConfiguration.admissionregistration.k8s.io',
  'ValidatingWebhookConfiguration.admissionregistration.k8s.io',
];

/** Any other annotation may hold a copy of anything. */
const ANNOTATIONS = ['api-approved.kubernetes.io', 'storageclass.kubernetes.io/is-default-class'];
const WEBHOOK_FIELDS = ['name', 'rules', 'namespaceSelector', 'objectSelector'];

function only(object: JsonObject | undefined, keys: string[]): JsonObject | undefined {
  const entries = Object.entries(object ?? {}).filter(([key]) => keys.includes(key));
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** Without status, the server's own fields, and all that may hold an address or a credential. */
function exported({ status, ...live }: Resource): Resource {
  const { name, namespace, labels, annotations } = live.metadata;
  const kept = { labels: without(labels, new Set([INSTANCE_LABEL])), annotations: only(annotations, ANNOTATIONS) };
  const object = { ...live, metadata: { name, namespace, ...kept } } as Resource;
  if (object.kind === 'StorageClass') return { ...object, parameters: undefined, mountOptions: undefined };
  if (convertsByWebhook(object)) return withValue(object, ['spec', 'conversion'], { strategy: 'Webhook' });
  if (!object.kind.endsWith('WebhookConfiguration')) return object;
  const webhooks = listAt(object, 'webhooks').filter(isObject);
  return { ...object, webhooks: webhooks.map((webhook) => only(webhook, WEBHOOK_FIELDS) ?? {}) };
}

/** The objects into which trueup has put a secret value. */
async function keysWithSecrets(connection: ClusterConnection): Promise<Set<string>> {
  const { inventories } = await connection.state();
  const entries = await Promise.all(inventories.map((inventory) => inventory.entries()));
  return new Set(entries.flat().flatMap((entry) => (entry.secretAt ? keyOf(entry) : [])));
}

function selects(binding: Resource, { metadata }: Resource): boolean {
  const wanted = at(binding, 'spec', 'paramRef', 'selector', 'matchLabels');
  return Object.entries(isObject(wanted) ? wanted : {}).every(([key, value]) => metadata.labels?.[key] === value);
}

/** What a cluster judges objects by, as the documents of a `--rules` file. It only lists, and never reads a Secret. */
export async function exportRules(connection: ClusterConnection): Promise<{ objects: Resource[]; leftOut: string[] }> {
  const { client, settings, location } = connection;
  const [discovery, version, secret] = await Promise.all([
    client.discover(),
    client.serverVersion(),
    keysWithSecrets(connection),
  ]);
  const types = KINDS.flatMap((name) => {
    const type = discovery.types.find((each) => groupKind(each) === name);
    return (type && discovery.preferred(type.group, type.kind)) ?? [];
  });
  const rules = (await Promise.all(types.map((type) => listAll(client, type)))).flat();
  const ofKind = (kind: string): Resource[] => rules.filter((each) => groupKind(identityOf(each)) === kind);

  const leftOut: string[] = [];
  const objects = new Map(rules.map((each) => [keyOf(identityOf(each)), each]));
  for (const binding of ofKind(BINDING)) {
    const wanted = parametersOf(binding, ofKind(POLICY));
    const type = wanted && discovery.find(wanted.apiVersion, wanted.kind);
    if (!wanted || !type) continue;
    if (isSecret({ ...wanted, metadata: { name: '' } })) {
      leftOut.push(`the parameters of ${describe(identityOf(binding))}, which are Secrets`);
      continue;
    }
    for (const each of await listAll(client, type, { namespace: wanted.namespace })) {
      const isPicked = wanted.name ? each.metadata.name === wanted.name : selects(binding, each);
      if (isPicked && !isStateObject(location, identityOf(each))) objects.set(keyOf(identityOf(each)), each);
    }
  }
  for (const [key, each] of objects) {
    // Of a Namespace only the name and the labels are written.
    if (secret.has(key) && each.kind !== 'Namespace' && objects.delete(key))
      leftOut.push(`${describe(identityOf(each))}, which holds a secret value`);
  }
  // Every server makes these for itself.
  const own = [...objects.values()].filter(
    ({ kind, metadata }) => kind !== 'PriorityClass' || !metadata.name.startsWith('system-'),
  );
  return { objects: [headerFor(settings.name, version), ...own.map(exported)], leftOut };
}
