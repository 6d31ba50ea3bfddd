// An ApplicationSet is a unit with no objects: it renders to Applications.
import { digest } from '../../../manifest/json.js';
import { parseDocuments } from '../../../manifest/parse.js';
import { asResource, flawsOf } from '../../../manifest/shape.js';
import {
  entriesOf,
  isObject,
  type Json,
  type JsonObject,
  listAt,
  objectAt,
  type Path,
  stringAt,
} from '../../../model/json.js';
import { applyMergePatch, mergeDeep, withValue } from '../../../model/paths.js';
import { messageOf, placeOf } from '../../../model/problem.js';
import { fieldError, readFields } from '../../units/fields.js';
import type { Definition, ResolvedUnit, UnitObject, UnitScope } from '../../units/types.js';
import { outerSchema } from '../schema.js';
import { isKept } from '../sync-policy.js';
import { type ArgoUnit, argoNamespacesFor, parentOf } from '../unit.js';
import type { SetContext } from './context.js';
import { generate, KINDS } from './generators.js';
import type { Parameters } from './parameters.js';
import { rolloutOf } from './rollout.js';
import { type Generator, type SetSpec, setSchema } from './schema.js';
import { fillerFor } from './template.js';

const FINALIZER = 'resources-finalizer.argocd.argoproj.io';
const TEMPLATE = ['spec', 'template'];

/** In a generator's own template, an empty field leaves the set's as it is. */
function withoutBlanks(value: JsonObject): JsonObject {
  const isSet = (member: Json): boolean => (Array.isArray(member) ? member.length > 0 : !!member);
  const entries = entriesOf(value).filter(([, member]) => isSet(member));
  return Object.fromEntries(entries.map(([key, member]) => [key, isObject(member) ? withoutBlanks(member) : member]));
}

async function patched({ definition }: SetContext, application: JsonObject, text: string): Promise<JsonObject> {
  const invalid = (why: string): Promise<Error> => fieldError(definition, ['spec', 'templatePatch'], why);
  const { documents } = await parseDocuments(text, definition.source).catch(async (error: unknown) => {
    throw await invalid(`does not come out as YAML: ${messageOf(error)}`);
  });
  const patch = documents[0]?.value ?? {};
  if (!isObject(patch)) throw await invalid('does not come out as a mapping');
  // Finalizers are the one list of an Application that a strategic merge adds to.
  const finalizers = [application, patch].flatMap((each) => listAt(each, 'metadata', 'finalizers'));
  const result = withValue(
    applyMergePatch(application, patch),
    ['spec', 'project'],
    stringAt(application, 'spec', 'project'),
  );
  const isCleared = objectAt(patch, 'metadata')?.finalizers === null;
  return isCleared ? result : withValue(result, ['metadata', 'finalizers'], [...new Set(finalizers)]);
}

async function applicationsFrom(
  context: SetContext,
  spec: SetSpec,
  generator: Generator,
  sets: Parameters[],
): Promise<JsonObject[]> {
  const { fill, definition } = context;
  const own = KINDS.map((kind) => generator[kind]?.template).find(Boolean) ?? {};
  const template = mergeDeep((spec.template ?? {}) as JsonObject, withoutBlanks(own as JsonObject));
  const [filled, patches] = await Promise.all([
    fill(template, sets, TEMPLATE),
    fill(spec.templatePatch ?? '', sets, ['spec', 'templatePatch']),
  ]);
  return Promise.all(
    filled.map(async (body, i) => {
      const keeps = spec.syncPolicy?.preserveResourcesOnDeletion || listAt(body, 'metadata', 'finalizers').length > 0;
      const application = keeps ? body : withValue(body, ['metadata', 'finalizers'], [FINALIZER]);
      const whole = patches[i] ? await patched(context, application, patches[i]) : application;
      const placed = withValue(whole, ['metadata', 'namespace'], definition.namespace);
      return { apiVersion: 'argoproj.io/v1alpha1', kind: 'Application', ...placed };
    }),
  );
}

async function checked({ definition }: SetContext, applications: JsonObject[]): Promise<UnitObject[]> {
  const names = new Set<string>();
  const name: Path = [...TEMPLATE, 'metadata', 'name'];
  for (const application of applications) {
    const [flaw] = flawsOf(application);
    if (flaw) throw await fieldError(definition, TEMPLATE, `makes an Application whose ${flaw.message}`);
    const text = stringAt(application, 'metadata', 'name') ?? '';
    if (!/^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$/.test(text))
      throw await fieldError(definition, name, `comes out as "${text}", which cannot name an Application`);
    if (names.has(text)) throw await fieldError(definition, name, `comes out as "${text}" more than once`);
    names.add(text);
  }
  const { source, line, written } = definition;
  const template = { kind: written.kind, name: written.name, path: TEMPLATE };
  return applications.map((application) => ({ resource: asResource(application), source, line, template }));
}

async function resolve(context: SetContext, spec: SetSpec): Promise<ResolvedUnit> {
  const { definition, pins, inputs, warnings } = context;
  const applications: JsonObject[] = [];
  for (const [i, generator] of spec.generators.entries()) {
    const field = ['spec', 'generators', i];
    const sets = await generate(context, generator, field);
    applications.push(...(await applicationsFrom(context, spec, generator, sets)));
    if (sets.length > 0) continue;
    const { message, source } = await fieldError(
      definition,
      field,
      'yields nothing, so no Application of this set is pruned',
    );
    warnings.push({ code: 'empty-generator', message, source });
  }
  const resources = await checked(context, applications);
  return {
    inputKey: digest([resources, warnings] as unknown as Json),
    pins,
    inputs,
    files: definition.written.tree,
    render: async () => ({ resources, errors: [], warnings, keepsChildren: warnings.length > 0 }),
  };
}

export async function openSet(definition: Definition, scope: UnitScope): Promise<ArgoUnit> {
  await readFields(definition, outerSchema);
  const spec = await readFields(definition, setSchema, ['spec']);
  const argoNamespaces = argoNamespacesFor(definition, scope);
  const deletes = spec.syncPolicy?.applicationsSync !== 'create-update';
  const fill = fillerFor(definition, spec, scope.context.renderServices);
  return {
    argoNamespaces,
    isUnlimited: false,
    settingsReader: parentOf(scope).settingsReader,
    namespace: definition.namespace,
    path: definition.source,
    policy: { prune: deletes, allowEmpty: true },
    cascades: deletes,
    kept: isKept(definition.resource),
    rollout: rolloutOf(spec),
    resolve(_, scope) {
      const project = stringAt(spec.template?.spec, 'project');
      const asker = { scope, namespaces: argoNamespaces, project, file: placeOf(definition) };
      return resolve({ ...asker, definition, fill, isGo: !!spec.goTemplate, pins: [], inputs: [], warnings: [] }, spec);
    },
  };
}
