import { randomUUID } from 'node:crypto';
import type { Readable } from 'node:stream';
import { getSystemErrorName } from 'node:util';
import type { SimpleGit } from 'simple-git';
import { redact } from '../../log/secrets.js';
import { messageOf, TrueupError } from '../../model/problem.js';
import { type Environment, environmentFor, type GitConfig } from './environment.js';
import { COMMAND_ID, endHelpers } from './helpers.js';

export interface RunOptions {
  /** For a working folder. A bare repository is named by GIT_DIR, so that git never searches upwards. */
  cwd?: string;
  env?: Environment;
  config?: GitConfig;
  input?: Buffer | string;
  signal?: AbortSignal;
  /** Git is stopped after this long without output. */
  idleMs?: number;
}

/** Git and ssh tell these apart only in words. This is the one table that reads them; LC_ALL=C keeps them English. */
const REASONS = [
  ['unknown-host-key', /Host key verification failed/],
  ['unreadable-ssh-key', /invalid format|error in libcrypto/],
  ['ssh-key-refused', /Permission denied \(/],
  ['login-refused', /Authentication failed|could not read (Username|Password)|returned error: 40[13]/],
  ['redirected', /returned error: 30[12378]/],
  ['not-a-repository', /does not appear to be a git repository/],
  ['not-fast-forward', /^!\t.*\t\[rejected\]/m],
  ['branch-checked-out', /^!\t.*\t.*currently checked out/m],
] as const;

export type FailureReason = (typeof REASONS)[number][0];

/** Git ran and exited with an error status. */
export class GitFailure extends TrueupError {
  readonly reason: FailureReason | undefined;

  constructor(
    readonly exitCode: number,
    readonly stderr: string,
    readonly stdout: string,
  ) {
    super('git', summarize(stderr) || `git ended with status ${exitCode}`);
    this.reason = REASONS.find(([, wording]) => wording.test(`${stderr}\n${stdout}`))?.[0];
  }
}

export const LOCAL_IDLE_MS = 600_000;
const STDERR_GRACE_MS = 200;
const NOISE =
  /^(hint:|From |To |Done$|Please make sure you|and the repository exists|@@@)|askpass|^(remote: )?((Enumerating|Counting|Compressing|Receiving|Resolving|Writing|Unpacking) (objects|deltas)|Total \d|Delta compression)/;

/** Git's stderr on one line, without progress meters and hints. */
function summarize(stderr: string): string {
  const lines = stderr.split(/[\r\n]+/).filter((line) => !NOISE.test(line));
  const said = lines.map((line) =>
    line
      .replace(/^(fatal|error|remote): ?/, '')
      .trim()
      .replace(/\.$/, ''),
  );
  return redact([...new Set(said)].filter(Boolean).join('; ')).slice(0, 1000);
}

/** Node gives a program that could not be started a negative status: the errno. */
function failureOf(exitCode: number, stderr: string, stdout: string): TrueupError {
  if (!(exitCode < 0)) return new GitFailure(exitCode, stderr, stdout);
  const why = `spawn git ${getSystemErrorName(exitCode)}`;
  return new TrueupError('git-missing', `cannot run git (${why}): is it installed and on PATH?`);
}

function interrupted(): TrueupError {
  return new TrueupError('interrupted', 'interrupted');
}

/** All that came through it, whether it ended or was destroyed. */
function outputOf(pipe: Readable): Promise<Buffer> {
  const chunks: Buffer[] = [];
  pipe.on('data', (chunk) => chunks.push(chunk));
  return new Promise((resolve) => pipe.on('close', () => resolve(Buffer.concat(chunks))));
}

/**
 * Runs one command with simple-git. Four of its defaults are wrong for us, and this is the one place that mends them:
 * - It strips GIT_SSH_COMMAND and the like, so we allow what `environmentFor` chose. None of it comes from a repository.
 * - It takes a failure with an empty stderr for success, so we check the exit status.
 * - It stops waiting for output 50 ms after git exits, which can cut stdout short, so we read the pipes to their end.
 *   Its own way to wait for that, `onExit: false`, leaks memory with every command.
 * - Its abort and timeout end git alone. The ssh or HTTP helper would stay connected and hold the pipes, so we end it.
 */
async function run(options: RunOptions, task: (git: SimpleGit) => Promise<unknown>): Promise<Buffer> {
  const { simpleGit } = await import('simple-git');
  const { signal, idleMs = LOCAL_IDLE_MS } = options;
  if (signal?.aborted) throw interrupted();
  const commandId = randomUUID();
  const env = environmentFor({ ...options.env, [COMMAND_ID]: commandId }, options.config ?? []);
  const abort = new AbortController();
  let pipes: Readable[] = [];
  let outputs: Promise<Buffer>[] = [];
  let status = 0;
  let failure: TrueupError | undefined;

  function stop(why: TrueupError): void {
    failure ??= why;
    abort.abort();
    endHelpers(commandId);
    for (const pipe of pipes) pipe.destroy();
  }
  const onSignal = (): void => stop(interrupted());
  const idle = setTimeout(() => stop(new TrueupError('git-timeout', `no answer for ${idleMs / 1000} s`)), idleMs);
  signal?.addEventListener('abort', onSignal);

  try {
    const git = simpleGit({
      baseDir: options.cwd ?? '/',
      abort: abort.signal,
      allowEnvironment: Object.keys(env),
      allowConfig: Object.entries(env).flatMap(([name, key]) => (name.startsWith('GIT_CONFIG_KEY_') ? [key] : [])),
      completion: { onClose: true, onExit: true },
      // An empty string would leave stdin open.
      input: () => (options.input === undefined ? undefined : Buffer.from(options.input)),
      errors: (error, { exitCode }) => {
        status = exitCode;
        return exitCode === 0 ? error : undefined;
      },
    });
    git.env(env).outputHandler((_command, stdout, stderr) => {
      pipes = [stdout, stderr] as Readable[];
      outputs = pipes.map(outputOf);
      for (const pipe of pipes) pipe.on('data', () => idle.refresh());
      // An ssh control master or a credential cache can hold stderr open for minutes after git has exited.
      stdout.on('end', () => setTimeout(() => setImmediate(() => pipes[1]?.destroy()), STDERR_GRACE_MS).unref());
    });
    await task(git);
    const [stdout, stderr] = (await Promise.all(outputs)) as [Buffer, Buffer];
    if (status !== 0) failure ??= failureOf(status, stderr.toString(), stdout.toString());
    if (failure) throw failure;
    return stdout;
  } catch (error) {
    throw failure ?? new TrueupError('git', redact(messageOf(error)));
  } finally {
    clearTimeout(idle);
    signal?.removeEventListener('abort', onSignal);
  }
}

export async function git(args: string[], options: RunOptions): Promise<string> {
  return (await run(options, (instance) => instance.raw(args))).toString();
}

/** `git cat-file`, byte for byte. */
export function catFile(args: string[], options: RunOptions): Promise<Buffer> {
  return run(options, (instance) => instance.binaryCatFile(args));
}

/** For a `catch`: a GitFailure becomes undefined. A timeout, an interruption or a missing git is thrown again. */
export function unlessRefused(error: unknown): undefined {
  if (error instanceof GitFailure) return undefined;
  throw error;
}
