// Argo CD's objects, with what most tests leave as it is filled in.
export const URL = 'https://git.example.invalid/deploy.git';
export const IN_CLUSTER = 'https://kubernetes.default.svc';
export const FINALIZERS = { finalizers: ['resources-finalizer.argocd.argoproj.io'] };

function definition(kind: string, name: string, spec: object, metadata = {}) {
  return { apiVersion: 'argoproj.io/v1alpha1', kind, metadata: { name, namespace: 'argocd', ...metadata }, spec };
}

/** A source with no `repoURL` gets the repository's. */
export function applicationSpec(namespace: string, source: object | object[], more = {}, repoURL = URL) {
  const whole = (one) => ({ repoURL, ...one });
  return {
    project: 'default',
    destination: { server: IN_CLUSTER, namespace },
    ...(Array.isArray(source) ? { sources: source.map(whole) } : { source: whole(source) }),
    syncPolicy: { automated: { prune: true }, syncOptions: ['CreateNamespace=true', 'Validate=false'] },
    ...more,
  };
}

export const application = (name: string, spec: object, metadata = {}) =>
  definition('Application', name, spec, metadata);
export const applicationSet = (name: string, spec: object) => definition('ApplicationSet', name, spec);
export const appProject = (name: string, spec: object, metadata = {}) => definition('AppProject', name, spec, metadata);

export function clusterSecret(name: string, server: string, labels = {}, annotations = {}) {
  const metadata = {
    name,
    namespace: 'argocd',
    labels: { 'argocd.argoproj.io/secret-type': 'cluster', ...labels },
    annotations,
  };
  return { apiVersion: 'v1', kind: 'Secret', metadata, stringData: { name, server, config: '{}' } };
}

export function argocdCm(data: Record<string, string>) {
  const metadata = { name: 'argocd-cm', namespace: 'argocd', labels: { 'app.kubernetes.io/part-of': 'argocd' } };
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata, data };
}
