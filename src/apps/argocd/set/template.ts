// Fills a set's parameters into each string and each key of a value, one by one.
import { entriesOf, isObject, type Json, own, type Path } from '../../../model/json.js';
import { mapText } from '../../../model/leaves.js';
import { GoTemplateError, runGoTemplates } from '../../../render/helm/go-templates.js';
import type { RenderServices } from '../../../render/types.js';
import { fieldError } from '../../units/fields.js';
import { secretValuesIn } from '../../units/scope.js';
import type { Definition } from '../../units/types.js';
import { forHelm, HELPERS, inUsersTerms } from './go-dialect.js';
import type { Parameters } from './parameters.js';
import type { SetSpec } from './schema.js';

/** The value once for each set of parameters. `field` is its place in the ApplicationSet. */
export type Fill = <T extends Json>(value: T, sets: Parameters[], field: Path) => Promise<T[]>;

/** A name that is no parameter stays as text. */
function plain(text: string, parameters: Parameters): string {
  return text.replace(/\{\{(.*?)\}\}/gs, (whole, name: string) => {
    const value = own(parameters, name.trim());
    return typeof value === 'string' ? value : whole;
  });
}

/** Argo CD's copy leaves out a null in a mapping. So a template's `valuesObject` cannot unset a value of the chart. */
function withoutNulls(value: Json): Json {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (!isObject(value)) return value;
  const present = entriesOf(value).filter(([, member]) => member !== null);
  return Object.fromEntries(present.map(([key, member]) => [key, withoutNulls(member)]));
}

export function fillerFor(definition: Definition, spec: SetSpec, services: RenderServices): Fill {
  const fill = textFillerFor(definition, spec, services);
  return (value, sets, field) => fill(withoutNulls(value) as typeof value, sets, field);
}

function textFillerFor(definition: Definition, spec: SetSpec, services: RenderServices): Fill {
  if (!spec.goTemplate)
    return async (value, sets) => sets.map((set) => mapText(value, (text) => plain(text, set)) as typeof value);
  const isStrict = spec.goTemplateOptions?.at(-1) === 'missingkey=error';
  return async (value, sets, field) => {
    const places = new Map<string, Path>();
    mapText(value, (text, path) => {
      if (text.includes('{{') && !places.has(text)) places.set(text, [...field, ...path]);
      return text;
    });
    if (places.size === 0 || sets.length === 0) return sets.map(() => value);
    const texts = [...places.keys()];
    const failure = (index: number | undefined, why: string): Promise<Error> =>
      fieldError(
        definition,
        places.get(texts[index ?? -1] ?? '') ?? field,
        `cannot be filled in: ${why}`,
        'bad-template',
      );
    const rewritten = texts.map((text) => forHelm(text, isStrict));
    const foreign = rewritten.findIndex(({ unknown }) => unknown);
    if (foreign >= 0) throw await failure(foreign, `function "${rewritten[foreign]?.unknown}" not defined`);
    const results = await runGoTemplates(services, {
      texts: rewritten.map(({ text }) => text),
      helpers: [HELPERS, ...new Set(rewritten.flatMap(({ helpers }) => helpers))].join('\n'),
      data: sets,
      secrets: secretValuesIn(definition),
      source: definition.source,
    }).catch(async (error: unknown) => {
      throw error instanceof GoTemplateError ? await failure(error.index, inUsersTerms(error.message)) : error;
    });
    return results.map((filled) => {
      const byText = new Map(texts.map((text, i) => [text, filled[i]]));
      return mapText(value, (text) => byText.get(text) ?? text) as typeof value;
    });
  };
}
