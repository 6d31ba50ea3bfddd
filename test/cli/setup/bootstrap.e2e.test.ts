import { join } from 'node:path';
import { parse } from 'smol-toml';
import { describe, expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import {
  CLI,
  configMap,
  createRepo,
  eventually,
  mustRun,
  namespace,
  ROOT,
  rule,
  service,
  sharedCluster,
  start,
  tempDir,
  trueup,
  unique,
  writeFiles,
} from '../../support/index.js';

const cluster = sharedCluster();
const objectsIn = (text) => parseAllDocuments(text).map((document) => document.toJS());
const configIn = (objects) => objects.find(({ kind }) => kind === 'ConfigMap').data['config.toml'];
const podIn = (objects) => objects.map(({ spec }) => (spec?.jobTemplate?.spec ?? spec)?.template).find(Boolean);

async function bootstrap(...args) {
  const { status, stdout, stderr } = await trueup(['bootstrap', ...args]);
  expect(status, stderr).toBe(0);
  return { text: stdout, objects: objectsIn(stdout), stderr };
}

/** Applies the output with kubectl, and runs the container's command as its ServiceAccount, on loopback. */
async function deploy({ text, objects }, home, env = {}) {
  await cluster.kubectl(['apply', '--server-side', '--filename', '-'], text);
  const { spec } = podIn(objects);
  const pod = { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'trueup' }, spec };
  const admitted = await cluster.request('POST', `/api/v1/namespaces/${home}/pods?dryRun=All`, pod);
  expect(admitted.status, admitted.text).toBe(201);

  const login = await cluster.serviceAccount(home, spec.serviceAccountName);
  const dir = writeFiles(tempDir(), { 'config.toml': configIn(objects) });
  const KUBECONFIG = cluster.writeKubeconfig({ user: { token: login.token }, context: { namespace: home } });
  const args = spec.containers[0].args.map((arg) => arg.replace('0.0.0.0:9090', '127.0.0.1:0'));
  const options = { env: { KUBECONFIG, TRUEUP_CONFIG: join(dir, 'config.toml'), ...env } };
  return { ...start(process.execPath, [CLI, ...args], options), login, container: spec.containers[0] };
}

const restricted = (name) => namespace(name, { labels: { 'pod-security.kubernetes.io/enforce': 'restricted' } });

test.each([
  ['config', []],
  ['config/variants/single-namespace', ['--single-namespace']],
  ['config/variants/cronjob', ['--cronjob']],
])('the kustomization %s is what bootstrap %j prints, and nothing in it can be pruned', async (folder, flags) => {
  const built = objectsIn(await mustRun('kustomize', ['build', join(ROOT, folder)]));
  const { objects } = await bootstrap(
    '--repo',
    'https://git.example.com/platform/deploy.git',
    '--image',
    'trueup:latest',
    ...flags,
  );
  const comparable = (all) => Object.fromEntries(all.map(({ data, ...object }) => [object.kind, object]));
  expect(comparable(objects)).toEqual(comparable(built));
  expect(parse(configIn(objects))).toMatchObject(parse(configIn(built)));
  for (const { metadata } of built) expect(metadata.annotations['trueup.dev/prune']).toBe('false');
});

