import { type Command, Option } from 'commander';
import { LOG_LEVELS, type LogLevel } from '../log/logger.js';
import { UsageError } from '../model/problem.js';
import { didYouMean } from '../model/suggest.js';
import { OUTPUT_FORMATS, type OutputFormat } from './command.js';

export interface GlobalFlags {
  configFile: string;
  dryRun: boolean;
  logLevel?: LogLevel;
  output: OutputFormat;
  clusters: string[];
}

interface RawFlags {
  config?: string;
  dryRun?: boolean;
  logLevel?: string;
  output?: string;
  cluster?: string[];
}

// Python's names, which scripts written for qontract-reconcile pass.
const LEVEL_ALIASES = new Map([
  ['warning', 'warn'],
  ['critical', 'error'],
]);

/** Makes a flag repeatable. */
export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

/**
 * Global flags are picked out of the whole line before a command parses it. So a command's flag that lost its
 * value, as in `--reason $EMPTY --dry-run`, is an error and cannot swallow `--dry-run`.
 * Values are checked later, so that `--output json` is known whatever else is wrong.
 */
export function addGlobalFlags(program: Command): void {
  program
    .option('--config <file>', 'the config file (default: $TRUEUP_CONFIG, else ./config.toml)')
    .option('--dry-run', 'show what would change, and change nothing')
    .option('--no-dry-run', 'make the changes (the default)')
    .addOption(new Option('--cluster <name>', 'only this cluster; repeat it for several').argParser(collect))
    .option('-o, --output <format>', `${OUTPUT_FORMATS.join(', ')} (default: text)`)
    .option('--log-level <level>', `${LOG_LEVELS.join(', ')} (default: warn; info for the daemon)`);
}

function choose<T extends string>(flag: string, typed: string, known: readonly T[]): T {
  const choice = known.find((each) => each === typed);
  if (choice) return choice;
  throw new UsageError('usage', `${flag} takes ${known.join(', ')}, not "${typed}"${didYouMean(typed, known)}`);
}

/** An unset shell variable must not pass for a flag left out: `--plan "$PLAN"` would apply what nobody reviewed. */
export function refuseEmptyValues(command: Command): void {
  for (const option of command.options) {
    const isFreeText = option.flags.endsWith('<text>');
    if (!isFreeText && [command.getOptionValue(option.attributeName())].flat().includes('')) {
      throw new UsageError('usage', `${option.long} is empty`);
    }
  }
}

export function readGlobalFlags(program: Command, env: NodeJS.ProcessEnv): GlobalFlags {
  const { config, dryRun = false, logLevel, output = 'text', cluster = [] } = program.opts<RawFlags>();
  const level = logLevel?.toLowerCase();
  return {
    configFile: config ?? (env.TRUEUP_CONFIG || 'config.toml'),
    dryRun,
    logLevel: level === undefined ? undefined : choose('--log-level', LEVEL_ALIASES.get(level) ?? level, LOG_LEVELS),
    output: choose('--output', output, OUTPUT_FORMATS),
    clusters: [...new Set(cluster)],
  };
}

/** The flags that say how to report a failure, read from a command line that may be invalid. */
export function guessFlags(program: Command): Pick<GlobalFlags, 'dryRun' | 'output'> {
  const { dryRun = false, output } = program.opts<RawFlags>();
  return { dryRun, output: OUTPUT_FORMATS.find((format) => format === output) ?? 'text' };
}
