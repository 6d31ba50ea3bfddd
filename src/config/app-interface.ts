import * as z from 'zod/mini';
import { registerSecret } from '../log/secrets.js';
import type { StringMap } from '../model/resource.js';
import type { Surroundings } from './app.js';
import { optional, table, text } from './fields.js';

export interface AppInterfaceSettings {
  source: string;
  /** The secret store, by path. */
  secrets: Map<string, StringMap>;
}

export const appInterfaceSchema = table({
  source: optional(text, 'A name under [sources]. Needed when there are several.'),
});

export const secretsSchema = z.record(z.string(), z.record(z.string(), z.string()));

export function resolveAppInterface(
  appInterface: z.output<typeof appInterfaceSchema>,
  secrets: z.output<typeof secretsSchema>,
  around: Surroundings,
): AppInterfaceSettings {
  for (const entry of Object.values(secrets)) for (const value of Object.values(entry)) registerSecret(value);
  return { source: appInterface.source ?? around.source, secrets: new Map(Object.entries(secrets)) };
}
