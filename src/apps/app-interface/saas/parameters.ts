import { posix } from 'node:path';
import { registerAppSecret } from '../../../log/secrets.js';
import { entriesOf, type Json } from '../../../model/json.js';
import { TrueupError } from '../../../model/problem.js';
import { Fault, type FilePosition, within } from '../data/fault.js';
import type { Data } from '../data/load.js';
import { renderTemplate } from '../jinja/index.js';
import { jsonOf } from '../jinja/print.js';
import { fromJson } from '../jinja/values.js';
import type { Secrets } from '../providers/secrets.js';
import { variablesOf } from '../providers/variables.js';
import type { Deployment, Saas } from './deployments.js';
import type { Layer } from './schemas.js';

// What an object may hold. Parameters that name each other can double in size at each step.
const MAX_LENGTH = 2 ** 21;

export interface Value {
  value: Json;
  /** Set if a secret went into it: the value with each secret's address in its place, which may be stored. */
  withoutSecrets?: string;
}

export type Parameters = Map<string, Value>;

interface Reading {
  deployment: Deployment;
  saas: Saas;
  data: Data;
  secrets: Secrets;
}

/** A value as qontract-reconcile hands it to oc, which is Python's way of writing it. */
export function textOf(value: Json): string {
  if (typeof value === 'string') return value;
  return value === null ? 'None' : jsonOf(fromJson(value), { sorted: true });
}

/** A target's strings are Jinja2 with triple braces, and see `resource.namespace`. */
async function templated(text: string, place: FilePosition, { deployment, data }: Reading): Promise<string> {
  try {
    const { pieces } = await renderTemplate({
      text,
      file: place.file,
      dialect: 'extracurlyjinja2',
      variables: variablesOf({ variables: {}, raw: {} }, deployment.namespace, data),
      secret() {
        throw new TrueupError('secret-refused', 'a parameter cannot call vault(): use secretParameters');
      },
    });
    return pieces.map(({ value }) => value).join('');
  } catch (error) {
    throw error instanceof TrueupError ? new Fault(error.code, error.message, place) : error;
  }
}

function isAllowed(path: string, allowed: string[]): boolean {
  return allowed.some((folder) => `${posix.normalize(path)}/`.startsWith(posix.join(folder, '/')));
}

async function secretOf(
  { secret }: Layer['secretParameters'][number],
  fill: (text: string, place: FilePosition) => Promise<string>,
  { deployment, secrets }: Reading,
): Promise<Value> {
  const { place, version } = secret;
  const [path, field] = [await fill(secret.path, place), await fill(secret.field, place)];
  const allowed = deployment.file.allowedSecretParameterPaths;
  if (allowed.length === 0) {
    const message = `the saas file needs allowedSecretParameterPaths to read the secret "${path}"`;
    throw new Fault('secret-refused', message, within(deployment.file.place, 'allowedSecretParameterPaths'));
  }
  if (!isAllowed(path, allowed))
    throw new Fault('secret-refused', `"${path}" is not under allowedSecretParameterPaths`, place);
  const stored = await secrets
    .run(async () => secrets.one(path, field, version))
    .catch((error: unknown) => {
      throw error instanceof TrueupError ? new Fault(error.code, error.message, place) : error;
    });
  if (stored === undefined) throw new Fault('secret-missing', `the secret store has no "${field}" at "${path}"`, place);
  const value = secret.format === 'base64' && !secrets.sealed ? decoded(stored, place) : stored;
  registerAppSecret(deployment.name, value.trim());
  return { value, withoutSecrets: JSON.stringify([path, field, version]) };
}

function decoded(base64: string, place: FilePosition): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(Buffer.from(atob(base64), 'latin1'));
  } catch {
    throw new Fault('bad-data', 'the secret is not text in base64', within(place, 'format'));
  }
}

/** `${NAME}` in one parameter is another one's string. It is one round, in order, as in qontract-reconcile. */
function fillReferences(parameters: Parameters, place: FilePosition): void {
  for (const [name, from] of parameters) {
    if (typeof from.value !== 'string') continue;
    const reference = `\${${name}}`;
    for (const [other, { value, withoutSecrets }] of parameters) {
      if (typeof value !== 'string' || !value.includes(reference)) continue;
      const parts = value.split(reference);
      if (value.length + (parts.length - 1) * from.value.length > MAX_LENGTH)
        throw new Fault('limit-exceeded', `with ${name} filled in, the parameter ${other} is over 2 MiB`, place);
      const shown = (withoutSecrets ?? value).split(reference).join(from.withoutSecrets ?? from.value);
      const isSecret = withoutSecrets !== undefined || from.withoutSecrets !== undefined;
      parameters.set(other, { value: parts.join(from.value), ...(isSecret && { withoutSecrets: shown }) });
    }
  }
}

/** Environment, saas file, resource template, target: a later one wins, and within each its secretParameters do. */
export async function parametersOf(reading: Reading): Promise<Parameters> {
  const { file, template, target, namespace } = reading.deployment;
  const parameters: Parameters = new Map();
  for (const layer of [reading.saas.environmentOf(namespace) ?? [], file, template, target].flat()) {
    const fill = async (text: string, place: FilePosition): Promise<string> =>
      layer === target ? templated(text, place, reading) : text;
    for (const [name, given] of entriesOf(layer.parameters).sort(([a], [b]) => (a < b ? -1 : 1))) {
      let value = typeof given === 'string' ? await fill(given, within(layer.place, 'parameters', name)) : given;
      // Numbers stay numbers until the end, and so are not filled into other parameters.
      if (template.provider !== 'helm' && value !== null && ['object', 'boolean'].includes(typeof value))
        value = textOf(value);
      parameters.set(name, { value });
    }
    for (const each of layer.secretParameters) parameters.set(each.name, await secretOf(each, fill, reading));
  }
  fillReferences(parameters, target.place);
  return parameters;
}
