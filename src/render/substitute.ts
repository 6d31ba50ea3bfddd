import { resourcesOf } from '../manifest/load.js';
import type { Document } from '../manifest/parse.js';
import { configuresTool, isList, resemblesManifest } from '../manifest/recognize.js';
import type { Rendering } from '../model/app.js';
import { isObject, type Json, type JsonObject, type Path, stringAt, toPointer } from '../model/json.js';
import { mapText } from '../model/leaves.js';
import { messageOf, type Problem, placeOf, TrueupError } from '../model/problem.js';
import { describe, type StringMap } from '../model/resource.js';
import { merged } from './rendering.js';
import { scalarOf, wasUnquoted, withoutMarks } from './unquoted.js';
import { expand, tryExpand } from './vars.js';

const FLUX_SWITCH = 'kustomize.toolkit.fluxcd.io/substitute';

export interface Substitution {
  vars: StringMap;
  /** What was decrypted. A piece of a password may look like a variable, so no message quotes one. */
  secrets: string[];
}

interface FieldRules {
  isSecret?(path: Path): boolean;
  takesOnlyText?(path: Path): boolean;
}

/** Fills in variables after parsing, so a value cannot add structure. Each fault goes to `report`. */
export function fillIn(
  value: Json,
  { vars, secrets }: Substitution,
  report: (message: string) => void,
  { isSecret, takesOnlyText }: FieldRules = {},
): Json {
  return mapText(value, (marked, path) => {
    if (!marked.includes('${')) return marked;
    const written = withoutMarks(marked);
    try {
      const text = expand(written, vars);
      const scalar = wasUnquoted(marked) ? scalarOf(text) : text;
      return typeof scalar !== 'string' && takesOnlyText?.(path) ? text : scalar;
    } catch (error) {
      if (!(error instanceof TrueupError)) throw error;
      const isHidden =
        isSecret?.(path) ||
        secrets.some((secret) => secret.includes('${') && (written.includes(secret) || secret.includes(written)));
      const fault = isHidden ? 'a variable in a secret value is not defined' : messageOf(error);
      report(`at ${toPointer(path)}, ${fault}; write $\${ for a literal \${`);
      return written;
    }
  });
}

/** The secrets as they are before and after variables are filled in. */
export function withFilledIn(secrets: string[], vars: StringMap | undefined): string[] {
  return vars ? [...new Set(secrets.flatMap((secret) => [secret, tryExpand(secret, vars) ?? secret]))] : secrets;
}

/** Whether the object asks to be left as it is written. */
export function isExempt(object: JsonObject): boolean {
  const setting = ['annotations', 'labels'].map((field) => stringAt(object, 'metadata', field, FLUX_SWITCH));
  return setting.some((text) => text?.toLowerCase() === 'disabled');
}

function inObject(object: JsonObject, substitution: Substitution, report: (message: string) => void): Json {
  if (isList(object) && Array.isArray(object.items)) {
    const items = object.items.map((item) => (isObject(item) ? inObject(item, substitution, report) : item));
    return { ...object, items };
  }
  if (isExempt(object)) return mapText(object, withoutMarks);
  const kind = stringAt(object, 'kind') ?? '';
  const [name = '', namespace] = ['name', 'namespace'].map((key) => stringAt(object, 'metadata', key));
  const holdsText = object.apiVersion === 'v1' && ['ConfigMap', 'Secret'].includes(kind);
  return fillIn(
    object,
    substitution,
    (fault) => report(withoutMarks(`${describe({ kind, name, namespace })}: ${fault}`)),
    {
      isSecret: (path) => kind === 'Secret' && path[0] !== 'metadata',
      takesOnlyText: (path) =>
        path[0] === 'metadata' ||
        ['labels', 'annotations', 'matchLabels'].includes(String(path.at(-2))) ||
        (holdsText && path.length > 1),
    },
  );
}

/** The objects in documents that `markUnquoted` went through. They are checked only once they are filled in. */
export function substitutedResources(documents: Document[], file: string, substitution: Substitution): Rendering {
  const errors: Problem[] = [];
  const filled = documents.flatMap(({ value, line }) => {
    if (!resemblesManifest(value) || configuresTool(value)) return [{ value, line }];
    const before = errors.length;
    const source = placeOf({ source: file, line });
    const result = inObject(value, substitution, (message) =>
      errors.push({ code: 'undefined-variable', message, source }),
    );
    // Left out, so that `on_error = "continue"` cannot apply it half filled in.
    return errors.length > before ? [] : [{ value: result, line }];
  });
  return merged([{ errors }, resourcesOf(filled, file)]);
}
