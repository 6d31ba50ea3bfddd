import pLimit from 'p-limit';
import type { JsonObject } from '../../src/model/json.js';
import type { Resource } from '../../src/model/resource.js';
import { pathOf } from '../workload.js';
import { type Controller, defineKinds } from './controller.js';

const API = 'argoproj.io/v1alpha1';
const NAMESPACE = 'default';
const SHARED = ['--redis=127.0.0.1:6379', '--loglevel=warn'];
const REPO_SERVER = ['--address=127.0.0.1', '--metrics-address=127.0.0.1', '--disable-tls'];
const CONTROLLER = [
  ...['--repo-server=127.0.0.1:8081', '--repo-server-plaintext', '--repo-server-timeout-seconds=600'],
  // What its manual gives for 1,000 apps.
  ...['--status-processors=50', '--operation-processors=25'],
];

function object(apiVersion: string, kind: string, name: string, rest: JsonObject): Resource {
  const labels = { 'app.kubernetes.io/part-of': 'argocd' };
  return { apiVersion, kind, metadata: { name, namespace: NAMESPACE, labels }, ...rest };
}

/** Its ports are fixed and its metrics listen on every address, so it needs a network namespace. */
export function argoCd(argocd: string, redis: string): Controller {
  return async ({ bench, lab: { admin, kubeconfigFor }, site, apps, programs }) => {
    await defineKinds(admin, API, { Application: 'applications', AppProject: 'appprojects' });
    const project = { sourceRepos: ['*'], destinations: [{ server: '*', namespace: '*' }] };
    await admin.create([
      object('v1', 'ConfigMap', 'argocd-cm', {}),
      object('v1', 'Secret', 'argocd-secret', { stringData: { 'server.secretkey': 'made-up' } }),
      object(API, 'AppProject', 'default', { spec: project }),
    ]);
    const cwd = bench.folder();
    const env = {
      KUBECONFIG: kubeconfigFor({ unlogged: true }),
      ARGOCD_FAKE_IN_CLUSTER: 'true',
      ARGOCD_GPG_ENABLED: 'false',
      ARGOCD_PLUGINSOCKFILEPATH: bench.folder(),
      // Neither its own rate limit nor a second look at every app is to hold it back.
      ARGOCD_K8S_CLIENT_QPS: '1000',
      ARGOCD_RECONCILIATION_TIMEOUT: '1h',
    };
    const start = (name: string, flags: string[]): void =>
      programs.start([argocd, ...SHARED, ...flags], cwd, { ...env, ARGOCD_BINARY_NAME: name });
    programs.start([redis, '--bind', '127.0.0.1', '--save', ''], cwd);
    start('argocd-repo-server', REPO_SERVER);
    start('argocd-application-controller', CONTROLLER);
    for (const port of [8082, 8084])
      await programs.until('Argo CD to listen', () => fetch(`http://127.0.0.1:${port}/healthz`).catch(() => false));

    const applications = apps.map((name) =>
      object(API, 'Application', name, {
        spec: {
          project: 'default',
          source: { repoURL: `file://${site.repository}`, targetRevision: 'main', path: `app/${name}` },
          destination: { server: 'https://kubernetes.default.svc', namespace: NAMESPACE },
          syncPolicy: { automated: { prune: true } },
        },
      }),
    );
    // As its server does when a webhook arrives.
    const refresh = async (): Promise<void> => {
      const patch = { metadata: { annotations: { 'argocd.argoproj.io/refresh': 'normal' } } };
      await pLimit(16).map(applications, (each) => admin.request('PATCH', pathOf(each), patch, 'merge-patch+json'));
    };
    return async (isFirst) => (isFirst ? () => admin.create(applications) : refresh);
  };
}
