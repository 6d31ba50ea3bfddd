import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { TrueupError } from '../model/problem.js';

/** A program ended by itself. */
export class ProgramExited extends TrueupError {
  /** kube-apiserver exits with status 1 whatever the cause, so only its log tells this. */
  readonly portInUse: boolean;

  constructor(program: string, logTail: string) {
    super('sandbox', `${program} stopped: ${logTail}`);
    this.portInUse = logTail.includes('already in use');
  }
}

export interface Supervisor {
  /** Returns a function that kills the program. */
  start(program: string, args: string[]): () => Promise<void>;
  /** Throws when a program ended by itself. */
  check(): void;
  /** Kills them all and removes the folder. */
  stop(): Promise<void>;
}

// A shell that cleans up after us. We write it the running pids; when its stdin closes, even because we got SIGKILL,
// it kills them and removes the folder.
const JANITOR = 'while read -r line; do pids=$line; done; [ -z "$pids" ] || { kill -9 $pids; sleep 1; }; rm -rf "$1"';

/** Runs programs in a folder. They and the folder never outlive this process. */
export function supervise(dir: string): Supervisor {
  // Detached, like the programs, so that Ctrl-C reaches only us and we choose the order of stopping.
  const janitor = spawn('/bin/sh', ['-c', JANITOR, 'trueup-janitor', dir], {
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });
  janitor.stdin.on('error', () => {});
  const running = new Map<ChildProcess, () => Promise<void>>();
  const failures = new Map<ChildProcess, TrueupError>();
  const tellJanitor = (): boolean => janitor.stdin.write(`${[...running.keys()].map(({ pid }) => pid).join(' ')}\n`);

  function start(program: string, args: string[]): () => Promise<void> {
    const logFile = join(dir, `${basename(program)}.log`);
    const log = openSync(logFile, 'w');
    // etcd takes settings from ETCD_ variables, and the API server would follow proxy variables.
    const child = spawn(program, args, { cwd: dir, env: {}, stdio: ['ignore', log, log], detached: true });
    closeSync(log);
    const ended = new Promise<void>((resolve) => {
      const end = (failure: () => TrueupError): void => {
        running.delete(child);
        tellJanitor();
        if (!child.killed) failures.set(child, failure());
        resolve();
      };
      child.once('error', (error) =>
        end(() => new TrueupError('sandbox', `${program} could not be run: ${error.message}`)),
      );
      child.once('exit', () => end(() => new ProgramExited(program, lastLines(logFile))));
    });
    const kill = async (): Promise<void> => {
      child.kill('SIGKILL');
      await ended;
      failures.delete(child);
    };
    running.set(child, kill);
    tellJanitor();
    return kill;
  }

  return {
    start,
    check() {
      for (const failure of failures.values()) throw failure;
    },
    async stop() {
      await Promise.all([...running.values()].map((kill) => kill()));
      await rm(dir, { recursive: true, force: true });
      janitor.stdin.end();
    },
  };
}

function lastLines(file: string): string {
  try {
    return readFileSync(file, 'utf8').trim().split('\n').slice(-3).join('\n');
  } catch {
    return 'its log is gone';
  }
}
