import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { registerSecret } from '../log/secrets.js';
import { TrueupError } from '../model/problem.js';
import { AdminApi } from './api.js';
import {
  apiServerSetup,
  CA_FILE,
  CONTROLLER_MANAGER_FLAGS,
  ETCD_FLAGS,
  ETCD_SOCKET,
  type ServerOptions,
} from './flags.js';
import { startKubelet } from './kubelet.js';
import { ProgramExited, type Supervisor, supervise } from './processes.js';
import { type ControlPlane, findControlPlane } from './programs.js';
import { freePort, untilReady } from './ready.js';

interface SandboxOptions extends ServerOptions {
  /** What it is doing, a line at a time. */
  onProgress?(text: string): void;
  /** Aborts the start. */
  signal?: AbortSignal;
}

export interface Sandbox {
  /** Private, and removed with the sandbox. */
  dir: string;
  /** A file that logs in as an administrator. */
  kubeconfig: string;
  server: string;
  /** The folder of kube-apiserver, where an installation also puts kubectl. */
  programDir: string;
  caFile: string;
  token: string;
  /** JSON lines; written only with an `auditPolicy`. */
  auditLog: string;
  /** Kills the API server, and starts another on the same port with the same data. */
  restartApiServer(whileDown?: () => Promise<void>): Promise<void>;
  /** The same with etcd too. `whileDown` may copy or replace its data, which is in the folder that it is given. */
  restartWithEtcd(whileDown: (dataDir: string) => Promise<void>): Promise<void>;
  stop(): Promise<void>;
}

export const NO_CONTROLLER_MANAGER =
  "kube-controller-manager was not found. conda-forge's kubernetes-server has it: put it on PATH, or in the folder that KUBEBUILDER_ASSETS names.";

/** A throwaway control plane on loopback. Its programs end, and their files go, however this process ends. */
export async function startSandbox(options: SandboxOptions = {}): Promise<Sandbox> {
  const programs = await findControlPlane(options);
  if (options.controllers && !programs.controllerManager) throw new TrueupError('sandbox', NO_CONTROLLER_MANAGER);
  const dir = await mkdtemp(join(tmpdir(), 'trueup-sandbox-'));
  const supervisor = supervise(dir);
  try {
    options.onProgress?.('Starting etcd and kube-apiserver');
    return await serve(dir, supervisor, programs, options);
  } catch (error) {
    await supervisor.stop();
    throw error;
  }
}

async function serve(
  dir: string,
  supervisor: Supervisor,
  programs: ControlPlane,
  options: SandboxOptions,
): Promise<Sandbox> {
  let killEtcd = supervisor.start(programs.etcd, ETCD_FLAGS);
  const token = randomBytes(24).toString('hex');
  registerSecret(token);
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const { files, flags } = apiServerSetup(
    token,
    privateKey.export({ type: 'sec1', format: 'pem' }).toString(),
    options,
  );
  for (const [name, text] of Object.entries(files)) await writeFile(join(dir, name), text, { mode: 0o600 });
  const caFile = join(dir, CA_FILE);

  let kill = async (): Promise<void> => {};
  async function launch(port: number): Promise<void> {
    kill = supervisor.start(programs.apiServer, [...flags, `--secure-port=${port}`]);
    const api = new AdminApi({ port, caFile, token });
    await untilReady(api, 'kube-apiserver', supervisor.check, options.signal).finally(() => api.close());
  }

  let port = await freePort();
  for (let tries = 1; ; tries++) {
    try {
      await launch(port);
      break;
    } catch (error) {
      // Another program can take the port between `freePort` and the server's start.
      if (tries === 3 || !(error instanceof ProgramExited && error.portInUse)) throw error;
      await kill();
      port = await freePort();
    }
  }

  const server = `https://127.0.0.1:${port}`;
  const kubeconfig = join(dir, 'kubeconfig');
  await writeFile(kubeconfig, kubeconfigText(server, await readFile(caFile), token), { mode: 0o600 });

  let stopControllers = async (): Promise<void> => {};
  async function startControllers(): Promise<void> {
    if (!options.controllers || !programs.controllerManager) return;
    options.onProgress?.('Starting kube-controller-manager');
    const killManager = supervisor.start(programs.controllerManager, CONTROLLER_MANAGER_FLAGS);
    const [api, stopped] = [new AdminApi({ port, caFile, token }), new AbortController()];
    stopControllers = () => {
      stopped.abort();
      api.close();
      return killManager();
    };
    await untilReady(api, 'kube-controller-manager', supervisor.check, options.signal);
    await startKubelet(api, stopped.signal);
  }

  await startControllers();
  return {
    dir,
    kubeconfig,
    server,
    programDir: dirname(programs.apiServer),
    caFile,
    token,
    auditLog: join(dir, 'audit.log'),
    async restartApiServer(whileDown) {
      await kill();
      await whileDown?.();
      await launch(port);
    },
    async restartWithEtcd(whileDown) {
      // Their caches would not notice that the data has gone back in time.
      await stopControllers();
      await kill();
      await killEtcd();
      // A killed etcd leaves its socket, and the next one refuses to replace it.
      await rm(join(dir, ETCD_SOCKET), { force: true });
      await whileDown(join(dir, 'etcd'));
      killEtcd = supervisor.start(programs.etcd, ETCD_FLAGS);
      await launch(port);
      await startControllers();
    },
    async stop() {
      await stopControllers();
      await supervisor.stop();
    },
  };
}

function kubeconfigText(server: string, ca: Buffer, token: string): string {
  return JSON.stringify({
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': 'sandbox',
    clusters: [{ name: 'sandbox', cluster: { server, 'certificate-authority-data': ca.toString('base64') } }],
    users: [{ name: 'admin', user: { token } }],
    contexts: [{ name: 'sandbox', context: { cluster: 'sandbox', user: 'admin' } }],
  });
}
