import { existsSync } from 'node:fs';
import { Command, CommanderError } from 'commander';
import type { Integration } from '../../apps/app-interface/integration.js';
import { INTEGRATIONS } from '../../apps/app-interface/integrations/index.js';
import { UsageError } from '../../model/problem.js';
import { didYouMean } from '../../model/suggest.js';
import { defineFlags, type Flags } from './flags.js';

/** What the variables of `run-integration` ask for. */
export interface Loop {
  integration: Integration;
  flags: Flags;
  once: boolean;
  sleepMs: number;
  retryMs: number;
  port?: number;
}

const DRY_RUN = new Map([
  ['--dry-run', true],
  ['--no-dry-run', false],
]);
const WEEK_SECONDS = 7 * 24 * 3600;

function refuse(message: string): never {
  throw new UsageError('usage', message);
}

/** Where qontract-reconcile's image looks, for a deployment that mounts its config there and names none. */
function upstreamConfig(env: NodeJS.ProcessEnv): string | undefined {
  const mounted = '/config/config.toml';
  return env.TRUEUP_CONFIG || existsSync('config.toml') || !existsSync(mounted) ? undefined : mounted;
}

/** Lets variables stand in for the global flags that were not typed. */
export function defaultGlobalFlags(program: Command, env: NodeJS.ProcessEnv): void {
  const defaults = {
    config: env.CONFIG || upstreamConfig(env),
    logLevel: env.LOG_LEVEL,
    dryRun: DRY_RUN.get(env.DRY_RUN ?? ''),
  };
  for (const [flag, value] of Object.entries(defaults)) {
    if (value !== undefined && value !== '' && program.getOptionValueSource(flag) !== 'cli')
      program.setOptionValue(flag, value);
  }
}

/** Words as a shell splits them, with no expansion. */
function wordsOf(line: string): string[] {
  const part = /'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)|([^\s'"\\])/gs;
  const word = new RegExp(`(?:${part.source})+`, 'gs');
  if (line.replace(word, '').trim()) refuse('INTEGRATION_EXTRA_ARGS has a quote that is never closed');
  return (line.match(word) ?? []).map((written) =>
    written.replace(
      part,
      (_, single, double, escaped, plain) => single ?? double?.replace(/\\(["\\])/g, '$1') ?? escaped ?? plain,
    ),
  );
}

function flagsIn(line: string, integration: Integration): Flags {
  const parser = new Command()
    .exitOverride()
    .helpOption(false)
    .configureOutput({ writeErr: () => {} });
  try {
    return defineFlags(parser, integration).parse(wordsOf(line), { from: 'user' }).opts<Flags>();
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    return refuse(`INTEGRATION_EXTRA_ARGS: ${error.message.replace(/^error: /, '').replace('\n', ' ')}`);
  }
}

export function readLoop(env: NodeJS.ProcessEnv): Loop {
  const number = (name: string, most: number): number | undefined => {
    const text = env[name];
    if (text && !(/^\d+$/.test(text) && Number(text) <= most))
      refuse(`${name} must be a whole number up to ${most}, not "${text}"`);
    return text ? Number(text) : undefined;
  };
  // DRY_RUN=true must not be taken for a real run.
  if (env.DRY_RUN && !DRY_RUN.has(env.DRY_RUN))
    refuse(`DRY_RUN must be --dry-run or --no-dry-run, not "${env.DRY_RUN}"`);
  const once = env.RUN_ONCE?.toLowerCase() || 'false';
  if (!['true', '1', 'false', '0'].includes(once)) refuse(`RUN_ONCE must be true or false, not "${env.RUN_ONCE}"`);
  const name = env.INTEGRATION_NAME || refuse('set INTEGRATION_NAME to one of those that "trueup integrations" lists');
  const integration =
    INTEGRATIONS.find((each) => each.name === name) ??
    refuse(
      `INTEGRATION_NAME "${name}" is no integration${didYouMean(
        name,
        INTEGRATIONS.map((each) => each.name),
      )}`,
    );
  return {
    integration,
    flags: flagsIn(env.INTEGRATION_EXTRA_ARGS ?? '', integration),
    once: once === 'true' || once === '1',
    sleepMs: (number('SLEEP_DURATION_SECS', WEEK_SECONDS) ?? 600) * 1000,
    retryMs: (number('SLEEP_ON_ERROR', WEEK_SECONDS) ?? 10) * 1000,
    port: number('PROMETHEUS_PORT', 65535),
  };
}
