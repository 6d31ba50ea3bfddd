import { Command } from 'commander';
import { UsageError } from '../model/problem.js';
import { didYouMean } from '../model/suggest.js';
import { VERSION } from '../model/version.js';
import type { CommandEntry, CommandSpec } from './command.js';
import { addGlobalFlags } from './flags.js';
import { GROUPS } from './groups.js';

export interface Chosen {
  entry: CommandEntry;
  spec: CommandSpec;
  command: Command;
}

const ENTRIES = GROUPS.flatMap(({ commands }) => commands);

const FOOTER = `
Start with "trueup demo". "trueup help COMMAND" shows a command's flags and examples.
Exit status: 0 done, 1 something failed or would fail, 2 bad usage or config, 3 changes (with --exit-code).`;

/** Knows every command's name and summary, and has loaded none. It throws where commander would exit. */
export function createProgram(write: (text: string) => void): Command {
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
  for (const { title, commands } of GROUPS) {
    for (const { name, summary } of commands) {
      const phrase = summary.charAt(0).toLowerCase() + summary.slice(1);
      program.command(name).description(phrase).helpGroup(`${title}:`);
    }
  }
  return program;
}

/** Loads one command's file and gives it its arguments, flags and examples. Call it once for a command. */
export async function loadCommand(program: Command, name: string): Promise<Chosen> {
  const entry = ENTRIES.find((each) => each.name === name);
  const command = program.commands.find((each) => each.name() === name);
  if (!entry || !command) {
    const suggestion = didYouMean(
      name,
      ENTRIES.map((each) => each.name),
    );
    throw new UsageError('usage', `unknown command "${name}"${suggestion}`);
  }
  const { default: spec } = await entry.load();
  spec.define(command);
  command.addHelpText('after', `\nExamples:\n${spec.examples.map((line) => `  ${line}`).join('\n')}`);
  return { entry, spec, command };
}

/** The command that the arguments name, with its flags parsed. */
export async function choose(program: Command, args: string[]): Promise<Chosen> {
  let chosen: Chosen | undefined;
  program.hook('preSubcommand', async (_, command) => {
    chosen = await loadCommand(program, command.name());
  });
  await program.parseAsync(args, { from: 'user' });
  if (!chosen) throw new UsageError('usage', 'no command given');
  return chosen;
}
