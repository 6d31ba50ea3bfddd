import { Command } from 'commander';
import { UsageError } from '../model/problem.js';
import { didYouMean } from '../model/suggest.js';
import { VERSION } from '../model/version.js';
import type { CommandEntry, CommandGroup, CommandSpec } from './command.js';
import { addGlobalFlags } from './flags.js';

export interface ChosenCommand {
  entry: CommandEntry;
  spec: CommandSpec;
  command: Command;
}

const FOOTER = `
Start with "trueup demo". "trueup help COMMAND" shows a command's flags and examples.
Exit status: 0 done, 1 something failed or would fail, 2 bad usage or config, 3 changes (with --exit-code).`;

/** Knows every command's name and summary, and has loaded none. It throws where commander would exit. */
export function createProgram(groups: CommandGroup[], write: (text: string) => void): Command {
  const program = new Command('trueup')
    .description('Keeps Kubernetes clusters equal to a git repository.')
    .exitOverride()
    .configureOutput({ writeOut: write, writeErr: () => {} })
    .configureHelp({ showGlobalOptions: true, subcommandTerm: (command) => command.name() })
    .helpOption('-h, --help', 'show this help')
    .helpCommand(false)
    .addHelpText('after', FOOTER);
  addGlobalFlags(program);
  program.version(VERSION, '-V, --version', 'print the version');
  for (const { title, commands } of groups) {
    for (const { name, summary } of commands) {
      const phrase = summary.charAt(0).toLowerCase() + summary.slice(1);
      program.command(name).description(phrase).helpGroup(`${title}:`);
    }
  }
  return program;
}

/** Loads one command's file and gives it its arguments, flags and examples. Call it once for a command. */
export async function loadCommand(program: Command, groups: CommandGroup[], name: string): Promise<ChosenCommand> {
  const entries = groups.flatMap(({ commands }) => commands);
  const entry = entries.find((each) => each.name === name);
  const command = program.commands.find((each) => each.name() === name);
  if (!entry || !command) {
    const suggestion = didYouMean(
      name,
      entries.map((each) => each.name),
    );
    throw new UsageError('usage', `unknown command "${name}"${suggestion}`);
  }
  const { default: spec } = await entry.load();
  spec.define(command);
  command.addHelpText('after', `\nExamples:\n${spec.examples.map((line) => `  ${line}`).join('\n')}`);
  return { entry, spec, command };
}

/** The command that the arguments name, with its flags parsed. */
export async function parseCommandLine(
  program: Command,
  groups: CommandGroup[],
  args: string[],
): Promise<ChosenCommand> {
  let chosen: ChosenCommand | undefined;
  program.hook('preSubcommand', async (_, command) => {
    chosen = await loadCommand(program, groups, command.name());
  });
  await program.parseAsync(args, { from: 'user' });
  if (!chosen) throw new UsageError('usage', 'no command given');
  return chosen;
}
