import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { mkdtemp, readFile, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { registerSecret } from '../log/secrets.js';
import { apiServerSetup, CA_FILE, ETCD_FLAGS, type ServerOptions } from './flags.js';
import { ProgramExited, type Supervisor, supervise } from './processes.js';
import { findControlPlane } from './programs.js';
import { freePort, untilReady } from './ready.js';

export interface SandboxOptions extends ServerOptions {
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
  stop(): Promise<void>;
}

/** A throwaway etcd and kube-apiserver on loopback. Both end, and their files go, however this process ends. */
export async function startSandbox(options: SandboxOptions = {}): Promise<Sandbox> {
  const programs = await findControlPlane(options);
  const dir = await mkdtemp(join(tmpdir(), 'trueup-sandbox-'));
  const supervisor = supervise(dir);
  try {
    options.onProgress?.('Starting etcd and kube-apiserver');
    supervisor.start(programs.etcd, ETCD_FLAGS);
    return await serve(dir, supervisor, programs.apiServer, options);
  } catch (error) {
    await supervisor.stop();
    throw error;
  }
}

async function serve(dir: string, supervisor: Supervisor, program: string, options: SandboxOptions): Promise<Sandbox> {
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
    kill = supervisor.start(program, [...flags, `--secure-port=${port}`]);
    await untilReady({ port, caFile, token }, supervisor.check, options.signal);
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
  return {
    dir,
    kubeconfig,
    server,
    programDir: dirname(program),
    caFile,
    token,
    auditLog: join(dir, 'audit.log'),
    async restartApiServer(whileDown) {
      await kill();
      await whileDown?.();
      await launch(port);
    },
    stop: supervisor.stop,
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
