import {
  at,
  entriesOf,
  type Json,
  type JsonObject,
  listAt,
  objectAt,
  type Path,
  stringAt,
} from '../../../model/json.js';
import { hasFormat } from './formats.js';
import type { Findings, Schema } from './types.js';

const text: Schema = { type: 'string' };
const texts: Schema = { type: 'object', additionalProperties: text };
const whole: Schema = { type: 'integer' };
const flag: Schema = { type: 'boolean' };
const owners: Schema = {
  type: 'array',
  'x-kubernetes-list-map-keys': ['uid'],
  items: {
    type: 'object',
    properties: { apiVersion: text, kind: text, name: text, uid: text, controller: flag, blockOwnerDeletion: flag },
  },
};
const records: Schema = {
  type: 'array',
  items: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true },
};

/** The fields that every object has, whatever its CRD says. */
export const OBJECT_FIELDS: Record<string, Schema> = {
  apiVersion: text,
  kind: text,
  metadata: {
    type: 'object',
    properties: {
      name: text,
      generateName: text,
      namespace: text,
      selfLink: text,
      uid: text,
      resourceVersion: text,
      generation: whole,
      creationTimestamp: text,
      deletionTimestamp: text,
      deletionGracePeriodSeconds: whole,
      labels: texts,
      annotations: texts,
      finalizers: { type: 'array', items: text, 'x-kubernetes-list-type': 'set' },
      ownerReferences: owners,
      managedFields: records,
    },
  },
};

const ANNOTATION_BYTES = 256 * 1024;

function isSubdomain(name: string): boolean {
  return name.length <= 253 && name.split('.').every((label) => /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/.test(label));
}

const isWord = (word: string): boolean => word.length <= 63 && /^[A-Za-z0-9]([-\w.]*[A-Za-z0-9])?$/.test(word);

function isQualified(key: string): boolean {
  const slash = key.indexOf('/');
  return isWord(key.slice(slash + 1)) && (slash < 0 || isSubdomain(key.slice(0, slash)));
}

const WORD = 'at most 63 letters, digits, "-", "_" or ".", with a letter or digit at each end';
const QUALIFIED = `must be named with an optional "domain/" and ${WORD}`;

function checkMetadata(metadata: Json | undefined, path: Path, findings: Findings): void {
  for (const [key, value] of entriesOf(objectAt(metadata, 'labels'))) {
    if (!isQualified(key)) findings.complain([...path, 'labels', key], QUALIFIED);
    if (typeof value === 'string' && value && !isWord(value)) {
      findings.complain([...path, 'labels', key], `must be ${WORD}`);
    }
  }
  let bytes = 0;
  for (const [key, value] of entriesOf(objectAt(metadata, 'annotations'))) {
    if (!isQualified(key.toLowerCase())) findings.complain([...path, 'annotations', key], QUALIFIED);
    bytes += Buffer.byteLength(key + (stringAt(value) ?? ''));
  }
  if (bytes > ANNOTATION_BYTES) findings.complain([...path, 'annotations'], 'must hold at most 256 KiB');
  listAt(metadata, 'finalizers').forEach((name, i) => {
    if (typeof name === 'string' && !isQualified(name)) findings.complain([...path, 'finalizers', i], QUALIFIED);
  });
}

function checkOwners(owners: Json[], path: Path, findings: Findings): void {
  for (const [i, owner] of owners.entries()) {
    for (const key of ['apiVersion', 'kind', 'name', 'uid']) {
      if (!at(owner, key)) findings.complain([...path, i, key], 'is required');
    }
  }
  if (owners.filter((owner) => at(owner, 'controller')).length > 1) {
    findings.complain(path, 'must have at most one controller');
  }
}

type Rule = [field: Path, holds: (text: string) => boolean, complaint: string];

const SUBDOMAIN = 'must be at most 253 lower-case letters, digits, "-" or ".", with a letter or digit at each end';
const OWN_RULES: Rule[] = [
  [['metadata', 'name'], isSubdomain, SUBDOMAIN],
  [['metadata', 'generateName'], (prefix) => isSubdomain(prefix.replace(/-$/, 'a')), SUBDOMAIN],
];
const EMBEDDED_RULES: Rule[] = [
  [['apiVersion'], (name) => name.split('/').length <= 2, 'must be "version" or "group/version"'],
  [['kind'], (kind) => /^[a-z]([-a-z\d]{0,61}[a-z\d])?$/i.test(kind), 'must be a name of letters, digits and "-"'],
  [['metadata', 'name'], (name) => !/^\.\.?$|[/%]/.test(name), 'must not be "." or "..", or hold "/" or "%"'],
  [['metadata', 'generateName'], (prefix) => !/[/%]/.test(prefix), 'must not hold "/" or "%"'],
  [['metadata', 'namespace'], (name) => isWord(name) && /^[-a-z\d]+$/.test(name), 'must be the name of a namespace'],
  [['metadata', 'creationTimestamp'], (time) => !!hasFormat('date-time', time), 'must be a valid date-time'],
];

/** What the server asks of every object, or embedded object, whatever its CRD says. */
export function checkObjectFields(object: JsonObject, path: Path, findings: Findings): void {
  for (const key of ['apiVersion', 'kind']) if (!object[key]) findings.complain([...path, key], 'is required');
  for (const [field, holds, complaint] of path.length === 0 ? OWN_RULES : EMBEDDED_RULES) {
    const value = stringAt(object, ...field);
    if (value && !holds(value)) findings.complain([...path, ...field], complaint);
  }
  checkMetadata(object.metadata, [...path, 'metadata'], findings);
  checkOwners(listAt(object, 'metadata', 'ownerReferences'), [...path, 'metadata', 'ownerReferences'], findings);
}
