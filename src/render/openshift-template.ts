// OpenShift templates, as `oc process --local --ignore-unknown-parameters` reads them.
import type { YamlDialect } from '../manifest/dialect.js';
import { parseJson } from '../manifest/json.js';
import { AppBudget, checkSize } from '../manifest/limits.js';
import { resourcesOf } from '../manifest/load.js';
import { lineFinder, parseDocuments } from '../manifest/parse.js';
import { decodeText } from '../manifest/text.js';
import type { Desired, Rendering } from '../model/app.js';
import {
  at,
  entriesOf,
  isObject,
  type Json,
  type JsonObject,
  listAt,
  objectAt,
  type Path,
  stringAt,
  toPointer,
} from '../model/json.js';
import { withValue } from '../model/paths.js';
import { placeOf, TrueupError } from '../model/problem.js';
import { merged } from './rendering.js';

const IN_TEXT = /\$\{(\w+)\}/g;
const AS_JSON = /^\$\{\{(\w+)\}\}$/;

/** Old templates give OpenShift's own kinds the apiVersion `v1`. */
const LEGACY_GROUPS = {
  apps: ['DeploymentConfig'],
  authorization: ['ClusterRole', 'ClusterRoleBinding', 'Role', 'RoleBinding', 'RoleBindingRestriction'],
  build: ['Build', 'BuildConfig'],
  image: ['Image', 'ImageStream', 'ImageStreamTag'],
  network: ['ClusterNetwork', 'EgressNetworkPolicy', 'HostSubnet', 'NetNamespace'],
  oauth: ['OAuthClient'],
  project: ['Project', 'ProjectRequest'],
  quota: ['ClusterResourceQuota'],
  route: ['Route'],
  security: ['SecurityContextConstraints'],
  template: ['Template', 'TemplateInstance'],
  user: ['Group', 'Identity', 'User'],
};

export interface Parameter {
  value: string;
  /** The fields that it reaches are masked. */
  secret?: boolean;
}

export interface Template {
  file: string;
  body: JsonObject;
  /** The names of its parameters. */
  declared: string[];
  warnings: Rendering['warnings'];
  /** `file:line` of a field. */
  placeOf(path: Path): Promise<string>;
}

/** A parameter that oc would generate has no value. */
type Values = Map<string, Parameter | undefined>;

export async function readTemplate(bytes: Buffer, file: string, dialect?: YamlDialect): Promise<Template> {
  checkSize(bytes.length, file);
  const text = decodeText(bytes, file);
  const { documents, warnings } = await parseDocuments(text, file, undefined, dialect);
  const locate = async (path: Path): Promise<string> =>
    placeOf({ source: file, line: (await lineFinder(text, dialect))(0, path) ?? 1 });
  const refuse = async (message: string, ...path: Path): Promise<TrueupError> =>
    new TrueupError('template', message, await locate(path));
  const body = documents[0]?.value;
  if (documents.length !== 1 || !isObject(body) || body.kind !== 'Template')
    throw await refuse('it must hold one document of kind Template. For plain manifests, use "provider: directory"');
  // A misspelt `objects` would read as the removal of them all.
  if (body.objects === undefined) throw await refuse('objects is missing');
  for (const key of ['objects', 'parameters']) {
    if (!Array.isArray(body[key] ?? [])) throw await refuse(`${key} must be a list`, key);
  }
  if (!isObject(body.labels ?? {})) throw await refuse('labels must be a mapping', 'labels');
  const declared: string[] = [];
  for (const [i, parameter] of listAt(body, 'parameters').entries()) {
    const name = stringAt(parameter, 'name');
    if (!name) throw await refuse(`parameters[${i}] has no name`, 'parameters', i);
    if (typeof (at(parameter, 'value') ?? '') !== 'string')
      throw await refuse(`the value of ${name} must be a string: put it in quotes`, 'parameters', i, 'value');
    if (typeof (at(parameter, 'required') ?? false) !== 'boolean')
      throw await refuse(`"required" of ${name} must be true or false`, 'parameters', i, 'required');
    declared.push(name);
  }
  return { file, body, declared, warnings, placeOf: locate };
}

async function valuesOf(template: Template, given: ReadonlyMap<string, Parameter>): Promise<Values> {
  const values: Values = new Map();
  const missing: number[] = [];
  for (const [i, name] of template.declared.entries()) {
    const declaration = at(template.body, 'parameters', i);
    // Of two parameters with one name, oc gives the value to the first and then reads the last.
    const own = values.has(name) ? undefined : given.get(name);
    const parameter = own ?? { value: stringAt(declaration, 'value') ?? '' };
    const isGenerated = !own && !parameter.value && at(declaration, 'generate');
    if (!isGenerated && !parameter.value && at(declaration, 'required')) missing.push(i);
    values.set(name, isGenerated ? undefined : parameter);
  }
  const [first] = missing;
  if (first === undefined) return values;
  const names = missing.map((i) => template.declared[i]).join(', ');
  const message = `no value is given for the required ${missing.length > 1 ? 'parameters' : 'parameter'} ${names}`;
  throw new TrueupError('missing-parameter', message, await template.placeOf(['parameters', first]));
}

