import type { YamlDialect } from '../../manifest/dialect.js';
import type { Desired, Rendering } from '../../model/app.js';
import { type Json, stringAt } from '../../model/json.js';
import { eachLeaf } from '../../model/leaves.js';
import type { Problem } from '../../model/problem.js';
import { isSecret } from '../../model/resource.js';
import { CIPHERTEXT } from '../../secrets/sops/marker.js';
import { readOutput } from '../output.js';

function isTest(value: Json): boolean {
  const events = stringAt(value, 'metadata', 'annotations', 'helm.sh/hook')?.split(',');
  return events?.every((event) => /^test(-success|-failure)?$/i.test(event.trim())) ?? false;
}

/** A template can wrap ciphertext in other text or in base64, where the loader does not look. */
function withoutCiphertext(rendering: Rendering): Rendering {
  const errors = [...rendering.errors];
  const resources = rendering.resources.filter(({ resource, source }) => {
    let found = false;
    eachLeaf(resource, (value, path) => {
      const isEncoded = isSecret(resource) && path[0] === 'data';
      found ||= (isEncoded ? Buffer.from(String(value), 'base64') : String(value)).includes(`${CIPHERTEXT}data:`);
    });
    const message = `${resource.kind} ${resource.metadata.name} holds text that is still encrypted: in a chart, only values.yaml and the files in helm.values are decrypted`;
    if (found) errors.push({ code: 'encrypted', message, source });
    return !found;
  });
  return { ...rendering, resources, errors };
}

/** Helm drops an object whose hook it does not know, a misspelt one too, and says so only in its log. */
export function skippedHooks(stderr: string, source: string): Problem[] {
  return [...stderr.matchAll(/skipping unknown hooks?\W+(?:hookTypes=)?"?([^"\n]+)/g)].map(([, hook]) => ({
    code: 'unknown-hook',
    message: `helm left out an object because it does not know its hook "${hook}"`,
    source,
  }));
}

/** `sourceOf` turns a name in the chart, such as `templates/web.yaml`, into a path in the repository. */
export async function readTemplated(
  output: Buffer,
  sourceOf: (name: string) => string,
  dialect?: YamlDialect,
): Promise<Rendering> {
  let source = sourceOf('Chart.yaml');
  const crdFiles = new Set<string>();
  const sources = output
    .toString()
    .split('\n')
    .map((line) => {
      const name = /^# Source: [^/]+\/(.*)/.exec(line)?.[1];
      if (name) source = sourceOf(name);
      if (name && /^(charts\/[^/]+\/)*crds\//.test(name)) crdFiles.add(source);
      return source;
    });
  const sourceAt = (line: number): string => sources[line - 1] ?? sourceOf('Chart.yaml');
  const rendering = await readOutput(output, {
    sourceAt,
    dialect,
    adapt: (value) => (isTest(value) ? undefined : { value }),
  });
  const resources = rendering.resources.map(
    (desired): Desired => (crdFiles.has(desired.source) ? { ...desired, chartCrd: true } : desired),
  );
  return withoutCiphertext({ ...rendering, resources });
}
