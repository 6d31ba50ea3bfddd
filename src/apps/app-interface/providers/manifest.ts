import { loadManifests } from '../../../manifest/load.js';
import { PYYAML } from '../../../manifest/pyyaml.js';
import type { Rendering } from '../../../model/app.js';
import { entriesOf, objectAt } from '../../../model/json.js';
import { withValue } from '../../../model/paths.js';
import { type Problem, placeOf } from '../../../model/problem.js';

/** A provider's file must yield an object: one that was skipped would read as a removal. */
export async function manifestsIn(bytes: Uint8Array, file: string): Promise<Rendering> {
  const { resources, errors, warnings } = await loadManifests(bytes, file, undefined, PYYAML);
  const skipped = warnings.filter(({ code }) => code === 'not-a-manifest');
  errors.push(...skipped.map((problem) => ({ ...problem, message: problem.message.replace(/^skipped: /, '') })));
  if (resources.length + errors.length === 0)
    errors.push({ code: 'bad-manifest', message: 'it holds no object', source: `${file}:1` });
  return {
    resources: resources.map((desired) => ({
      ...desired,
      resource: withValue(desired.resource, ['$schema'], undefined),
    })),
    errors,
    warnings: warnings.filter((warning) => !skipped.includes(warning)),
  };
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** For `validate_json`. */
export function invalidJsonIn({ resources }: Rendering): Problem[] {
  return resources.flatMap((desired) =>
    entriesOf(objectAt(desired.resource, 'data'))
      .filter(([, value]) => !isJson(String(value)))
      .map(([key]) => ({
        code: 'bad-manifest',
        message: `data["${key}"] is not valid JSON`,
        source: placeOf(desired),
      })),
  );
}
