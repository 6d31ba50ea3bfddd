import { MASK, spellingsOf } from '../../log/secrets.js';
import type { Desired } from '../../model/app.js';
import { type Json, type Path, toPointer } from '../../model/json.js';
import { eachLeaf } from '../../model/leaves.js';
import { isSecret } from '../../model/resource.js';
import { isIdentity } from './stand-in.js';

// A shorter value turns up inside other text by chance, so it is looked for only as a whole word.
const DISTINCT = 6;
const BASE64 = /^[A-Za-z0-9+/]{4,}={0,2}$/;

/** Helm holds every number as a float, and prints a long one as `1.2345678e+07`. */
function withFloat(value: string): string[] {
  return /^\d{7,}$/.test(value)
    ? [
        value,
        Number(value)
          .toExponential()
          .replace(/\+(\d)$/, '+0$1'),
      ]
    : [value];
}

function patternFor(values: string[], longest: number): RegExp {
  const spellings = new Set(
    values
      .flatMap(withFloat)
      .flatMap(spellingsOf)
      .filter((text) => text.trim() !== ''),
  );
  const parts = [...spellings]
    .sort((a, b) => b.length - a.length)
    .map((text) => {
      const literal = text.slice(0, longest).replace(/\W/g, '\\$&');
      return text.length < DISTINCT ? `(?<![\\w./-])${literal}(?![\\w./-])` : literal;
    });
  return new RegExp(parts.join('|') || '(?!)', 'gi');
}

/** Adds to `secretAt`. A Secret's data is masked without it, and what names an object never is. */
export function withSecretsAt(desired: Desired, isHidden: (value: Json, path: Path) => boolean): Desired {
  const found = new Set(desired.secretAt);
  eachLeaf(desired.resource, (value, path) => {
    const isData = isSecret(desired.resource) && (path[0] === 'data' || path[0] === 'stringData');
    if (!isData && !isIdentity(path) && isHidden(value, path)) found.add(toPointer(path));
  });
  return found.size > 0 ? { ...desired, secretAt: [...found] } : desired;
}

/** Sets `secretAt` wherever one of the values ended up, as it is, inside other text or in base64. */
export function markSecretValues(resources: Desired[], values: string[]): Desired[] {
  if (values.length === 0) return resources;
  const pattern = patternFor(values, 100);
  // A template may paste a block of text in as YAML, which splits it into many values.
  const blocks = values.filter((value) => value.includes('\n')).join('\n');
  const holds = (text: string): boolean =>
    text.search(pattern) >= 0 ||
    (text.length >= DISTINCT && blocks.includes(text)) ||
    (BASE64.test(text) && Buffer.from(text, 'base64').toString().search(pattern) >= 0);
  return resources.map((desired) => withSecretsAt(desired, (value) => holds(String(value))));
}

/** For what a program says about its input. */
export function withoutValues(text: string, values: string[]): string {
  return values.length === 0 ? text : text.replace(patternFor(values, 4000), MASK);
}
