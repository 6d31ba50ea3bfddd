#!/usr/bin/env node
import { type Command, CommanderError } from 'commander';
import { UsageError } from '../model/problem.js';
import { EXIT } from './command.js';
import { guessFlags } from './flags.js';
import { GROUPS } from './groups.js';
import { createProgram, parseCommandLine } from './program.js';
import { openTerminal, type Terminal } from './terminal.js';

function usageError({ code, message }: CommanderError, program: Command): UsageError {
  const name = program.commands.find((command) => command.name() === program.args[0])?.name();
  const cause =
    code === 'commander.help' ? 'no command given' : message.replace(/^error: /, '').replace('\n(Did', ' (did');
  return new UsageError('usage', `${cause.replace(/\.$/, '')}; see "trueup ${name ? `help ${name}` : '--help'}"`);
}

/** Only the chosen command is loaded. */
async function main(args: string[], terminal: Terminal): Promise<number> {
  const program = createProgram(GROUPS, terminal.out);
  try {
    const chosen = await parseCommandLine(program, GROUPS, args);
    const { execute } = await import('./execute.js');
    return await execute(program, chosen, terminal);
  } catch (error) {
    if (error instanceof CommanderError && error.exitCode === 0) return EXIT.done;
    if (!args.length) terminal.err(`${program.helpInformation()}\n`);
    const { reportFailure } = await import('./failure.js');
    return reportFailure(
      error instanceof CommanderError ? usageError(error, program) : error,
      guessFlags(program),
      terminal,
    );
  }
}

const terminal = openTerminal(process);
void main(process.argv.slice(2), terminal).then(async (status) => {
  const failure = await terminal.flush();
  if (failure) terminal.err(`error: cannot write the output: ${failure.message}\n`);
  // Idle connections and timers must not keep a finished command alive.
  process.exit(failure ? EXIT.failed : status);
});
