import { spawn } from 'node:child_process';
import { access, constants, readFile, stat } from 'node:fs/promises';
import { basename, delimiter, isAbsolute, join } from 'node:path';
import { overLimit } from '../manifest/limits.js';
import { TrueupError } from '../model/problem.js';

const MIB = 1024 * 1024;
const LIMITS = { seconds: 120, outputMiB: 64, memoryMiB: 2048 };
const LONGEST_COMPLAINT = 4000;

interface ProgramOptions {
  cwd: string;
  env: NodeJS.ProcessEnv;
  /** The file or folder to blame. */
  source: string;
  limits?: Partial<typeof LIMITS>;
}

interface ProgramResult {
  ok: boolean;
  stdout: Buffer;
  stderr: string;
}

/** Relative folders on PATH are passed over: they would be looked up among the repository's files. */
export async function findProgram(name: string): Promise<string | undefined> {
  for (const folder of (process.env.PATH ?? '').split(delimiter).filter(isAbsolute)) {
    const path = join(folder, name);
    const isProgram = await access(path, constants.X_OK)
      .then(async () => (await stat(path)).isFile())
      .catch(() => false);
    if (isProgram) return path;
  }
  return undefined;
}

/** No credential, cluster, plugin or git transport. PATH and HOME stay because version managers' shims need them. */
export function scrubbedEnvironment(scratch: string): NodeJS.ProcessEnv {
  const nowhere = join(scratch, '.none');
  return {
    PATH: process.env.PATH,
    HOME: process.env.HOME,
    TMPDIR: scratch,
    TZ: 'UTC',
    KUBECONFIG: nowhere,
    GIT_ALLOW_PROTOCOL: 'none',
    KUSTOMIZE_PLUGIN_HOME: nowhere,
    HELM_CACHE_HOME: nowhere,
    HELM_CONFIG_HOME: nowhere,
    HELM_DATA_HOME: nowhere,
  };
}

/** Zero where the system does not say. */
async function residentMiB(pid: number | undefined): Promise<number> {
  const status = await readFile(`/proc/${pid}/status`, 'utf8').catch(() => '');
  return Number(/^VmRSS:\s+(\d+)/m.exec(status)?.[1] ?? 0) / 1024;
}

/** Rejects when the program cannot start or passes a limit. */
export function runProgram(path: string, args: string[], options: ProgramOptions): Promise<ProgramResult> {
  const { cwd, env, source } = options;
  // In a container the program shares its memory with us, and the kernel would end both.
  const room = Math.floor((process.constrainedMemory() || Number.POSITIVE_INFINITY) / MIB / 2);
  const { seconds, outputMiB, memoryMiB } = {
    ...LIMITS,
    memoryMiB: Math.min(LIMITS.memoryMiB, room),
    ...options.limits,
  };
  return new Promise((resolve, reject) => {
    // In a process group of its own, so that what a wrapper script started ends with it.
    const child = spawn(path, args, { cwd, env, stdio: ['ignore', 'pipe', 'pipe'], detached: true });
    const kill = (): void => {
      try {
        if (child.pid) process.kill(-child.pid, 'SIGKILL');
      } catch {
        // It has just ended.
      }
    };
    let failure: TrueupError | undefined;
    const stop = (why: string): void => {
      failure ??= overLimit(`${basename(path)} was stopped: it ${why}`, source);
      kill();
    };
    const clock = setTimeout(() => stop(`ran for more than ${seconds} s`), seconds * 1000);
    const gauge = setInterval(async () => {
      if ((await residentMiB(child.pid)) > memoryMiB) stop(`took more than ${memoryMiB} MiB of memory`);
    }, 250);
    process.once('exit', kill);

    const chunks: Buffer[] = [];
    let size = 0;
    let stderr = '';
    child.stdout.on('data', (chunk: Buffer) => {
      size += chunk.length;
      if (size > outputMiB * MIB) stop(`printed more than ${outputMiB} MiB`);
      else chunks.push(chunk);
    });
    child.stderr.setEncoding('utf8').on('data', (text: string) => {
      stderr += text;
      // The cut may fall inside a secret, whose rest no search would find. So the cut word goes too.
      if (stderr.length > LONGEST_COMPLAINT) stderr = stderr.slice(-LONGEST_COMPLAINT).replace(/^\S*/, '...');
    });
    child.on('error', (error) => {
      failure ??= new TrueupError('missing-program', `cannot run ${path}: ${error.message}`, source);
    });
    child.on('close', (status, signal) => {
      clearTimeout(clock);
      clearInterval(gauge);
      process.off('exit', kill);
      if (failure) return reject(failure);
      const said = stderr.trim() || (status === 0 ? '' : `it ended with ${signal ?? `status ${status}`}`);
      resolve({ ok: status === 0, stdout: Buffer.concat(chunks), stderr: said });
    });
  });
}
