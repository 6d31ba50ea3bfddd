import type { Desired, Rendering } from '../../model/app.js';
import { toPointer } from '../../model/json.js';
import { changedPaths } from '../../model/paths.js';
import { type Problem, TrueupError } from '../../model/problem.js';
import { isSecret } from '../../model/resource.js';

function randomName({ resource, source }: Desired): Problem {
  const message = `this ${resource.kind} has a random name, so each rendering makes a new one in its place`;
  return { code: 'random-name', message, source };
}

/** The first of two renderings of one input, with what differs marked. Helm's order does not depend on values. */
export function withVolatile(first: Rendering, second: Rendering, chart: string): Rendering {
  const outline = ({ resources }: Rendering): string =>
    resources.map(({ resource, source }) => `${resource.kind} ${source}`).join();
  if (outline(first) !== outline(second)) {
    throw new TrueupError(
      'random-objects',
      'the chart renders other objects each time, so it can never be in sync',
      chart,
    );
  }
  const warnings = [...first.warnings];
  const resources = first.resources.map((desired, i): Desired => {
    const volatileAt = changedPaths(desired.resource, second.resources[i]?.resource).map(toPointer);
    if (volatileAt.length === 0) return desired;
    if (volatileAt.includes('/metadata/name')) warnings.push(randomName(desired));
    // A generated value is as likely to be a password as anything that was decrypted.
    const inData = (pointer: string): boolean => isSecret(desired.resource) && /^\/(data|stringData)\//.test(pointer);
    const secretAt = volatileAt.filter((pointer) => !inData(pointer) && pointer !== '/metadata/name');
    return { ...desired, volatileAt, ...(secretAt.length > 0 && { secretAt }) };
  });
  return { ...first, resources, warnings };
}
