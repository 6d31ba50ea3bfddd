import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { TrueupError } from '../model/problem.js';

export interface Supervisor {
  /** Gives the way to kill it. */
  start(program: string, args: string[]): () => Promise<void>;
  /** Throws when a program ended by itself. */
  check(): void;
  /** Kills them all and removes the folder. */
  stop(): Promise<void>;
}

// Each line that it reads lists the live programs. Its input ends when we do, even by SIGKILL.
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
  const failures = new Map<ChildProcess, string>();
  const tellJanitor = (): boolean => janitor.stdin.write(`${[...running.keys()].map(({ pid }) => pid).join(' ')}\n`);

  function start(program: string, args: string[]): () => Promise<void> {
    const logFile = join(dir, `${basename(program)}.log`);
    const log = openSync(logFile, 'w');
    // etcd takes settings from ETCD_ variables, and the API server would follow proxy variables.
    const child = spawn(program, args, { cwd: dir, env: {}, stdio: ['ignore', log, log], detached: true });
    closeSync(log);
    const ended = new Promise<void>((resolve) => {
      const end = (why: string): void => {
        running.delete(child);
        tellJanitor();
        if (!child.killed) failures.set(child, `${program} ${why}`);
        resolve();
      };
      child.once('error', (error) => end(`could not be run: ${error.message}`));
      child.once('exit', () => end(`stopped: ${child.killed ? '' : lastLines(logFile)}`));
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
      for (const failure of failures.values()) throw new TrueupError('sandbox', failure);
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
