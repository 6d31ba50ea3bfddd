/** An error or a warning, as users see it. */
export interface Problem {
  /** Stable and kebab-case, for scripts. */
  code: string;
  message: string;
  /** `file` or `file:line`. */
  source?: string;
  /** On an error of a rehearsal whose `source` did not change: the `file:line` that did, such as a patch or a value. */
  changedAt?: string;
  /**
   * On an error from listing the apps: the names of the apps that it is about. Absent when the provider cannot tell,
   * and then it may be about any app that is discovered in git.
   */
  apps?: string[];
  /** The other apps that the message names or quotes. */
  mentions?: { name: string; cluster: string }[];
}

/** A failure that we expected: shown as its message, with no stack trace. */
export class TrueupError extends Error {
  constructor(
    readonly code: string,
    message: string,
    readonly source?: string,
    readonly mentions?: Problem['mentions'],
  ) {
    super(message);
  }
}

/** Bad flags or config: exit status 2. */
export class UsageError extends TrueupError {}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function problemOf(error: unknown): Problem {
  if (!(error instanceof TrueupError)) return { code: 'internal', message: messageOf(error) };
  const { code, message, source, mentions } = error;
  return { code, message, ...(source && { source }), ...(mentions && { mentions }) };
}

export function placeOf({ source, line }: { source: string; line?: number }): string {
  return line ? `${source}:${line}` : source;
}
