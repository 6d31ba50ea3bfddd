import { MASK, redact, spellingsOf } from '../../log/secrets.js';
import { at, equal, isObject, type Json, type Path, parsePointer } from '../../model/json.js';
import { LAST_APPLIED, MARK } from '../../model/marks.js';
import { childrenOf, isUnder } from '../../model/paths.js';
import { isSecret, type Resource } from '../../model/resource.js';
import type { PlannedChange } from './types.js';

// Whole copies of an object that other tools leave in its annotations, and digests of it.
const COPIES = [
  LAST_APPLIED,
  'kapp.k14s.io/original',
  'objectset.rio.cattle.io/applied',
  'qontract.sha256sum',
  MARK.digest,
];
const NEVER_SECRET: Path[] = [['apiVersion'], ['kind'], ['metadata', 'name'], ['metadata', 'namespace']];

export function holdsSecrets(resource: Resource, secretAt: readonly string[] = []): boolean {
  return isSecret(resource) || secretAt.length > 0;
}

/** Whether the object holds secrets as git has it, or as the cluster does. */
export function touchesSecrets({ item, live, entry }: PlannedChange): boolean {
  return [item?.resource, live].some((resource) => resource && holdsSecrets(resource, entry.secretAt));
}

function secretTest(resource: Resource, secretAt: readonly string[]): (path: Path, value: Json) => boolean {
  // List items move, so a secret in one makes the same field secret in all.
  const patterns = secretAt.map((pointer) => parsePointer(pointer).map((step) => (/^\d+$/.test(step) ? '*' : step)));
  return (path, value) => {
    if (NEVER_SECRET.some((pattern) => isUnder(path, pattern))) return false;
    if (patterns.some((pattern) => isUnder(path, pattern))) return true;
    if (isUnder(path, ['metadata', 'annotations'])) {
      return COPIES.includes(String(path[2])) || (isSecret(resource) && /^.{64}|[{\n]/s.test(String(value)));
    }
    // Not just `data`: a misspelt `stringdata` holds secrets too.
    return isSecret(resource) && !['metadata', 'type', 'immutable'].includes(String(path[0]));
  };
}

function mapLeaves(value: Json, change: (path: Path, leaf: Json) => Json, path: Path = []): Json {
  if (Array.isArray(value)) return value.map((item, i) => mapLeaves(item, change, [...path, i]));
  if (!isObject(value)) return change(path, value);
  return Object.fromEntries(childrenOf(value).map(([key, child]) => [key, mapLeaves(child, change, [...path, key])]));
}

/** The object with its secrets masked. A secret that differs in `versus.other` has `versus.label` in its mask. */
export function masked(
  resource: Resource,
  secretAt: readonly string[] = [],
  versus?: { other: Resource; label: string },
): Resource {
  if (!holdsSecrets(resource, secretAt)) return resource;
  const secret = secretTest(resource, secretAt);
  return mapLeaves(resource, (path, leaf) => {
    if (!secret(path, leaf)) return leaf;
    const other = at(versus?.other, ...path);
    return other === undefined || equal(other, leaf) ? MASK : `${MASK} (${versus?.label})`;
  }) as Resource;
}

/** Removes from a server's message any secret of these objects that it quotes. */
export function scrub(message: string, resources: (Resource | undefined)[], secretAt: readonly string[] = []): string {
  const values = new Set<string>();
  for (const resource of resources) {
    if (!resource || !holdsSecrets(resource, secretAt)) continue;
    const secret = secretTest(resource, secretAt);
    mapLeaves(resource, (path, leaf) => {
      if (!secret(path, leaf)) return leaf;
      const plain = isSecret(resource) && path[0] === 'data' ? [Buffer.from(String(leaf), 'base64').toString()] : [];
      for (const value of [String(leaf), ...plain]) for (const spelling of spellingsOf(value)) values.add(spelling);
      return leaf;
    });
  }
  if (values.size === 0) return redact(message);
  let text = message
    .replace(/\{Value:.*?\}(?=$|\s)/gm, MASK)
    .replace(/((?:Invalid|Unsupported|Duplicate) value: )("(?:[^"\\]|\\.)*"|[^\s:]+)/g, `$1${MASK}`);
  for (const value of [...values].filter(Boolean).sort((a, b) => b.length - a.length)) {
    // A short value counts only as a whole word, or "1" would blank out every number.
    const word = value.length < 6 && new RegExp(`(?<![\\w./-])${value.replace(/\W/g, '\\$&')}(?![\\w/-])`, 'g');
    text = text.replaceAll(word || value, MASK);
  }
  return redact(text);
}