function jsonOrText(text: string): Json {
  try {
    return parseJson(text);
  } catch {
    return text;
  }
}

/** Fills in one object, and notes where secrets went. */
class Substitution {
  readonly secretAt = new Set<string>();

  constructor(
    private readonly values: Values,
    private readonly file: string,
    private readonly budget: AppBudget,
  ) {}

  fill(value: Json, path: Path): Json {
    if (Array.isArray(value)) return value.map((item, i) => this.fill(item, [...path, i]));
    if (isObject(value)) return this.mapping(value, path, (item, place) => this.fill(item, place));
    if (typeof value !== 'string') return value;
    const text = this.text(value, path);
    return AS_JSON.test(value) ? jsonOrText(text) : text;
  }

  /** The template's own labels stay text, even from `${{NAME}}`. */
  labels(labels: JsonObject): JsonObject {
    return this.mapping(labels, ['metadata', 'labels'], (item, place) =>
      typeof item === 'string' ? this.text(item, place) : item,
    );
  }

  private mapping(object: JsonObject, path: Path, fill: (item: Json, path: Path) => Json): JsonObject {
    return Object.fromEntries(
      entriesOf(object).map(([written, item]) => {
        const key = this.text(written, undefined);
        return [key, fill(item, [...path, key])];
      }),
    );
  }

  /** `path` is undefined for a key. Each reference replaces the first one like it in the text so far, as in oc. */
  private text(written: string, path: Path | undefined): string {
    const whole = AS_JSON.exec(written);
    let text = written;
    for (const [reference, name = ''] of whole ? [whole] : written.matchAll(IN_TEXT)) {
      if (this.values.has(name)) text = text.replace(reference, () => this.use(name, path));
    }
    return text;
  }

  private use(name: string, path: Path | undefined): string {
    const parameter = this.values.get(name);
    if (!parameter) {
      const message = `the parameter ${name} is generated, and would change at each sync: give it a value, as with secretParameters`;
      throw new TrueupError('generated-parameter', message, this.file);
    }
    this.budget.spend(0, parameter.value.length, this.file);
    if (!parameter.secret) return parameter.value;
    const pointer = path && toPointer(path);
    if (pointer === undefined || /^(|\/apiVersion|\/kind|\/metadata(\/name(space)?)?)$/.test(pointer)) {
      const message = `${name} holds a secret, which cannot be part of a key or of an object's name: those are always shown`;
      throw new TrueupError('secret-refused', message, this.file);
    }
    this.secretAt.add(pointer);
    return parameter.value;
  }
}

function withGroup(object: JsonObject): JsonObject {
  const [group] = Object.entries(LEGACY_GROUPS).find(([, kinds]) => kinds.includes(String(object.kind))) ?? [];
  return group && object.apiVersion === 'v1' ? { ...object, apiVersion: `${group}.openshift.io/v1` } : object;
}

function processObject(written: Json, labels: JsonObject, substitution: Substitution): Json {
  // A namespace counts only if a parameter gives it.
  const isFixed = isObject(written) && (stringAt(written, 'metadata', 'namespace') ?? '').search(IN_TEXT) < 0;
  const filled = substitution.fill(isFixed ? withValue(written, ['metadata', 'namespace'], undefined) : written, []);
  if (!isObject(filled)) return filled;
  if (entriesOf(labels).length === 0) return withGroup(filled);
  const all = { ...objectAt(filled, 'metadata', 'labels'), ...substitution.labels(labels) };
  return withGroup(withValue(filled, ['metadata', 'labels'], all));
}

/** The template's objects. Parameters that it does not declare are ignored. */
export async function processTemplate(template: Template, given: ReadonlyMap<string, Parameter>): Promise<Rendering> {
  const { body, file } = template;
  const values = await valuesOf(template, given);
  const budget = new AppBudget();
  const parts: Partial<Rendering>[] = [{ warnings: template.warnings }];
  for (const [i, written] of listAt(body, 'objects').entries()) {
    const substitution = new Substitution(values, file, budget);
    const value = processObject(written, objectAt(body, 'labels') ?? {}, substitution);
    const { resources, errors, warnings } = resourcesOf([{ value, line: 1 }], file);
    const secretAt = [...substitution.secretAt];
    // The items of a List have other paths than the List, so they are masked whole.
    const marked = ({ resource }: Desired): Desired => ({
      resource,
      source: file,
      ...(secretAt.length > 0 && { secretAt: resource.kind === at(value, 'kind') ? secretAt : [''] }),
    });
    // An item that was skipped would read as a removal.
    const faults = [...errors, ...warnings];
    const source = faults.length > 0 ? await template.placeOf(['objects', i]) : file;
    parts.push({
      resources: resources.map(marked),
      errors: faults.map(({ message }) => ({
        code: 'bad-manifest',
        message: `objects[${i}]: ${message.replace(/^skipped: /, '')}`,
        source,
      })),
    });
  }
  return merged(parts);
}
