import { readFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { decodeText } from '../manifest/text.js';
import { messageOf, placeOf, TrueupError, UsageError } from '../model/problem.js';
import { crossCheck } from './cross-checks.js';
import { type Fault, faultsOf, keyName, wording } from './faults.js';
import { expressionFaults } from './health-checks.js';
import { configSchema, resolveSettings } from './schema.js';
import type { Settings } from './settings.js';
import { lineFinder, parseToml } from './toml.js';

const UNREADABLE: Record<string, string> = {
  ENOENT: 'there is no such config file: run "trueup init" to write one, or name another with --config',
  EISDIR: 'this is a folder, not a config file',
  EACCES: 'the config file may not be read by this user',
};

async function readConfig(file: string): Promise<string> {
  try {
    return decodeText(await readFile(file), file).replace(/\r\n?/g, '\n');
  } catch (error) {
    if (error instanceof TrueupError) throw new UsageError('bad-config', error.message, error.source);
    const cause = UNREADABLE[(error as NodeJS.ErrnoException).code ?? ''];
    throw new UsageError('no-config', cause ?? `cannot read the config file: ${messageOf(error)}`, file);
  }
}

function refusal(faults: Fault[], text: string, file: string): UsageError {
  const lineOf = lineFinder(text);
  const problems = faults
    .map(({ path, message }) => ({ source: file, line: lineOf(path), message: `${keyName(path)} ${message}` }))
    .sort((a, b) => (a.line ?? 0) - (b.line ?? 0));
  const [only, second] = problems;
  if (only && !second) return new UsageError('bad-config', only.message, placeOf(only));
  const list = problems.map((problem) => `\n  ${placeOf(problem)}: ${problem.message}`).join('');
  return new UsageError('bad-config', `the config has ${problems.length} errors:${list}`, file);
}

/** Rejects with one UsageError that lists everything wrong with the file. */
export async function loadSettings(file: string): Promise<Settings> {
  const text = await readConfig(file);
  const raw = parseToml(text, file);
  // An editor empties the file while it saves. That must not be read as a config with no apps.
  if (text.trim() === '') throw new UsageError('bad-config', 'the config file is empty', file);
  const result = await configSchema.safeParseAsync(raw, { error: wording });
  const faults = [...faultsOf(result.error?.issues ?? [], raw), ...crossCheck(raw), ...(await expressionFaults(raw))];
  if (!result.success || faults.length > 0) throw refusal(faults, text, file);
  return { file: resolve(file), ...resolveSettings(result.data, dirname(resolve(file))) };
}
