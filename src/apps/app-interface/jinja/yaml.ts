import type { YamlDialect } from '../../../manifest/dialect.js';
import { readAnyYaml } from '../../../manifest/general-yaml.js';
import { PYYAML, pythonScalar } from '../../../manifest/pyyaml.js';
import { Reading } from '../../../manifest/reading.js';
import { splitDocuments, withLineFeeds } from '../../../manifest/split.js';
import { entriesOf, type Json } from '../../../model/json.js';
import type { Value } from './values.js';

const DATE_AND_TIME = /^\d{4}-\d\d?-\d\d?(?:[Tt]|[ \t]+)\d\d?:\d\d:\d\d(?:\.\d*)?(?:[ \t]*(?:Z|[-+]\d\d?(?::\d\d)?))?$/;

/** A template gets Python's own values: 1.0 stays a float, and a time would be printed unlike its text. */
const IN_TEMPLATE: YamlDialect = {
  ...PYYAML,
  value: (text) => (DATE_AND_TIME.test(text) ? undefined : pythonScalar(text)),
  badValue: 'a date with a time, an infinite number or an integer over 64 bits needs quotes',
};

function withDicts(json: Json): Value {
  if (typeof json !== 'object' || json === null) return json;
  if (Array.isArray(json)) return json.map(withDicts);
  return new Map(entriesOf(json).map(([key, value]) => [key, withDicts(value)]));
}

/** The first document. Unlike `parseDocuments` it does not wait, since a filter cannot. */
export function parseYaml(text: string): Value {
  const reading = new Reading(withLineFeeds(text), '', undefined, IN_TEMPLATE);
  for (const span of splitDocuments(reading)) {
    const value = readAnyYaml(reading, span);
    if (value !== null) return withDicts(value);
  }
  return null;
}
