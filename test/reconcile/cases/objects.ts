// Builders for the kinds that only these tests need.

export const object = (apiVersion, kind, name, rest = {}, metadata = {}) => ({
  apiVersion,
  kind,
  metadata: { name, ...metadata },
  ...rest,
});

export const withMetadata = (base, metadata) => ({ ...base, metadata: { ...base.metadata, ...metadata } });

/** Any kind that runs pods, named `web`. `pod` adds to the pod spec and `container` to its one container. */
export function workload(kind, { pod = {}, container = {}, labels = { app: 'web' }, ...spec } = {}) {
  const runsOnce = kind.endsWith('Job');
  const containers = [{ name: 'main', image: 'web:1', ...container }];
  const template = { metadata: { labels }, spec: { containers, ...(runsOnce && { restartPolicy: 'Never' }), ...pod } };
  if (kind === 'Pod') return object('v1', kind, 'web', { spec: template.spec });
  if (kind === 'Job') return object('batch/v1', kind, 'web', { spec: { template, ...spec } });
  if (kind === 'CronJob') {
    return object('batch/v1', kind, 'web', {
      spec: { schedule: '0 0 * * *', jobTemplate: { spec: { template } }, ...spec },
    });
  }
  return object('apps/v1', kind, 'web', { spec: { selector: { matchLabels: labels }, template, ...spec } });
}

export const podOf = ({ spec }) => (spec.jobTemplate?.spec ?? spec).template.spec;

export const env = (...names) => ({ env: names.map((name) => ({ name, value: '1' })) });

export function autoscaler(kind, spec = {}, version = 'v2') {
  const scaleTargetRef = { apiVersion: 'apps/v1', kind, name: 'web' };
  return object(`autoscaling/${version}`, 'HorizontalPodAutoscaler', 'web', {
    spec: { scaleTargetRef, minReplicas: 2, maxReplicas: 8, ...spec },
  });
}

export const claim = (name, storage = '1Gi', spec = {}) =>
  object('v1', 'PersistentVolumeClaim', name, {
    spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage } }, ...spec },
  });

const RBAC = 'rbac.authorization.k8s.io';

export const READ_PODS = [{ apiGroups: [''], resources: ['pods'], verbs: ['get'] }];

export const role = (name, rules = READ_PODS, kind = 'Role') => object(`${RBAC}/v1`, kind, name, { rules });

export const binding = (name, roleName, subjects = [{ kind: 'User', name: 'someone' }]) =>
  object(`${RBAC}/v1`, 'RoleBinding', name, { roleRef: { apiGroup: RBAC, kind: 'Role', name: roleName }, subjects });

/** A CRD of Widgets. `versions` maps each name to the fields of its `spec`; the last one is stored. */
export function widgets(group, versions, spec = {}) {
  const entries = Object.entries(versions).map(([name, properties], i, all) => ({
    name,
    served: true,
    storage: i === all.length - 1,
    schema: { openAPIV3Schema: { type: 'object', properties: { spec: { type: 'object', properties } } } },
  }));
  const names = { kind: 'Widget', plural: 'widgets' };
  return object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', `widgets.${group}`, {
    spec: { group, scope: 'Namespaced', names, versions: entries, ...spec },
  });
}

export const SIZE = { size: { type: 'integer' } };
export const COLOUR = { colour: { type: 'string', default: 'grey' } };
