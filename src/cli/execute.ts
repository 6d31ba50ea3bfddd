import type { Command } from 'commander';
import type { Settings } from '../config/settings.js';
import { messageOf, TrueupError, UsageError } from '../model/problem.js';
import { safeText } from '../report/safe.js';
import { type Cli, EXIT } from './command.js';
import { reportFailure } from './failure.js';
import { readGlobalFlags, refuseEmptyValues } from './flags.js';
import { GROUPS } from './groups.js';
import { lazyLogger } from './lazy-logger.js';
import { presentOutcome, presentView } from './present.js';
import type { ChosenCommand } from './program.js';
import { createProgress } from './progress.js';
import { watchSignals } from './signals.js';
import type { Terminal } from './terminal.js';

/** Rejects on an uncaught exception, and when the event loop runs empty before the command has finished. */
function crashOrStall(): Promise<never> {
  return new Promise((_, reject) => {
    process.on('uncaughtException', reject);
    process.once('beforeExit', () => reject(new Error('the command stopped before it had finished')));
  });
}

/** Runs a command to its end, and gives the exit status. */
export async function execute(
  program: Command,
  { entry, spec, command }: ChosenCommand,
  terminal: Terminal,
): Promise<number> {
  for (const each of [program, command]) refuseEmptyValues(each);
  const { logLevel, ...flags } = readGlobalFlags(program, process.env);
  if (spec.outputs && !spec.outputs.includes(flags.output)) {
    throw new UsageError('usage', `${entry.name} has no ${flags.output} output`);
  }
  const format = { output: flags.output, colour: terminal.colour.out && flags.output === 'text' };
  const { log, flush } = lazyLogger(logLevel ?? (entry.service ? 'info' : 'warn'), terminal.err);
  const progress = createProgress(terminal, entry.service);
  const note = (text: string): void => terminal.err(`${safeText(text)}\n`);
  const print = (text: string): void => {
    progress.stop();
    terminal.out(text.endsWith('\n') ? text : `${text}\n`);
  };
  const signal = watchSignals({
    first(name) {
      if (entry.service) log.info({ signal: name }, 'stopping');
      else note('Stopping once what is in flight has finished. Press Ctrl-C again to quit at once.');
    },
    second() {
      if (entry.service) log.warn({}, 'quit with work in flight');
      else note('Quit with work in flight. A dry run shows what is left to do.');
    },
  });
  let settings: Promise<Settings> | undefined;

  const cli: Cli = {
    ...flags,
    command: entry.name,
    groups: GROUPS,
    colour: format.colour,
    log,
    signal,
    note,
    print,
    progress: progress.update,
    settings: () =>
      (settings ??= import('../config/load.js').then(({ loadSettings }) => loadSettings(flags.configFile))),
    show: (view) => print(presentView(view, format)),
    async report(outcome, { exitCode, ...options } = {}) {
      print(
        presentOutcome(outcome, format, {
          ...options,
          interrupted: signal.aborted,
        }),
      );
      if (!outcome.ok) return EXIT.failed;
      return exitCode && outcome.apps.some(({ changes }) => changes.length) ? EXIT.changes : EXIT.done;
    },
  };

  try {
    return await Promise.race([spec.run(cli, command), crashOrStall()]);
  } catch (thrown) {
    progress.stop();
    if (thrown instanceof Error && !(thrown instanceof TrueupError))
      log.debug({ stack: thrown.stack }, messageOf(thrown));
    const aborted = signal.aborted && thrown instanceof Error && thrown.name === 'AbortError';
    return reportFailure(
      aborted ? new TrueupError('interrupted', 'interrupted before it had finished') : thrown,
      flags,
      terminal,
    );
  } finally {
    progress.stop();
    await flush();
  }
}
