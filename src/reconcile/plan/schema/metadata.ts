import { entriesOf, type Json, listAt, objectAt, type Path, stringAt } from '../../../model/json.js';
import type { Findings, Schema } from './types.js';

const text: Schema = { type: 'string', nullable: true };
const texts: Schema = { type: 'object', nullable: true, additionalProperties: text };
const whole: Schema = { type: 'integer', nullable: true };
const records: Schema = {
  type: 'array',
  nullable: true,
  items: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true },
};

/** The fields that every object has, whatever its CRD says. */
export const OBJECT_FIELDS: Record<string, Schema> = {
  apiVersion: text,
  kind: text,
  metadata: {
    type: 'object',
    nullable: true,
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
      finalizers: { type: 'array', nullable: true, items: text },
      ownerReferences: records,
      managedFields: records,
    },
  },
};

const ANNOTATION_BYTES = 256 * 1024;

export function isSubdomain(name: string): boolean {
  return name.length <= 253 && name.split('.').every((label) => /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/.test(label));
}

const isWord = (word: string): boolean => word.length <= 63 && /^[A-Za-z0-9]([-\w.]*[A-Za-z0-9])?$/.test(word);

function isQualified(key: string): boolean {
  const slash = key.indexOf('/');
  return isWord(key.slice(slash + 1)) && (slash < 0 || isSubdomain(key.slice(0, slash)));
}

const WORD = 'at most 63 letters, digits, "-", "_" or ".", with a letter or digit at each end';
const QUALIFIED = `must be named with an optional "domain/" and ${WORD}`;

/** What the server asks of labels, annotations and finalizers. */
export function checkMetadata(metadata: Json | undefined, path: Path, findings: Findings): void {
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
