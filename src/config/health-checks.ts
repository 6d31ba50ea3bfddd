import * as z from 'zod/mini';
import { compileCel } from '../model/cel.js';
import { entriesOf, type JsonObject, listAt, objectAt, stringAt } from '../model/json.js';
import type { HealthCheck } from '../model/policy.js';
import { messageOf } from '../model/problem.js';
import type { Fault } from './faults.js';
import { matching, optional, required, table, text } from './fields.js';

const healthCheck = table({
  api_version: required(matching(/^([^\s/]+\/)?v\w+$/, 'such as "example.com/v1"'), 'Only its group is compared.'),
  kind: optional(text, 'Default: every kind of the group that has no check of its own.'),
  in_progress: optional(text, 'CEL over the object: true while it is progressing. Asked first.'),
  failed: optional(text, 'CEL over the object: true when it has failed. Asked second.'),
  current: required(text, 'CEL over the object: true when it is healthy.'),
});

export const healthChecks = z.array(healthCheck).check(
  z.refine((checks) => {
    const kinds = checks.map(({ api_version, kind }) => `${api_version.split('/').at(-2)} ${kind}`);
    return new Set(kinds).size === kinds.length;
  }, 'has two checks for one kind'),
);

export function resolveHealthCheck({ api_version, in_progress, ...rest }: z.output<typeof healthCheck>): HealthCheck {
  return { apiVersion: api_version, inProgress: in_progress, ...rest };
}

/** Apart from the schema, where an asynchronous check would put the apps in the order in which their checks end. */
export async function expressionFaults(raw: JsonObject): Promise<Fault[]> {
  const paths = ['apps', 'app_sets'].flatMap((section) =>
    entriesOf(objectAt(raw, section)).flatMap(([name, app]) =>
      listAt(app, 'health_checks').flatMap((_, index) =>
        ['in_progress', 'failed', 'current'].map((key) => [section, name, 'health_checks', index, key]),
      ),
    ),
  );
  const faults: Fault[] = [];
  for (const path of paths) {
    const expression = stringAt(raw, ...path);
    if (!expression) continue;
    await compileCel(expression).catch((error: unknown) =>
      faults.push({ path, message: `is not valid CEL: ${messageOf(error)}` }),
    );
  }
  return faults;
}
