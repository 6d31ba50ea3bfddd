// Small valid objects. `metadata` adds to the name: a namespace, labels, annotations.

const object = (apiVersion, kind, name, metadata, rest = {}) => ({
  apiVersion,
  kind,
  metadata: { name, ...metadata },
  ...rest,
});

export const namespace = (name, metadata = {}) => object('v1', 'Namespace', name, metadata);

export const configMap = (name, data = { key: 'value' }, metadata = {}) =>
  object('v1', 'ConfigMap', name, metadata, { data });

export const secret = (name, stringData, metadata = {}) => object('v1', 'Secret', name, metadata, { stringData });

export const service = (name, spec = {}, metadata = {}) =>
  object('v1', 'Service', name, metadata, { spec: { selector: { app: name }, ports: [{ port: 80 }], ...spec } });

/** `container` adds to its one container, which is named `main`; the other fields go into `spec`. */
export const deployment = (name, { image = 'web:1', container = {}, ...spec } = {}, metadata = {}) =>
  object('apps/v1', 'Deployment', name, metadata, {
    spec: {
      selector: { matchLabels: { app: name } },
      template: { metadata: { labels: { app: name } }, spec: { containers: [{ name: 'main', image, ...container }] } },
      ...spec,
    },
  });

export function statefulSet(name, options = {}, metadata = {}) {
  return { ...deployment(name, { serviceName: name, ...options }, metadata), kind: 'StatefulSet' };
}

/** The other fields go into `spec`. With `backoffLimit: 0` a pod that fails ends the Job at once. */
export const job = (name, { image = 'task:1', ...spec } = {}, metadata = {}) =>
  object('batch/v1', 'Job', name, metadata, {
    spec: { template: { spec: { restartPolicy: 'Never', containers: [{ name: 'main', image }] } }, ...spec },
  });

const ANYTHING = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };

/** Serves `group/v1`, with a status subresource. `spec` is the schema of the objects' `spec`. */
export function crd(group, kind = 'Widget', { scope = 'Namespaced', spec = ANYTHING } = {}) {
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: 'object', properties: { spec, status: ANYTHING } } };
  const versions = [{ name: 'v1', served: true, storage: true, subresources: { status: {} }, schema }];
  const rest = { spec: { group, scope, names: { kind, plural }, versions } };
  return object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', `${plural}.${group}`, {}, rest);
}

/** An object of the default kind of `crd`. */
export const widget = (group, name, spec = {}, metadata = {}) =>
  object(`${group}/v1`, 'Widget', name, metadata, { spec });

export const rule = (verbs, resources, apiGroups = ['*']) => ({ verbs, resources, apiGroups });

/** The status of a Deployment that has rolled out, for `setStatus`. */
export function rolledOut({ metadata, spec: { replicas } }) {
  return {
    observedGeneration: metadata.generation,
    replicas,
    updatedReplicas: replicas,
    readyReplicas: replicas,
    availableReplicas: replicas,
    conditions: [
      { type: 'Available', status: 'True', reason: 'MinimumReplicasAvailable' },
      { type: 'Progressing', status: 'True', reason: 'NewReplicaSetAvailable' },
    ],
  };
}
