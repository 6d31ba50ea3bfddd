import { canonical } from '../../../manifest/json.js';
import { overLimit } from '../../../manifest/limits.js';
import { parseDocuments } from '../../../manifest/parse.js';
import { entriesOf, isObject, type Json, type JsonObject, own, type Path } from '../../../model/json.js';
import { mergeDeep, withValue } from '../../../model/paths.js';
import { messageOf } from '../../../model/problem.js';
import type { StringMap } from '../../../model/resource.js';
import { fieldError } from '../../units/fields.js';
import { MAX_UNITS } from '../../units/graph.js';
import { selects } from '../selector.js';
import { clusterParameters } from './clusters.js';
import type { SetContext } from './context.js';
import { gitParameters } from './git.js';
import { flattened, type Parameters } from './parameters.js';
import type { Generator } from './schema.js';

export const KINDS = ['list', 'clusters', 'git', 'matrix', 'merge'] as const;

type Spec<Kind extends keyof Generator> = NonNullable<Generator[Kind]>;

async function list(
  { definition, isGo }: SetContext,
  { elements = [], elementsYaml = '' }: Spec<'list'>,
  field: Path,
): Promise<Parameters[]> {
  for (const [i, element] of isGo ? [] : elements.entries()) {
    const isFlat = ([key, value]: [string, Json]): boolean =>
      key === 'values'
        ? isObject(value) && Object.values(value).every((each) => typeof each === 'string')
        : typeof value === 'string';
    const [key] = entriesOf(element).find((entry) => !isFlat(entry)) ?? [];
    if (key)
      throw await fieldError(definition, [...field, 'elements', i, key], 'must be a string, unless goTemplate is true');
  }
  const invalid = (why: string): Promise<Error> => fieldError(definition, [...field, 'elementsYaml'], why);
  const { documents } = await parseDocuments(elementsYaml, definition.source).catch(async (error: unknown) => {
    throw await invalid(`is not valid YAML: ${messageOf(error)}`);
  });
  const more = documents[0]?.value ?? [];
  if (!Array.isArray(more) || !more.every(isObject)) throw await invalid('must be a list of mappings');
  return [...(isGo ? elements : elements.map(flattened)), ...more];
}

/** A generator's `values` may use its own parameters, and in a matrix those of the generator before it. */
async function withValues(
  { fill, isGo }: SetContext,
  sets: Parameters[],
  values: StringMap | undefined,
  field: Path,
  outer: Parameters,
): Promise<Parameters[]> {
  if (Object.keys(values ?? {}).length === 0) return sets;
  const filled = await fill(
    values ?? {},
    sets.map((set) => mergeDeep(set, outer)),
    [...field, 'values'],
  );
  return sets.map((set, i) => ({ ...set, ...(isGo ? { values: filled[i] } : flattened({ values: filled[i] })) }));
}

async function matrix(
  context: SetContext,
  { generators = [] }: Spec<'matrix'>,
  field: Path,
  outer: Parameters,
): Promise<Parameters[]> {
  const { definition, fill, isGo } = context;
  const [first, second, third] = generators as Generator[];
  if (!first || !second || third) throw await fieldError(definition, [...field, 'generators'], 'must be exactly two');
  const lefts = await generate(context, first, [...field, 'generators', 0], outer);
  const inner = [...field, 'generators', 1];
  const holder = second.git ? 'git' : 'clusters';
  const values = second[holder]?.values;
  const seconds = await fill(
    values ? withValue(second as JsonObject, [holder, 'values'], undefined) : (second as JsonObject),
    lefts,
    inner,
  );
  const product: Parameters[] = [];
  for (const [i, left] of lefts.entries()) {
    const filled = (values ? withValue(seconds[i] ?? {}, [holder, 'values'], values) : seconds[i]) as Generator;
    for (const right of await generate(
      context,
      { ...filled, selector: second.selector },
      inner,
      mergeDeep(left, outer),
    )) {
      const [clash] =
        (!isGo && entriesOf(left).find(([key, value]) => String(own(right, key) ?? value) !== String(value))) || [];
      if (clash)
        throw await fieldError(definition, [...field, 'generators'], `both give "${clash}", with different values`);
      product.push(isGo ? mergeDeep(right, left) : flattened({ ...right, ...left }));
    }
    if (product.length > MAX_UNITS) throw overLimit(`the matrix has over ${MAX_UNITS} combinations`, definition.source);
  }
  return product;
}

async function merge(
  context: SetContext,
  { generators = [], mergeKeys = [] }: Spec<'merge'>,
  field: Path,
  outer: Parameters,
): Promise<Parameters[]> {
  const { definition } = context;
  if (generators.length < 2) throw await fieldError(definition, [...field, 'generators'], 'must be two or more');
  if (mergeKeys.length === 0) throw await fieldError(definition, [...field, 'mergeKeys'], 'must name a parameter');
  const merged = new Map<string, Parameters>();
  for (const [i, generator] of generators.entries()) {
    const place = [...field, 'generators', i];
    const seen = new Set<string>();
    for (const set of await generate(context, generator as Generator, place, outer)) {
      const key = canonical(mergeKeys.map((name) => own(set, name) ?? null));
      if (seen.has(key)) throw await fieldError(definition, place, `gives ${key} twice for the mergeKeys`);
      seen.add(key);
      if (i === 0 || merged.has(key)) merged.set(key, mergeDeep(merged.get(key) ?? {}, set));
    }
  }
  return [...merged.values()];
}

async function unselected(
  context: SetContext,
  generator: Generator,
  field: Path,
  outer: Parameters,
): Promise<Parameters[]> {
  const { clusters, git } = generator;
  if (generator.list) return list(context, generator.list, field);
  if (generator.matrix) return matrix(context, generator.matrix, field, outer);
  if (generator.merge) return merge(context, generator.merge, field, outer);
  if (git) return withValues(context, await gitParameters(context, git, field), git.values, field, outer);
  const sets = await withValues(
    context,
    await clusterParameters(context, clusters ?? {}, field),
    clusters?.values,
    field,
    outer,
  );
  return clusters?.flatList ? [{ clusters: sets }] : sets;
}

/** `outer` has the parameters of the matrix that it is the second generator of. */
export async function generate(
  context: SetContext,
  generator: Generator,
  field: Path,
  outer: Parameters = {},
): Promise<Parameters[]> {
  const [kind, second] = KINDS.filter((key) => generator[key]);
  if (!kind || second)
    throw await fieldError(context.definition, field, `must have exactly one of ${KINDS.join(', ')}`);
  const sets = await unselected(context, generator, [...field, kind], outer);
  return sets.filter((set) => selects(generator.selector ?? {}, flattened(set)));
}
