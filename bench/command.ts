import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import type { Sample } from './types.js';

const TIME = '/usr/bin/time';
export const MEASURES_MEMORY = existsSync(TIME);

// GNU's reports KiB, and that of macOS bytes.
const MEMORY =
  process.platform === 'darwin'
    ? { flags: ['-l'], pattern: /(\d+) +maximum resident set size/, perMib: 2 ** 20 }
    : { flags: ['-f', '%U user %S sys peak-kib %M'], pattern: /peak-kib (\d+)\s*$/, perMib: 2 ** 10 };

const CPU = /([\d.]+) user +([\d.]+) sys/;

export interface Running {
  /** The end of what it has written to stderr. */
  said(): string;
  /** The start of it. */
  saidFirst(): string;
  interrupt(): void;
  /** As a crash would. `ended` then rejects. */
  kill(): void;
  /** Rejects unless it exits with the expected status. */
  ended: Promise<Sample>;
}

/** Starts a whole command, timed from spawn to exit. Its memory is that of its largest process. */
export function launch(command: string[], status = 0): Running {
  const [program = '', ...args] = MEASURES_MEMORY ? [TIME, ...MEMORY.flags, ...command] : command;
  const started = performance.now();
  // In a group of its own, so that a signal reaches the command behind `time`.
  const child = spawn(program, args, { detached: true, stdio: ['ignore', 'pipe', 'pipe'] });
  const tails = { stdout: '', stderr: '' };
  let head = '';
  for (const name of ['stdout', 'stderr'] as const) {
    child[name].setEncoding('utf8').on('data', (text: string) => {
      if (name === 'stderr' && head.length < 8000) head += text;
      tails[name] = (tails[name] + text).slice(-8000);
    });
  }
  const send = (signal: NodeJS.Signals): void => {
    if (child.pid && child.exitCode === null && child.signalCode === null) process.kill(-child.pid, signal);
  };
  const interrupt = (): void => send('SIGINT');
  process.on('exit', interrupt);
  const ended = new Promise<Sample>((resolve, reject) => {
    child.on('error', reject).on('close', (code) => {
      const seconds = (performance.now() - started) / 1000;
      process.off('exit', interrupt);
      const peak = MEMORY.pattern.exec(tails.stderr)?.[1];
      const used = CPU.exec(tails.stderr);
      const cpu = used ? Number(used[1]) + Number(used[2]) : undefined;
      if (code === status) resolve({ seconds, cpu, mib: peak ? Number(peak) / MEMORY.perMib : undefined });
      else reject(new Error(`${command.join(' ')} exited with ${code}:\n${tails.stdout.slice(-2000)}${tails.stderr}`));
    });
  });
  return { said: () => tails.stderr, saidFirst: () => head, interrupt, kill: () => send('SIGKILL'), ended };
}
