import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { crd, defer, eventually, secret, start, tempDir, writeFiles } from '../../support/index.js';
import { appProject } from './definitions.js';
import { ARGOCD_CM } from './oracle-fixture.js';

const REPO_SERVER = ['--address=127.0.0.1', '--metrics-address=127.0.0.1', '--disable-tls', '--redis=127.0.0.1:6379'];
const PROGRAMS = [
  ['', 'redis-server', '--bind', '127.0.0.1', '--save', ''],
  ['argocd-repo-server', 'argocd', ...REPO_SERVER],
  [
    'argocd-application-controller',
    'argocd',
    '--repo-server=127.0.0.1:8081',
    '--repo-server-plaintext',
    '--redis=127.0.0.1:6379',
  ],
  [
    'argocd-applicationset-controller',
    'argocd',
    '--argocd-repo-server=127.0.0.1:8081',
    '--probe-addr=127.0.0.1:8091',
    '--metrics-addr=127.0.0.1:8090',
    '--webhook-addr=127.0.0.1:7000',
    '--repo-server-plaintext',
  ],
];

/** Argo CD's CRDs, with no schemas, and what its controllers read when they start. */
async function install(cluster) {
  await cluster.createNamespace('argocd');
  for (const kind of ['Application', 'ApplicationSet', 'AppProject']) {
    const definition = crd('argoproj.io', kind);
    const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
    const subresources = kind === 'ApplicationSet' ? { status: {} } : {};
    definition.spec.versions = [{ name: 'v1alpha1', served: true, storage: true, schema, subresources }];
    await cluster.apply(definition);
  }
  const metadata = { namespace: 'argocd', labels: { 'app.kubernetes.io/part-of': 'argocd' } };
  await cluster.apply(ARGOCD_CM);
  await cluster.apply(secret('argocd-secret', { 'server.secretkey': 'made-up' }, metadata));
  const all = {
    sourceRepos: ['*'],
    destinations: [{ server: '*', namespace: '*' }],
    clusterResourceWhitelist: [{ group: '*', kind: '*' }],
  };
  await eventually(() => cluster.apply(appProject('default', all)));
}

/** The real repo server and controllers, on a cluster of the test's own. They can reach only that and the `servers`. */
export async function startArgoCd(cluster, servers: string[], authorities: string[]) {
  await install(cluster);
  const cwd = writeFiles(tempDir(), { 'ca.pem': authorities.map((file) => readFileSync(file, 'utf8')).join('') });
  const ports = [cluster.server, ...servers].map((url) => Number(new URL(url).port));
  for (const port of ports) {
    const bridge = createServer((inside) => {
      const outside = connect(port, '127.0.0.1').on('error', () => inside.destroy());
      inside
        .on('error', () => outside.destroy())
        .pipe(outside)
        .pipe(inside);
    });
    await once(bridge.listen(join(cwd, `${port}.sock`)), 'listening');
    defer(() => void bridge.close());
  }
  const env = {
    KUBECONFIG: cluster.writeKubeconfig({ user: { token: cluster.info.token }, context: { namespace: 'argocd' } }),
    HOME: cwd,
    TMPDIR: cwd,
    SSL_CERT_FILE: join(cwd, 'ca.pem'),
    GIT_SSL_CAINFO: join(cwd, 'ca.pem'),
    ARGOCD_FAKE_IN_CLUSTER: 'true',
    ARGOCD_GPG_ENABLED: 'false',
    // Any socket in this folder would be taken for a plugin.
    ARGOCD_PLUGINSOCKFILEPATH: tempDir(),
    // On a busy machine a call that is cut off is only made again, which adds to the load.
    ARGOCD_APPLICATION_CONTROLLER_REPO_SERVER_TIMEOUT_SECONDS: '600',
    ARGOCD_APPLICATIONSET_CONTROLLER_REPO_SERVER_TIMEOUT_SECONDS: '600',
    ARGOCD_RECONCILIATION_TIMEOUT: '1h',
    ARGOCD_EXEC_TIMEOUT: '10m',
    ARGOCD_GIT_REQUEST_TIMEOUT: '10m',
    ARGOCD_GIT_MODULES_ENABLED: 'false',
    ARGOCD_REPO_SERVER_OCI_LAYER_MEDIA_TYPES:
      'application/vnd.cncf.flux.content.v1.tar+gzip,application/vnd.cncf.helm.chart.content.v1.tar+gzip',
  };
  const script = fileURLToPath(new URL('isolated.mjs', import.meta.url));
  // With its own process ids, all that it starts ends with it.
  const namespaces = ['--map-root-user', '--net', '--pid', '--kill-child'];
  const argo = start(
    'unshare',
    [...namespaces, process.execPath, script, JSON.stringify({ ports, programs: PROGRAMS })],
    {
      cwd,
      env,
    },
  );
  await argo.waitForOutput(/argocd-repo-server .*(serving|listening)|listening on 127.0.0.1:8081/);
  return argo;
}
