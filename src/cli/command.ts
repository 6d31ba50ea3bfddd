import type { Command } from 'commander';
import type { Settings } from '../config/settings.js';
import type { Logger } from '../log/logger.js';
import type { Outcome, Progress } from '../model/outcome.js';

export const EXIT = { done: 0, failed: 1, usage: 2, changes: 3 } as const;

export const OUTPUT_FORMATS = ['text', 'json', 'markdown'] as const;
export type OutputFormat = (typeof OUTPUT_FORMATS)[number];

/** A result that is not an Outcome, in each format. */
export interface View {
  /** Gets `version: 1`, and `ok: true` and `errors: []` unless it has its own. Redacted, but for identity fields. */
  json: object;
  /** Printed as it is: build it with report/safe.ts and report/table.ts. */
  text(colour: boolean): string;
  /** Default: the text in a fence. */
  markdown?(): string;
}

interface ReportRequest {
  /** Give status 3 when there are changes. */
  exitCode?: boolean;
  /** The changes are between two commits, and no cluster was asked. */
  offline?: boolean;
  /** Say "annotate" for an adoption. */
  annotating?: boolean;
  /** What the command has to say before the plan. Its JSON fields join the Outcome's. */
  preface?: View;
}

/** What every command gets: the global flags, and its means of printing. */
export interface Cli {
  /** The command's name. */
  command: string;
  /** Every command, for help and completion. */
  groups: CommandGroup[];
  dryRun: boolean;
  output: OutputFormat;
  /** Empty: all. */
  clusters: string[];
  colour: boolean;
  log: Logger;
  /** Aborted by the first SIGINT or SIGTERM. */
  signal: AbortSignal;
  /** The path of config.toml, from the flag, the environment or the default. */
  configFile: string;
  settings(): Promise<Settings>;
  /** To stdout, as it is, with a final newline. */
  print(text: string): void;
  /** A line for people on stderr; redacted and made printable. */
  note(text: string): void;
  /** Shown only on a terminal. */
  progress(progress: Progress): void;
  /** Prints in the chosen format. */
  show(view: View): void;
  /** Prints in the chosen format, and gives the exit status. */
  report(outcome: Outcome, options?: ReportRequest): Promise<number>;
}

/** A command's file default-exports one of these. */
export interface CommandSpec {
  /** Adds arguments and flags. */
  define(command: Command): void;
  /** Whole command lines, for `--help`. */
  examples: string[];
  /** The formats that it can print; any other is a usage error. Default: all. */
  outputs?: OutputFormat[];
  /** Gives the exit status. A thrown TrueupError is printed in the chosen format. */
  run(cli: Cli, command: Command): Promise<number>;
}

/** What `trueup --help` knows without loading the command. */
export interface CommandEntry {
  name: string;
  summary: string;
  /** It runs until stopped, so it logs at info by default. */
  service?: boolean;
  load(): Promise<{ default: CommandSpec }>;
}

/** The commands under one heading of the help. */
export interface CommandGroup {
  title: string;
  commands: CommandEntry[];
}