describe("with exactly its ServiceAccount's rights", () => {
  test('the daemon answers its probes, syncs RBAC, manages itself and never prunes itself', async () => {
    const [home, shop] = [unique('ops'), unique('shop')];
    const repo = createRepo();
    const printed = await bootstrap('--repo', repo.remote, '--namespace', home, '--self-path', 'self');
    const role = {
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'Role',
      metadata: { name: 'all', namespace: shop },
      rules: [rule(['*'], ['*'])],
    };
    repo.commit({ 'self/trueup.yaml': printed.text, 'shop.yaml': [namespace(shop), role] });
    const daemon = await deploy(printed, home);

    const { url } = await daemon.waitForLog('listening');
    for (const { httpGet } of [daemon.container.livenessProbe, daemon.container.readinessProbe]) {
      await eventually(async () => (await fetch(url + httpGet.path)).ok);
    }
    const self = () => cluster.get('Deployment', 'trueup', home);
    await eventually(
      async () =>
        (await self()).metadata.annotations['trueup.dev/app'] === 'trueup' && cluster.get('Role', 'all', shop),
    );
    await cluster.patch('Deployment', 'trueup', home, { spec: { replicas: 1 } });
    await eventually(async () => (await self()).spec.replicas === 2);

    const revision = repo.commit({ 'self/trueup.yaml': configMap('other') });
    daemon.child.kill('SIGHUP');
    const apps = async () => (await (await fetch(`${url}/api/v1/apps`)).json()).apps;
    const app = await eventually(async () =>
      (await apps()).find((one) => one.name === 'trueup' && one.revision === revision),
    );
    expect(app.errors).toEqual([]);
    expect(await cluster.get('ConfigMap', 'other', home)).toBeDefined();
    expect((await daemon.stop()).status).toBe(0);
    for (const { kind, metadata } of printed.objects) {
      expect((await cluster.get(kind, metadata.name, home))?.metadata, kind).not.toHaveProperty('deletionTimestamp');
    }
    expect(daemon.login.events().filter(({ responseStatus }) => responseStatus.code === 403)).toEqual([]);
  });

  test('a daemon confined to one namespace syncs it and repairs drift', async () => {
    const home = (await cluster.apply(restricted(unique('team')))).metadata.name;
    const repo = createRepo();
    repo.commit({ 'a.yaml': configMap('a') });
    const shards = ['--shards', '1', '--shard-by', 'cluster'];
    const printed = await bootstrap('--repo', repo.remote, '--namespace', home, '--single-namespace', ...shards);
    const { spec } = printed.objects.find(({ kind }) => kind === 'StatefulSet');
    expect(spec.template.spec.containers[0].args.slice(-4)).toEqual(shards);
    expect(printed.objects.filter(({ metadata }) => metadata.namespace !== home)).toEqual([]);
    const daemon = await deploy(printed, home, { HOSTNAME: 'trueup-0' });

    await eventually(() => cluster.get('ConfigMap', 'a', home));
    await cluster.patch('ConfigMap', 'a', home, { data: { key: 'edited' } });
    await eventually(async () => (await cluster.get('ConfigMap', 'a', home)).data.key === 'value');
    expect((await daemon.stop()).status).toBe(0);
    expect(daemon.logs().filter(({ level }) => level === 'error' || level === 'warn')).toEqual([]);
    expect((await cluster.get('StatefulSet', 'trueup', home)).spec.replicas).toBe(1);
  });

  test('the narrower rules of the manual are enough for the daemon to create and prune', async () => {
    const home = unique('ops');
    const repo = createRepo();
    const kept = configMap('kept', {}, { namespace: home });
    repo.commit({ 'a.yaml': [kept, service('web', {}, { namespace: home })] });
    const { objects } = await bootstrap('--repo', repo.remote, '--namespace', home);
    const verbs = ['get', 'list', 'watch', 'create', 'update', 'patch', 'delete'];
    objects.find(({ kind }) => kind === 'ClusterRole').rules = [
      rule(verbs, ['services', 'configmaps', 'secrets', 'leases']),
      rule(['create'], ['events']),
    ];
    const daemon = await deploy(
      { objects, text: JSON.stringify({ apiVersion: 'v1', kind: 'List', items: objects }) },
      home,
    );

    await eventually(() => cluster.get('Service', 'web', home));
    repo.commit({ 'a.yaml': kept });
    daemon.child.kill('SIGHUP');
    await eventually(async () => !(await cluster.get('Service', 'web', home)));
    expect((await daemon.stop()).status).toBe(0);
    expect(daemon.logs().filter(({ level }) => level === 'error' || level === 'warn')).toEqual([]);
  });

  test("the CronJob's command syncs once", async () => {
    const home = unique('ops');
    const repo = createRepo();
    repo.commit({ 'apps/a.yaml': configMap('a', {}, { namespace: home }) });
    const job = await deploy(
      await bootstrap('--repo', repo.remote, '--path', 'apps', '--namespace', home, '--cronjob'),
      home,
    );
    expect(await job.exited).toMatchObject({ status: 0 });
    expect(await cluster.get('ConfigMap', 'a', home)).toBeDefined();
  });
});

test('credentials for git are files that the pod mounts, and it says how to supply them', async () => {
  const { objects, stderr } = await bootstrap('--repo', 'git@git.invalid:deploy.git');
  const { mountPath } = podIn(objects).spec.containers[0].volumeMounts.find(({ name }) => name === 'secrets');
  expect(parse(configIn(objects)).sources.main.ssh_key_file).toBe(`${mountPath}/ssh-key`);
  expect(stderr).toContain('create secret generic trueup-secrets --from-file=ssh-key=FILE');
});

test.each([
  [['--repo', 'https://me:hush-hush@git.invalid/a.git'], 'holds credentials'],
  [['--repo', 'https://git.invalid/a.git', '--namespace', 'Not_Valid'], 'namespace'],
  [['--repo', 'https://git.invalid/a.git', '--path', 'a/b', '--self-path', 'a'], '--self-path may not'],
])('%j is refused', async (args, message) => {
  const { status, stdout, stderr } = await trueup(['bootstrap', ...args]);
  expect({ status, stdout }).toEqual({ status: 2, stdout: '' });
  expect(stderr).toContain(message);
  expect(stderr).not.toContain('hush-hush');
});
