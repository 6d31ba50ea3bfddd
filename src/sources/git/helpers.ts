import { readdirSync, readFileSync } from 'node:fs';

/** Set to a value of its own for each git command. The ssh, HTTP and credential helpers that git starts inherit it. */
export const COMMAND_ID = 'TRUEUP_GIT_COMMAND_ID';

function unlessGone<T>(attempt: () => T): T | undefined {
  try {
    return attempt();
  } catch {
    return undefined;
  }
}

/** Ends every process of one git command. Where there is no /proc, the helpers end at their own time limits. */
export function endHelpers(commandId: string): void {
  const pids = (unlessGone(() => readdirSync('/proc')) ?? []).filter((name) => /^\d+$/.test(name));
  for (const pid of pids) {
    const environment = unlessGone(() => readFileSync(`/proc/${pid}/environ`));
    if (environment?.includes(`${COMMAND_ID}=${commandId}\0`)) unlessGone(() => process.kill(Number(pid), 'SIGTERM'));
  }
}
