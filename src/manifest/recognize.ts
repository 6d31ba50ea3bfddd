import { isObject, type Json, type JsonObject, stringAt } from '../model/json.js';
import { splitApiVersion } from '../model/resource.js';
import { closest } from '../model/suggest.js';

// The objects of a skipped file would be pruned, so only a file that is plainly no manifest is skipped.

const HEADER = ['apiVersion', 'kind', 'metadata'];
const BODY = ['spec', 'data', 'stringData', 'binaryData', 'rules', 'subjects', 'roleRef', 'webhooks', 'items'];

/** Files that have a kind, but configure a program and never reach a server. */
const TOOL_GROUPS = ['kustomize.config.k8s.io', 'kpt.dev', 'kind.x-k8s.io', 'k3d.io', 'skaffold'];

/** The key of `object` that was probably meant to be `wanted`. */
export function misspelling(object: JsonObject, wanted: string): string | undefined {
  const strangers = Object.keys(object).filter((key) => !HEADER.includes(key) && !BODY.includes(key));
  return closest(wanted, strangers);
}

function hasKubernetesVersion(object: JsonObject): boolean {
  return /^(v1|[a-z\d.-]+\/v\d[a-z\d]*)$/.test(stringAt(object, 'apiVersion') ?? '');
}

/** Whether this is a manifest, or was meant to be one. */
export function resemblesManifest(value: Json): value is JsonObject {
  if (!isObject(value)) return false;
  const signs = HEADER.filter((key) => Object.hasOwn(value, key) || misspelling(value, key));
  if (signs.length >= 2) return true;
  if (HEADER.some((key) => Object.hasOwn(value, key)) && resemblesBody(value)) return true;
  // Chart.yaml has an apiVersion too.
  return hasKubernetesVersion(value) && !(value.name && value.version);
}

/** Whether this could be the part of a manifest that follows its header. */
export function resemblesBody(value: Json): boolean {
  return isObject(value) && [...BODY, 'metadata'].some((key) => Object.hasOwn(value, key));
}

export function configuresTool(object: JsonObject): boolean {
  if (TOOL_GROUPS.includes(splitApiVersion(stringAt(object, 'apiVersion') ?? '').group)) return true;
  if (object.kind === 'Kustomization' && !object.apiVersion && !object.spec) return true;
  return stringAt(object, 'metadata', 'annotations', 'config.kubernetes.io/local-config') === 'true';
}

/** A custom kind may end in "List" too; it has a name, and no manifests as its items. */
export function isList(object: JsonObject): boolean {
  const kind = stringAt(object, 'kind') ?? '';
  if (!kind.endsWith('List')) return false;
  if (kind === 'List' || !stringAt(object, 'metadata', 'name')) return true;
  return Array.isArray(object.items) && object.items.some(resemblesManifest);
}

function holdsCiphertext(value: Json | undefined): boolean {
  if (typeof value === 'string') return value.startsWith('ENC[AES256_GCM,data:');
  return typeof value === 'object' && value !== null && Object.values(value).some(holdsCiphertext);
}

export function isEncrypted(object: JsonObject): boolean {
  return stringAt(object, 'sops', 'mac') !== undefined || holdsCiphertext(object);
}
