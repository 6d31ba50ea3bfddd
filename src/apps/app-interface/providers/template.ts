import { registerAppSecret } from '../../../log/secrets.js';
import type { Desired, Rendering } from '../../../model/app.js';
import { at, equal, type Json, type Path, toPointer } from '../../../model/json.js';
import { changedPaths, childrenOf } from '../../../model/paths.js';
import { type Problem, TrueupError } from '../../../model/problem.js';
import { identityOf, keyOf } from '../../../model/resource.js';
import { shifted } from '../../../secrets/sops/derived.js';
import { renderTemplate, type TemplateRequest } from '../jinja/index.js';
import { manifestsIn } from './manifest.js';

const BLANK = 'trueupsecret';

function pathsHolding(value: Json, path: Path = []): Path[] {
  if (typeof value === 'string') return value.includes(BLANK) ? [path] : [];
  return childrenOf(value).flatMap(([step, child]) => pathsHolding(child, [...path, step]));
}

/** Where secrets went: wherever the object differs from the one rendered with a blank for each of them. */
function secretPointers({ resource }: Desired, blanked: Desired | undefined): string[] {
  if (!blanked) return [''];
  // Pointers are stored in plain text, so one ends before a key that a secret has made.
  const inBoth = (path: Path): Path =>
    [resource, blanked.resource].every((each) => at(each, ...path) !== undefined) ? path : inBoth(path.slice(0, -1));
  const paths = [...pathsHolding(blanked.resource), ...changedPaths(resource, blanked.resource)];
  return [...new Set(paths.map(inBoth).map(toPointer))];
}

/** A line number in what was rendered is not one in the template. */
function inRendered(problem: Problem, file: string): Problem {
  const line = /:(\d+)$/.exec(problem.source ?? '')?.[1];
  return {
    ...problem,
    message: `${line ? `line ${line} of ` : ''}the rendered text: ${problem.message}`,
    source: file,
  };
}

async function objectsIn(parts: string[], file: string): Promise<Rendering> {
  const { resources, errors, warnings } = await manifestsIn(Buffer.from(parts.join('')), file);
  return {
    resources: resources.map(({ resource, source }) => ({ resource, source })),
    errors: errors.map((problem) => inRendered(problem, file)),
    warnings: warnings.map((problem) => inRendered(problem, file)),
  };
}

function namesOf({ resources }: Rendering): string[] {
  return resources.map(({ resource }) => keyOf(identityOf(resource)));
}

/**
 * Once a secret has steered a template, blanks no longer show where it went. So it is rendered again with other
 * secrets, and a name that changes is made from one.
 */
async function namesFollowSecrets(real: Rendering, altered: TemplateRequest): Promise<boolean> {
  try {
    const { pieces } = await renderTemplate(altered);
    const names = namesOf(
      await objectsIn(
        pieces.map(({ value }) => value),
        altered.file,
      ),
    );
    return names.length === real.resources.length && !equal(names, namesOf(real));
  } catch (error) {
    // The template parses or checks its secrets.
    if (error instanceof TrueupError) return false;
    throw error;
  }
}

/** `newRequest` is called for each rendering, since a template can change its variables. */
export async function templated(app: string, newRequest: () => TemplateRequest): Promise<Rendering> {
  const request = newRequest();
  const { file } = request;
  const altered = new Map<string, string | undefined>();
  const { pieces, secretAffectsAll } = await renderTemplate({
    ...request,
    secret(...address) {
      const value = request.secret(...address);
      altered.set(JSON.stringify(address), value && shifted(value));
      return value;
    },
  });
  const real = await objectsIn(
    pieces.map(({ value }) => value),
    file,
  );
  const hidden = pieces.filter(({ secret }) => secret);
  if (!secretAffectsAll && hidden.length === 0) return real;

  for (const { value } of hidden) registerAppSecret(app, value.trim());
  const blanked = secretAffectsAll
    ? undefined
    : await objectsIn(
        pieces.map(({ value, secret }) => (secret ? BLANK : value)),
        file,
      );
  // Messages about the real text could quote a secret.
  if (real.errors.length > 0) {
    if (blanked?.errors.length) return { ...blanked, resources: [] };
    throw new TrueupError(
      'template',
      'with its secrets filled in it is not a valid manifest: quote them with "| tojson"',
      file,
    );
  }
  const isInName = blanked
    ? namesOf(blanked).some((name) => name.includes(BLANK))
    : await namesFollowSecrets(real, { ...newRequest(), secret: (...address) => altered.get(JSON.stringify(address)) });
  if (isInName) {
    throw new TrueupError('secret-refused', "a secret cannot be part of an object's name, which is always shown", file);
  }
  const withBlanks = blanked?.resources.length === real.resources.length ? blanked.resources : [];
  return {
    resources: real.resources.map((desired, i) => ({ ...desired, secretAt: secretPointers(desired, withBlanks[i]) })),
    errors: [],
    warnings: blanked?.warnings ?? [],
  };
}
