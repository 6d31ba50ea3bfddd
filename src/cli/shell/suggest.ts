import type { Command, Option } from 'commander';
import { LOG_LEVELS } from '../../log/logger.js';
import { type CommandGroup, OUTPUT_FORMATS } from '../command.js';
import { createProgram, loadCommand } from '../program.js';

export interface Candidate {
  word: string;
  description?: string;
}

/** Names from the config file, which is the one typed after `--config` if there is one. */
export type Names = (kind: 'app' | 'cluster', configFile?: string) => Promise<string[]>;

interface Line {
  program: Command;
  command?: Command;
  operands: string[];
  /** The flag whose value comes next. */
  awaiting?: Option;
  configFile?: string;
}

function flagsOf({ program, command }: Line): Option[] {
  const help = program.createHelp();
  const all = [...(command ? help.visibleOptions(command) : []), ...help.visibleOptions(program)];
  return all.filter((option, index) => all.findIndex(({ long }) => long === option.long) === index);
}

async function parseWords(groups: CommandGroup[], words: string[]): Promise<Line> {
  const line: Line = { program: createProgram(groups, () => {}), operands: [] };
  for (const word of words) {
    if (line.awaiting) {
      if (line.awaiting.long === '--config') line.configFile = word;
      line.awaiting = undefined;
    } else if (word.startsWith('-')) {
      line.awaiting = flagsOf(line).find(({ long, short, required }) => required && (word === long || word === short));
    } else if (line.command) line.operands.push(word);
    else line.command = (await loadCommand(line.program, groups, word)).command;
  }
  return line;
}

async function candidatesFor(line: Line, typed: string, names: Names): Promise<Candidate[]> {
  const { program, command, operands, awaiting, configFile } = line;
  const plain = (words: readonly string[]): Candidate[] => words.map((word) => ({ word }));
  if (awaiting?.long === '--cluster') return plain(await names('cluster', configFile));
  if (awaiting?.long === '--output') return plain(OUTPUT_FORMATS);
  if (awaiting?.long === '--log-level') return plain(LOG_LEVELS);
  if (awaiting) return plain(awaiting.argChoices ?? []);
  if (typed.startsWith('-'))
    return flagsOf(line).flatMap(({ long, description }) => (long ? { word: long, description } : []));

  const last = command?.registeredArguments.at(-1);
  const argument = command?.registeredArguments[operands.length] ?? (last?.variadic ? last : undefined);
  const kind = argument?.name().toLowerCase().replace(/s$/, '');
  if (!command || kind === 'command')
    return program.commands.map((each) => ({ word: each.name(), description: each.description() }));
  if (kind !== 'app' && kind !== 'cluster') return plain(argument?.argChoices ?? []);
  return plain((await names(kind, configFile)).filter((name) => !operands.includes(name)));
}

/** What the last of the words could become. */
export async function suggest(
  groups: CommandGroup[],
  words: string[],
  shell: string,
  names: Names,
): Promise<Candidate[]> {
  // bash hands over `--flag=value` as three words, and replaces only the value. The others take it as one.
  const split = words.flatMap((word, index) => {
    if (shell === 'bash' && word === '=' && words[index - 1]?.startsWith('--'))
      return index === words.length - 1 ? [''] : [];
    return /^(--[^=]+)=(.*)$/s.exec(word)?.slice(1) ?? [word];
  });
  const typed = split.pop() ?? '';
  const prefix = /^--[^=]+=/.exec(words.at(-1) ?? '')?.[0] ?? '';
  const candidates = await candidatesFor(await parseWords(groups, split), typed, names);
  return candidates.filter(({ word }) => word.startsWith(typed)).map((each) => ({ ...each, word: prefix + each.word }));
}
