/** stdout and stderr, with a status line that keeps out of the way of whatever else is written. */
export interface Terminal {
  colour: { out: boolean; err: boolean };
  /** Whether a person is watching stderr. */
  interactive: boolean;
  out(text: string): void;
  err(text: string): void;
  /** Replaces the status line; an empty one removes it. */
  status(line: string): void;
  /** Whether anything went to stdout. */
  printed(): boolean;
  /** Resolves once the readers have everything, with the error that kept it from stdout, if one did. */
  flush(): Promise<Error | undefined>;
}

const ERASE_LINE = '\r\x1b[K';

function wantsColour(stream: NodeJS.WriteStream, { FORCE_COLOR, NO_COLOR, TERM }: NodeJS.ProcessEnv): boolean {
  if (NO_COLOR) return false;
  if (FORCE_COLOR) return FORCE_COLOR !== '0' && FORCE_COLOR !== 'false';
  return stream.isTTY === true && TERM !== 'dumb';
}

export function openTerminal({ stdout, stderr, env }: Pick<NodeJS.Process, 'stdout' | 'stderr' | 'env'>): Terminal {
  let printed = false;
  let statusShown = false;
  let failure: Error | undefined;
  // A reader that has seen enough, such as `head`, is no reason to abandon a sync half way.
  const remember = (error?: NodeJS.ErrnoException | null): void => {
    if (error && error.code !== 'EPIPE' && error.code !== 'ERR_STREAM_DESTROYED') failure ??= error;
  };
  stdout.on('error', remember);
  stderr.on('error', () => {});

  const status = (line: string): void => {
    const room = (stderr.columns || 80) - 1;
    if (line || statusShown) stderr.write(ERASE_LINE + [...line].slice(0, room).join(''));
    statusShown = line !== '';
  };
  const drained = (stream: NodeJS.WriteStream): Promise<unknown> => new Promise((done) => stream.write('', done));

  return {
    colour: { out: wantsColour(stdout, env), err: wantsColour(stderr, env) },
    interactive: stderr.isTTY === true && env.TERM !== 'dumb',
    status,
    printed: () => printed,
    out(text) {
      status('');
      printed = true;
      stdout.write(text, remember);
    },
    err(text) {
      status('');
      stderr.write(text);
    },
    async flush() {
      status('');
      await Promise.all([drained(stdout), drained(stderr)]);
      return failure;
    },
  };
}
