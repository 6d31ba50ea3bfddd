import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import pLimit from 'p-limit';
import type { JsonObject } from '../../src/model/json.js';
import type { Resource } from '../../src/model/resource.js';
import { type Controller, defineKinds } from './controller.js';

const SOURCES = 'source.toolkit.fluxcd.io/v1';
const KUSTOMIZE = 'kustomize.toolkit.fluxcd.io/v1';
const NAMESPACE = 'default';
const REPOSITORIES = `/apis/${SOURCES}/namespaces/${NAMESPACE}/ocirepositories`;

/**
 * Set up as in Flux's own benchmark, fluxcd/flux-benchmark: 20 workers, builds in memory, and a small artifact for each app.
 * We play source-controller, whose work is not counted.
 */
export function kustomizeController(program: string): Controller {
  return async ({ bench, lab: { admin, kubeconfigFor }, site, apps, programs }) => {
    const sources = { GitRepository: 'gitrepositories', OCIRepository: 'ocirepositories', Bucket: 'buckets' };
    await defineKinds(admin, SOURCES, { ...sources, ExternalArtifact: 'externalartifacts' }, true);
    await defineKinds(admin, KUSTOMIZE, { Kustomization: 'kustomizations' }, true);
    const archives = new Map<string, Buffer>();
    const server = createServer(({ url = '' }, response) => response.end(archives.get(url))).unref();
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    const flags = ['--concurrent=20', '--log-level=error', '--metrics-addr=0', '--health-addr=0'];
    const env = { KUBECONFIG: kubeconfigFor({ unlogged: true }), RUNTIME_NAMESPACE: NAMESPACE, TMPDIR: '/dev/shm' };
    programs.start([program, ...flags], bench.folder(), env);

    const named = (name: string): Pick<Resource, 'metadata'> => ({ metadata: { name, namespace: NAMESPACE } });
    for (const name of apps)
      await admin.request('POST', REPOSITORIES, {
        apiVersion: SOURCES,
        kind: 'OCIRepository',
        ...named(name),
        spec: {},
      });
    const kustomizations = apps.map((name): Resource => {
      const spec = { interval: '1h', path: './', prune: true, sourceRef: { kind: 'OCIRepository', name } };
      return { apiVersion: KUSTOMIZE, kind: 'Kustomization', ...named(name), spec };
    });

    function pack(name: string): JsonObject {
      const bytes = execFileSync('tar', ['-cz', '-C', join(site.repository, 'app', name), '.']);
      const digest = `sha256:${createHash('sha256').update(bytes).digest('hex')}`;
      archives.set(`/${name}`, bytes);
      return { url: `${origin}/${name}`, path: name, digest, revision: `latest@${digest}` };
    }

    return async (isFirst) => {
      const statuses = apps.map((name) => ({ name, status: { artifact: pack(name) } }));
      const publish = async (): Promise<void> => {
        await pLimit(16).map(statuses, ({ name, status }) =>
          admin.request('PATCH', `${REPOSITORIES}/${name}/status`, { status }, 'merge-patch+json'),
        );
      };
      if (!isFirst) return publish;
      await publish();
      return () => admin.create(kustomizations);
    };
  };
}
