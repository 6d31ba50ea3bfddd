import { homedir } from 'node:os';
import { join, posix, resolve } from 'node:path';
import * as z from 'zod/mini';
import { DURATION_HINT, durationOf } from './duration.js';

// The pieces that the schemas are built from. A message continues the key's name, and never quotes the value.

/** A TOML table with no other keys. For an unknown key, its message is the list of known ones. */
export function table<Shape extends z.core.$ZodLooseShape>(shape: Shape): z.ZodMiniObject<Shape, z.core.$strict> {
  return z.strictObject(shape, {
    error: (issue) => (issue.code === 'unrecognized_keys' ? Object.keys(shape).join(' ') : undefined),
  });
}

/** A key that must be given. The description is what an editor shows. */
export function required<T extends z.ZodMiniType>(type: T, description: string): T {
  return type.check(z.describe(description));
}

/** For a schema that nothing else shares. It is faster than a zod check, which also runs for absent keys. */
function described<T extends z.ZodMiniType>(type: T, description: string): T {
  z.globalRegistry.add(type, { description });
  return type;
}

export function optional<T extends z.ZodMiniType>(type: T, description: string): z.ZodMiniOptional<T> {
  return described(z.optional(type), description);
}

export function defaulted<T extends z.ZodMiniType>(
  type: T,
  value: z.core.util.NoUndefined<z.output<T>>,
  description: string,
): z.ZodMiniDefault<T> {
  return described(z._default(type, value), description);
}

export const text = z.string().check(z.minLength(1, 'must not be empty'));

export function matching(pattern: RegExp, expected: string): z.ZodMiniString<string> {
  return z.string().check(z.regex(pattern, `must be ${expected}`));
}

export function integer(least: number, most: number): z.ZodMiniNumberFormat {
  const message = `must be from ${least} to ${most}`;
  return z.int().check(z.gte(least, message), z.lte(most, message));
}

/** The name of an app, cluster, source or instance: safe in a label, a file name, a URL and a command line. */
export const NAME = /^[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$/;
export const NAME_HINT = 'up to 63 letters, digits, "-", "_" and ".", with a letter or digit at each end';

export const namespace = matching(
  /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/,
  'a namespace: up to 63 lower-case letters, digits and "-"',
);

export const appNamespace = matching(
  /^(?!-)([a-z0-9-]|\$\{[^{}]+\}){0,62}([a-z0-9]|\$\{[^{}]+\})$/,
  'a namespace: up to 63 lower-case letters, digits and "-"',
);

export const variables = z.record(
  matching(/^(?!cluster$)[A-Za-z_]\w*$/, 'named with letters, digits and "_", and not "cluster"'),
  z.string(),
);

export const inRepository = text.check(
  z.refine(
    (path) => !/^(\/|\.\.(\/|$))/.test(posix.normalize(path)),
    'must lie inside the repository, and be written from its root with no leading "/"',
  ),
  z.refine((path) => !path.includes('\\'), 'must be written with "/", not with backslashes'),
);

export const ref = matching(/^[^\s-]\S*$/, 'a branch, tag or commit');

export const duration = z
  .string(`must be ${DURATION_HINT}`)
  .check(z.refine((value) => durationOf(value) !== undefined, `must be ${DURATION_HINT}`));

export const cron = z
  .string()
  .check(
    z.refine(
      async (value) => (await import('node-cron')).validate(value),
      'must be a cron schedule of five or six fields, such as "*/5 * * * *"',
    ),
  );

function isTimeZone(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat('en', { timeZone }));
  } catch {
    return false;
  }
}

export const timezone = z.string().check(z.refine(isTimeZone, 'must be a time zone such as "UTC" or "Europe/Paris"'));

/** A path on disk, as written in the config file that lies in `folder`. */
export function onDisk(folder: string, path: string): string;
export function onDisk(folder: string, path: string | undefined): string | undefined;
export function onDisk(folder: string, path: string | undefined): string | undefined {
  if (path === undefined) return undefined;
  return /^~(\/|$)/.test(path) ? join(homedir(), path.slice(1)) : resolve(folder, path);
}

/** Where the config file lies, and what an app that names no source or cluster gets. */
export interface ConfigDefaults {
  folder: string;
  source: string;
  cluster: string;
}
