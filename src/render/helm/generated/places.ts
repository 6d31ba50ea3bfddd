// Where generated values end up. A value is known by its fields rather than by its call's position, so that it stays with
// its user, key or variable when a chart or a list changes around it.
import type { Desired } from '../../../model/app.js';
import { type Json, type Path, stringAt } from '../../../model/json.js';
import { remember } from '../../../model/memo.js';
import { childrenOf } from '../../../model/paths.js';
import type { GeneratedValue } from '../../../model/release.js';
import { isSecret, type Resource } from '../../../model/resource.js';
import { type Generated, slotOf } from '../relay/calls.js';

// A shorter value turns up inside other text by chance, so it is found only as a whole field.
const SHORTEST_INSIDE = 4;
const LABEL_LENGTH = 40;
const BASE64 = /^[A-Za-z0-9+/]{4,}={0,2}$/;

/** One scalar of an object. A Secret's `stringData` is given as the `data` that it becomes. */
export interface Field {
  path: Path;
  /** The path with each list item called by its name, or `*` if it has none. */
  name: string;
  text: string;
}

/** One appearance of a generated value. */
export interface Place {
  desired: Desired;
  /** The object's kind and name, and the field's name. */
  id: string;
  field: Field;
  part?: 'Cert' | 'Key';
  /** How many times the field must be decoded from base64 to show it. */
  depth: number;
  /** The text on either side, up to the next generated value. A NUL stands for such a value. */
  before: string;
  after: string;
}

export function base64(text: string): string {
  return Buffer.from(text).toString('base64');
}

/** The text, and what it gives when it is decoded from base64 once and twice. */
export function layersOf(text: string): string[] {
  const layers = [text];
  for (let last = text; layers.length < 3 && BASE64.test(last); layers.push(last)) {
    last = Buffer.from(last, 'base64').toString();
  }
  return layers;
}

export function fieldsOf(resource: Resource): Field[] {
  const fields: Field[] = [];
  const walk = (value: Json, path: Path, name: string): void => {
    if (value === null) return;
    if (typeof value !== 'object') {
      const isPlain = isSecret(resource) && path[0] === 'stringData';
      const text = String(value);
      fields.push(
        isPlain ? { path, name: name.replace('stringData', 'data'), text: base64(text) } : { path, name, text },
      );
      return;
    }
    for (const [step, child] of childrenOf(value)) {
      walk(child, [...path, step], `${name}/${typeof step === 'number' ? (stringAt(child, 'name') ?? '*') : step}`);
    }
  };
  walk(resource, [], '');
  return fields;
}

export function partsOf(value: GeneratedValue): [part: Place['part'], text: string][] {
  if (typeof value !== 'object') return [[undefined, String(value)]];
  return [
    ['Cert', value.Cert],
    ['Key', value.Key],
  ];
}

/** Charts often put a random name through `lower`, and trim a certificate's last newline. */
function spellings(text: string): string[] {
  return [...new Set([text, text.trim(), text.toLowerCase(), text.toUpperCase()])].filter(Boolean);
}

/**
 * By slot. The values must all be new, or a lookup could have put one of them somewhere too. `namespace` is the
 * release's, so that a value stays when a chart begins to spell it out.
 */
export function placesOf(resources: Desired[], generated: Generated[], namespace: string): Map<string, Place[]> {
  const sought = generated.flatMap((call) =>
    partsOf(call.value).map(([part, text]) => ({ slot: slotOf(call), part, texts: spellings(text) })),
  );
  const long = sought.flatMap(({ texts }) => texts).filter(({ length }) => length >= SHORTEST_INSIDE);
  const blanked = (text: string): string => long.reduce((rest, value) => rest.replaceAll(value, '\0'), text);
  const places = new Map<string, Place[]>();
  if (sought.length === 0) return places;
  for (const desired of resources) {
    const { kind, metadata } = desired.resource;
    const elsewhere = metadata.namespace === namespace ? '' : (metadata.namespace ?? '');
    for (const field of fieldsOf(desired.resource)) {
      if (field.name.includes('/openAPIV3Schema/')) continue;
      for (const [depth, layer] of layersOf(field.text).entries()) {
        for (const { slot, part, texts } of sought) {
          const text = texts.find((one) => (one.length < SHORTEST_INSIDE ? layer === one : layer.includes(one)));
          if (text === undefined) continue;
          const start = layer.indexOf(text);
          remember(places, slot, (): Place[] => []).push({
            desired,
            id: blanked(`${kind} ${elsewhere}/${metadata.name} ${field.name}`),
            field,
            part,
            depth,
            before: blanked(layer.slice(0, start)).replace(/^.*\0/s, '\0'),
            after: blanked(layer.slice(start + text.length)).replace(/\0.*$/s, '\0'),
          });
        }
      }
    }
  }
  return places;
}

/** A place as it is remembered. The label tells apart the values in one file or one list. */
export function storedPlace({ id, before }: Place): [string, string] {
  return [id, before.slice(before.lastIndexOf('\n') + 1).slice(-LABEL_LENGTH)];
}
