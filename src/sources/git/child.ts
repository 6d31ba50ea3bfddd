import type { ChildProcess } from 'node:child_process';
import { subscribe } from 'node:diagnostics_channel';
import { readdirSync, readFileSync } from 'node:fs';

// simple-git hands out a process's streams but not the process, and on its own would stop git and leave the helpers.
let newest: WeakRef<ChildProcess> | undefined;
subscribe('child_process', (message) => {
  newest = new WeakRef((message as { process: ChildProcess }).process);
});

/** The process that was just started, given its output. */
export function childWith(stdout: unknown): ChildProcess | undefined {
  const child = newest?.deref();
  return child?.stdout === stdout ? child : undefined;
}

function orNothing<T>(attempt: () => T): T | undefined {
  try {
    return attempt();
  } catch {
    return undefined;
  }
}

/** Empty where there is no /proc; there the helpers end at their own time limits. */
function descendantsOf(pid: number): number[] {
  const parents = (orNothing(() => readdirSync('/proc')) ?? [])
    .filter((name) => /^\d+$/.test(name))
    .map((name) => {
      const stat = orNothing(() => readFileSync(`/proc/${name}/stat`, 'latin1')) ?? '';
      return { pid: Number(name), parent: Number(stat.slice(stat.lastIndexOf(')')).split(' ')[2]) };
    });
  const below = (parent: number): number[] =>
    parents.filter((entry) => entry.parent === parent).flatMap((entry) => [entry.pid, ...below(entry.pid)]);
  return below(pid);
}

/** Ends git along with the ssh, HTTP and credential helpers that it started. */
export function endFamily(child: ChildProcess): void {
  if (child.pid === undefined || child.exitCode !== null || child.signalCode !== null) return;
  for (const pid of [child.pid, ...descendantsOf(child.pid)]) orNothing(() => process.kill(pid, 'SIGTERM'));
}
