import { randomUUID } from 'node:crypto';
import { readFileSync, readlinkSync } from 'node:fs';
import { hostname } from 'node:os';

/** Who holds an app's lock. It has no expiry time: nobody trusts another machine's clock. */
export interface Holder {
  id: string;
  command: string;
  host: string;
  pid: number;
  /** The boot and the pid namespace, within which a pid means one thing. */
  pids?: string;
  /** A lock that is not renewed for this long may be broken. */
  seconds: number;
  /** Makes each renewal a change. */
  beat: number;
}

export const LOCK_SECONDS = 20;

function pidSpace(): string | undefined {
  try {
    return `${readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim()} ${readlinkSync('/proc/self/ns/pid')}`;
  } catch {
    return undefined;
  }
}

export function newHolder(command: string): Holder {
  return {
    id: randomUUID(),
    command,
    host: hostname(),
    pid: process.pid,
    pids: pidSpace(),
    seconds: LOCK_SECONDS,
    beat: 0,
  };
}

export function parseHolder(text: string | undefined): Partial<Holder> {
  try {
    return JSON.parse(text ?? '{}') ?? {};
  } catch {
    return {};
  }
}

/** True only when the holder ran on this machine and its process has gone, so that there is no need to wait. */
export function isDead({ pids, pid, host }: Partial<Holder>): boolean {
  if (!pids || !pid || pids !== pidSpace() || host !== hostname()) return false;
  try {
    process.kill(pid, 0);
    return false;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ESRCH';
  }
}
