import type { ChildProcess } from 'node:child_process';
import type { SimpleGit } from 'simple-git';
import { redact } from '../../log/secrets.js';
import { messageOf, TrueupError } from '../../model/problem.js';
import { childWith, endFamily } from './child.js';
import { type Environment, environmentFor, type GitConfig } from './environment.js';

export interface RunOptions {
  /** For a working folder. A bare repository is named by GIT_DIR, so that git never searches upwards. */
  cwd?: string;
  env?: Environment;
  config?: GitConfig;
  input?: Buffer | string;
  signal?: AbortSignal;
  /** How long git may say nothing. */
  idleMs?: number;
}

/** Git ran and said no. */
export class GitFailure extends TrueupError {
  constructor(
    readonly exitCode: number,
    readonly stderr: string,
    readonly stdout: string,
  ) {
    super('git', gist(stderr) || `git ended with status ${exitCode}`);
  }
}

const LOCAL_IDLE_MS = 600_000;
const LINGER_MS = 200;
const NOISE =
  /^(hint:|From |To |Done$|Please make sure you|and the repository exists|@@@)|askpass|^(remote: )?((Enumerating|Counting|Compressing|Receiving|Resolving|Writing|Unpacking) (objects|deltas)|Total \d|Delta compression)/;

/** What git said, on one line, without progress meters and stock advice. */
function gist(stderr: string): string {
  const lines = stderr.split(/[\r\n]+/).filter((line) => !NOISE.test(line));
  const said = lines.map((line) =>
    line
      .replace(/^(fatal|error|remote): ?/, '')
      .trim()
      .replace(/\.$/, ''),
  );
  return redact([...new Set(said)].filter(Boolean).join('; ')).slice(0, 1000);
}

/** Stops a git that falls silent or is no longer wanted, and lets go of pipes that its helpers hold open. */
function supervise(child: ChildProcess, options: RunOptions, stopped: (why: TrueupError) => void): void {
  const { signal, idleMs = LOCAL_IDLE_MS } = options;
  const stop = (why: TrueupError): void => {
    stopped(why);
    endFamily(child);
    child.stdout?.destroy();
    child.stderr?.destroy();
  };
  const abort = (): void => stop(interrupted());
  const idle = setTimeout(() => stop(new TrueupError('git-timeout', `no answer for ${idleMs / 1000} s`)), idleMs);
  signal?.addEventListener('abort', abort);
  if (signal?.aborted) abort();
  for (const stream of [child.stdout, child.stderr]) stream?.on('data', () => idle.refresh());
  child.on('error', (error) =>
    stopped(new TrueupError('git-missing', `cannot run git (${error.message}): is it installed and on PATH?`)),
  );
  // An ssh control master or a credential cache may keep stderr for minutes.
  child.on('exit', () => setTimeout(() => setImmediate(() => child.stderr?.destroy()), LINGER_MS).unref());
  child.on('close', () => {
    clearTimeout(idle);
    signal?.removeEventListener('abort', abort);
  });
}

function interrupted(): TrueupError {
  return new TrueupError('interrupted', 'interrupted');
}

async function run<T>(options: RunOptions, task: (git: SimpleGit) => Promise<T>): Promise<T> {
  const { simpleGit } = await import('simple-git');
  if (options.signal?.aborted) throw interrupted();
  const env = environmentFor(options.env ?? {}, options.config ?? []);
  let failure: TrueupError | undefined;
  try {
    const git = simpleGit({
      baseDir: options.cwd ?? '/',
      // environmentFor has chosen these, and nothing in them comes from a repository.
      allowEnvironment: Object.keys(env),
      allowConfig: Object.entries(env).flatMap(([name, key]) => (name.startsWith('GIT_CONFIG_KEY_') ? [key] : [])),
      // The default gives up on output 50 ms after the exit.
      completion: { onClose: true, onExit: false },
      // An empty string would leave stdin open.
      input: () => (options.input === undefined ? undefined : Buffer.from(options.input)),
      // By default a failure that prints nothing counts as success.
      errors: (error, { exitCode, stdErr, stdOut }) => {
        if (exitCode === 0) return failure ?? error;
        failure ??= new GitFailure(exitCode, Buffer.concat(stdErr).toString(), Buffer.concat(stdOut).toString());
        return failure;
      },
    });
    git.env(env).outputHandler((_command, stdout, stderr) => {
      const child = childWith(stdout);
      if (child) supervise(child, options, (why) => (failure ??= why));
      // simple-git sleeps 50 ms after a command that it has heard nothing from.
      queueMicrotask(() => stderr.emit('data', Buffer.alloc(0)));
    });
    return await task(git);
  } catch (error) {
    throw failure ?? new TrueupError('git', redact(messageOf(error)));
  }
}

export function git(args: string[], options: RunOptions): Promise<string> {
  return run(options, (instance) => instance.raw(args));
}

/** `git cat-file`, byte for byte. */
export function catFile(args: string[], options: RunOptions): Promise<Buffer> {
  return run(options, (instance) => instance.binaryCatFile(args));
}

/** For a `catch`: git's "no" becomes undefined, while a timeout, an interruption or a missing git stays an error. */
export function unlessRefused(error: unknown): undefined {
  if (error instanceof GitFailure) return undefined;
  throw error;
}
