import type * as z from 'zod/mini';
import { at, type JsonObject, type Path } from '../model/json.js';
import { didYouMean } from '../model/suggest.js';

/** One thing wrong with a config. The message continues the name of the key at `path`. */
export interface Fault {
  path: Path;
  message: string;
}

const TYPES: Record<string, string> = {
  string: 'a string in quotes',
  boolean: 'true or false, without quotes',
  number: 'a number, without quotes',
  int: 'a whole number',
  array: 'a list in [brackets]',
  object: 'a table',
  record: 'a table',
};

/** The wording of an issue whose schema gave none. */
export function wording(issue: z.core.$ZodRawIssue): string {
  if (issue.code === 'invalid_type') return `must be ${TYPES[issue.expected] ?? issue.expected}`;
  if (issue.code === 'invalid_value')
    return `must be ${issue.values.map((value) => `"${String(value)}"`).join(' or ')}`;
  return 'is not valid';
}

// TOML puts a key under the last header above it, which is easy to miss.
const TOP_LEVEL = ['instance', 'cache_dir'];

function unknownKey(path: Path, key: string, known: string[]): Fault {
  const hint = TOP_LEVEL.includes(key) ? ' (it belongs above the first [table])' : didYouMean(key, known);
  return { path: [...path, key], message: `is not a known key${hint}` };
}

export function faultsOf(issues: readonly z.core.$ZodIssue[], raw: JsonObject): Fault[] {
  const faults = issues.flatMap((issue): Fault[] => {
    const path = issue.path.map((step) => (typeof step === 'number' ? step : String(step)));
    if (issue.code === 'unrecognized_keys') {
      return issue.keys.map((key) => unknownKey(path, key, issue.message.split(' ')));
    }
    if (issue.code === 'invalid_key') return issue.issues.map(({ message }) => ({ path, message }));
    return [{ path, message: at(raw, ...path) === undefined ? 'is missing' : issue.message }];
  });
  // A value that fails one check tends to fail the next for the same reason.
  return [...new Map(faults.toReversed().map((fault) => [keyName(fault.path), fault])).values()].reverse();
}

/** `apps.shop.ignore[0].kind` */
export function keyName(path: Path): string {
  return path
    .map((step) => (typeof step === 'number' ? `[${step}]` : `.${/^[\w-]+$/.test(step) ? step : JSON.stringify(step)}`))
    .join('')
    .slice(1);
}
