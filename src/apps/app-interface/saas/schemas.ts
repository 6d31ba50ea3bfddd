// Only the fields that trueup uses, or has to refuse.
import type { Json } from '../../../model/json.js';
import { managedResourceNames, type Namespace, SCHEMA, secretReference } from '../data/schemas.js';
import {
  bool,
  checked,
  type Fields,
  list,
  matching,
  mixedList,
  object,
  oneOf,
  optional,
  or,
  type Read,
  record,
  recordOrRef,
  ref,
  required,
  type Shape,
  strings,
  text,
} from '../data/shapes.js';

export const SAAS_SCHEMA = {
  file: '/app-sre/saas-file-2.yml',
  target: '/app-sre/saas-file-target-1.yml',
  app: '/app-sre/app-1.yml',
  settings: '/app-interface/app-interface-settings-1.yml',
  quayOrg: '/dependencies/quay-org-1.yml',
  quayInstance: '/dependencies/quay-instance-1.yml',
} as const;

function whole(least: number, most: number): Shape<number> {
  const fits = (value: Json): boolean => Number.isInteger(value) && Number(value) >= least && Number(value) <= most;
  return checked(`a whole number from ${least} to ${most}`, fits);
}

/** It is part of an app's name. */
const step = matching(/^[^/\p{Cc}]+$/u, 'a string without "/"');
const hashLength = optional(whole(1, 64));

const secretParameter = record({ name: text, secret: secretReference });

/** What an environment, a saas file, a resource template and a target each have. */
const layer = { parameters: or(object, {}), secretParameters: list(secretParameter) };

export const environment = { name: optional(text), labels: or(object, {}), ...layer };

const quayInstance = { url: text };
const quayOrg = { name: text, instance: ref<Read<typeof quayInstance>>(SAAS_SCHEMA.quayInstance) };

const target = {
  name: optional(step),
  namespace: optional(ref<Namespace>(SCHEMA.namespace)),
  provider: or(oneOf('static', 'dynamic'), 'static' as const),
  namespaceSelector: optional(
    record({ jsonPathSelectors: record({ include: required(list(text)), exclude: list(text) }) }),
  ),
  ref: matching(/^\S+$/, 'a branch, tag or commit, as a string'),
  promotion: optional(
    record({ publish: list(text), subscribe: list(text), soakDays: or(whole(0, 3650), 0), auto: bool }),
  ),
  images: list(record({ org: ref<Read<typeof quayOrg>>(SAAS_SCHEMA.quayOrg), name: text })),
  upstream: optional(object),
  slos: list(object),
  disable: bool,
  delete: bool,
  ...layer,
};

const resourceTemplate = {
  name: step,
  url: text,
  path: text,
  provider: or(oneOf('openshift-template', 'directory', 'helm'), 'openshift-template' as const),
  hash_length: hashLength,
  targets: required(mixedList(recordOrRef(target, SAAS_SCHEMA.target))),
  ...layer,
};

const app = {
  codeComponents: list(record({ url: text, blockedVersions: list(text), hotfixVersions: list(text) })),
};

export const saasFile = {
  name: step,
  app: optional(ref<Read<typeof app>>(SAAS_SCHEMA.app)),
  managedResourceTypes: required(list(text)),
  managedResourceNames,
  imagePatterns: list(text),
  allowedSecretParameterPaths: list(text),
  use_channel_in_image_tag: bool,
  validateTargetsInApp: bool,
  clusterAdmin: bool,
  takeover: bool,
  resourceTemplates: required(mixedList(record(resourceTemplate))),
  ...layer,
};

export const settings = {
  hashLength,
  imagePatternsBlockRules: list(record({ environmentLabelSelector: strings, imagePatterns: list(text) })),
};

export type Layer = Read<typeof layer>;
export type Environment = Read<typeof environment>;
export type Target = Read<typeof target>;
export type ResourceTemplate = Read<typeof resourceTemplate>;
export type SaasFile = Read<typeof saasFile>;
export type SaasSettings = Read<typeof settings>;

/** The documents that a saas file may refer to, apart from namespaces. */
export const REFERRED = new Map<string, Fields>([
  [SAAS_SCHEMA.target, target],
  [SAAS_SCHEMA.app, app],
  [SAAS_SCHEMA.quayOrg, quayOrg],
  [SAAS_SCHEMA.quayInstance, quayInstance],
]);
