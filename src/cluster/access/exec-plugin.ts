import { spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import type { Logger } from '../../log/logger.js';
import { registerSecret } from '../../log/secrets.js';
import { parseJson } from '../../manifest/json.js';
import { at, type Json, type JsonObject, listAt, objectAt, stringAt } from '../../model/json.js';
import { TrueupError } from '../../model/problem.js';
import { type Entry, inlineOrFile, pathIn, textAt } from './kubeconfig.js';
import { bearer } from './token.js';
import type { Credential } from './types.js';

/** Long enough for a person to log in through a browser. */
const TIMEOUT_SECONDS = { onTerminal: 300, unattended: 60 };
/** How long its pipes may stay open after it has ended. A browser or an agent that it started can hold them for good. */
const PIPE_GRACE_MS = 200;
const EXPIRY_MARGIN_MS = 10_000;

/** Kubernetes' client.authentication.k8s.io protocol. */
export async function runExecPlugin(
  user: Entry,
  cluster: Entry,
  { env, log }: { env: NodeJS.ProcessEnv; log?: Logger },
): Promise<Credential> {
  const exec = objectAt(user.fields, 'exec') ?? {};
  const command = textAt(exec, 'command') ?? '';
  const plugin = `the credential plugin "${command}" of the user "${user.name}"`;
  const failure = (what: string): TrueupError => new TrueupError('credential-plugin', `${plugin} ${what}`, user.file);
  if (!command || !exec.apiVersion) throw failure('needs a command and an apiVersion');
  const interactive = exec.interactiveMode !== 'Never' && Boolean(process.stdin.isTTY && process.stderr.isTTY);
  if (exec.interactiveMode === 'Always' && !interactive) throw failure('needs a terminal');

  const spec = { interactive, cluster: exec.provideClusterInfo ? await clusterInfo(cluster) : undefined };
  const variables = listAt(exec, 'env').map((pair) => [textAt(pair, 'name'), textAt(pair, 'value') ?? '']);
  const output = await run(command.includes('/') ? pathIn(user, command) : command, listAt(exec, 'args').map(String), {
    env: {
      ...env,
      ...Object.fromEntries(variables),
      KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion: exec.apiVersion, kind: 'ExecCredential', spec }),
    },
    interactive,
    onStderr: (text) => log?.warn({ user: user.name, text }, 'the credential plugin says'),
  }).catch(({ code, message }: NodeJS.ErrnoException) => {
    throw failure(code === 'ENOENT' ? `is not installed. ${textAt(exec, 'installHint') ?? ''}`.trim() : message);
  });

  const status = statusOf(output);
  const [token, cert, key, expiry] = ['token', 'clientCertificateData', 'clientKeyData', 'expirationTimestamp'].map(
    (field) => stringAt(status, field),
  );
  if (!token && !(cert && key)) throw failure('printed no ExecCredential with a token or a client certificate');
  // A plugin may return a token that is about to expire. Keep it for a second, or every request would run the plugin.
  const staleAt = Math.max(Date.parse(expiry ?? '') - EXPIRY_MARGIN_MS, Date.now() + 1000) || undefined;
  if (key) registerSecret(key, staleAt);
  return {
    ...(token && bearer(token, plugin, staleAt)),
    certificate: cert && key ? { cert, key } : undefined,
    staleAt,
  };
}

function statusOf(output: string): Json | undefined {
  try {
    return at(parseJson(output), 'status');
  } catch {
    return undefined;
  }
}

async function clusterInfo(cluster: Entry): Promise<JsonObject> {
  const ca = await inlineOrFile(cluster, 'certificate-authority');
  const passed = ['server', 'tls-server-name', 'insecure-skip-tls-verify', 'proxy-url', 'disable-compression'];
  const own = listAt(cluster.fields, 'extensions').find(
    (item) => at(item, 'name') === 'client.authentication.k8s.io/exec',
  );
  return {
    ...Object.fromEntries(passed.map((key) => [key, cluster.fields[key]])),
    'certificate-authority-data': ca && Buffer.from(ca).toString('base64'),
    config: at(own, 'extension'),
  };
}

function run(
  program: string,
  args: string[],
  { env, interactive, onStderr }: { env: NodeJS.ProcessEnv; interactive: boolean; onStderr(text: string): void },
): Promise<string> {
  // A login code must show while the plugin waits for it to be used, even if the plugin may not read from the terminal.
  const onTerminal = process.stderr.isTTY;
  const seconds = TIMEOUT_SECONDS[onTerminal ? 'onTerminal' : 'unattended'];
  return new Promise((resolve, reject) => {
    const child = spawn(program, args, {
      env,
      stdio: [interactive ? 'inherit' : 'ignore', 'pipe', onTerminal ? 'inherit' : 'pipe'],
    });
    let [stdout, stderr] = ['', ''];
    child.stdout?.setEncoding('utf8').on('data', (text: string) => {
      stdout += text;
    });
    child.stderr?.setEncoding('utf8').on('data', (text: string) => {
      stderr = (stderr + text).slice(-500);
      if (text.trim()) onStderr(text.trim());
    });
    let timer = setTimeout(() => {
      child.kill('SIGKILL');
      reject(new Error(`did not finish within ${seconds} s`));
    }, seconds * 1000);

    function finish(): void {
      clearTimeout(timer);
      // Not closed, since that would end a child that still writes to them.
      for (const pipe of [child.stdout, child.stderr])
        (pipe as Socket | null)?.removeAllListeners('data').resume().unref();
      const why = stderr.trim();
      if (child.exitCode === 0) resolve(stdout);
      else reject(new Error(`failed (${child.signalCode ?? `exit status ${child.exitCode}`})${why && `: ${why}`}`));
    }
    child.on('error', reject).on('close', finish);
    child.on('exit', () => {
      clearTimeout(timer);
      // An immediate runs after waiting input has been read, however late the timer was.
      timer = setTimeout(() => setImmediate(finish), PIPE_GRACE_MS);
    });
  });
}
