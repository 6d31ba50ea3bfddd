import { execFile } from 'node:child_process';
import { randomBytes, randomInt } from 'node:crypto';
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { buildSync } from 'esbuild';
import { startReplica } from './daemon.mjs';

const root = fileURLToPath(new URL('../..', import.meta.url));
const scratch = mkdtempSync(join(tmpdir(), 'trueup-soak-'));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(130));
const folder = () => mkdtempSync(join(scratch, 'part-'));

const outfile = join(scratch, 'parts.cjs');
buildSync({ entryPoints: [join(root, 'bench/soak/parts.ts')], outfile, bundle: true, platform: 'node' });
const parts = (await import(pathToFileURL(outfile))).default;
const { configMap, fileOf, pathOf, service } = parts;
export const { SERVICES } = parts;
/** The envtest archive has no kube-controller-manager. */
export const CONTROLLERS = !!(await parts.findControlPlane()).controllerManager;

// Each replica logs in as a user of its own, so that the audit log can tell their writes apart.
const USERS = Array.from({ length: 8 }, (_, i) => ({
  name: `replica-${i}`,
  token: randomBytes(16).toString('hex'),
  groups: ['system:masters'],
}));
const WRITES = {
  level: 'Metadata',
  verbs: ['create', 'update', 'patch', 'delete'],
  users: USERS.map(({ name }) => name),
};
const AUDIT = { apiVersion: 'audit.k8s.io/v1', kind: 'Policy', omitStages: ['RequestReceived'], rules: [WRITES] };
const SECRET = randomBytes(16).toString('hex');

/** A fresh API server, a repository and two replicas. */
export async function openRig() {
  const sandbox = await parts.startSandbox({ auditPolicy: AUDIT, users: USERS, controllers: CONTROLLERS });
  const daemon = '[daemon]\nschedule = "* * * * *"\nwebhook_secret_file = "secret"\n';
  const site = new parts.Site({ root, folder }, sandbox, parts.standardFiles(SERVICES), parts.ONE_APP + daemon);
  const replicas = [];
  const releases = new Map();
  let admin = new parts.Admin(sandbox);
  let live = [];

  async function addReplica() {
    const [{ name, token }, home] = [USERS[replicas.length], folder()];
    const config = readFileSync(join(site.folder, 'config.toml'), 'utf8');
    writeFileSync(join(home, 'kubeconfig'), readFileSync(sandbox.kubeconfig, 'utf8').replace(sandbox.token, token));
    writeFileSync(join(home, 'config.toml'), config.replace(sandbox.kubeconfig, 'kubeconfig'));
    writeFileSync(join(home, 'secret'), SECRET);
    const flags = ['--config', join(home, 'config.toml'), '--listen', '127.0.0.1:0'];
    replicas.push(await startReplica(name, [process.execPath, join(root, 'dist/trueup.js'), 'daemon', ...flags]));
    live.push(replicas.at(-1));
  }

  const leader = () => live.find(({ leading }) => leading);
  const isAsInGit = (index) => async () =>
    (await admin.request('GET', pathOf(configMap(index)))).data.release === (releases.get(index) ?? 'first');

  const leaderApp = async () => (await (await fetch(`${leader().url}/api/v1/apps`)).json()).apps[0];
  const leaderState = async () => (await leaderApp())?.state;
  const isHealthy = async () => (await leaderApp())?.health === 'healthy';
  const labelled = (plural) => `/api/v1/${plural}?labelSelector=trueup.dev/instance`;

  async function trueup(...flags) {
    const [program, ...args] = site.command(...flags);
    return (await promisify(execFile)(program, args)).stdout;
  }

  async function withEtcdDown(change) {
    admin.close();
    await sandbox.restartWithEtcd(async (data) => change(data));
    admin = new parts.Admin(sandbox);
  }

  await addReplica();
  await addReplica();
  return {
    async commit(index) {
      releases.set(index, randomBytes(6).toString('hex'));
      site.commit(new Map([[fileOf(index), service(index, releases.get(index))]]));
      const { url } = live[randomInt(live.length)];
      await (await fetch(`${url}/webhook`, { method: 'POST', headers: { 'x-gitlab-token': SECRET } })).text();
      return isAsInGit(index);
    },
    async edit(index) {
      const path = `${pathOf(configMap(index))}?fieldManager=kubectl-edit`;
      await admin.request('PATCH', path, { data: { release: 'edited' } }, 'merge-patch+json');
      return isAsInGit(index);
    },
    async remove(index) {
      await admin.request('DELETE', pathOf(configMap(index)));
      return isAsInGit(index);
    },
    /** Crashes every pod of one Deployment. Once the leader has named one, they are deleted, and new ones get ready. */
    async outage(index, converge) {
      await converge(isHealthy);
      const { name, namespace } = configMap(index).metadata;
      const pods = `/api/v1/namespaces/${namespace}/pods?labelSelector=app%3D${name}`;
      for (const pod of (await admin.request('GET', pods)).items) {
        const path = `/api/v1/namespaces/${namespace}/pods/${pod.metadata.name}/status`;
        await admin.request('PATCH', path, { status: parts.podStatus(pod, 'CrashLoopBackOff') }, 'merge-patch+json');
      }
      await converge(async () => {
        const { health, healthReason } = await leaderApp();
        return health === 'failed' && healthReason.includes(`pod ${name}-`);
      });
      await admin.request('DELETE', pods);
      return isHealthy;
    },
    isHealthy,
    async restartApiServer() {
      admin.close();
      await sandbox.restartApiServer();
      admin = new parts.Admin(sandbox);
    },
    /** Another cluster, with nothing in it, answers at the same address. */
    async failOver() {
      await withEtcdDown((data) => rmSync(data, { recursive: true }));
      return async () => (await admin.request('GET', labelled('configmaps'))).items.length >= SERVICES;
    },
    /** As the manual has it: back up, commit, suspend, restore. It throws if the daemon then undoes the restore. */
    async restore(index, converge) {
      const backup = folder();
      await withEtcdDown((data) => cpSync(data, backup, { recursive: true }));
      await converge(await this.commit(index));
      await trueup('suspend', '--all', '--reason', 'etcd restore');
      await converge(async () => (await leaderState()) === 'suspended');
      await withEtcdDown((data) => {
        rmSync(data, { recursive: true });
        cpSync(backup, data, { recursive: true });
      });
      await converge(async () => (await trueup('--output', 'json', 'status')).includes('etcd restore'));
      await converge(async () => (await leaderState()) === 'suspended');
      if (await isAsInGit(index)()) throw new Error('the daemon undid the restore, in spite of the hold');
      await trueup('resume', '--all');
      return isAsInGit(index);
    },
    async killLeader() {
      const victim = leader() ?? live[0];
      live = live.filter((replica) => replica !== victim);
      await victim.end('SIGKILL');
      await addReplica();
    },
    async isSynced() {
      const { ok, apps } = await (await fetch(`${leader().url}/api/v1/apps`)).json();
      return ok && apps[0]?.state === 'synced';
    },
    /** By another process, which asks the server about every object. */
    async leftToDo() {
      return JSON.parse(await trueup('--dry-run', '--output', 'json', 'sync', '--deep')).apps[0].changes.length;
    },
    lastLogs: () => live.map(({ user, lines }) => `${user}:\n${lines.join('\n')}`).join('\n'),
    async close() {
      await Promise.all(live.map((replica) => replica.end('SIGTERM')));
      // A server that is killed can leave half a line.
      const lines = readFileSync(sandbox.auditLog, 'utf8').split('\n').filter(Boolean);
      const audit = lines.map((line) => JSON.parse(line.slice(line.lastIndexOf('{"kind":"Event"'))));
      admin.close();
      await sandbox.stop();
      return { audit, daemons: replicas };
    },
  };
}
