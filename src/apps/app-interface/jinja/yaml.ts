import { STANDARD, type YamlDialect } from '../../../manifest/dialect.js';
import { readAnyYaml } from '../../../manifest/general-yaml.js';
import { PYYAML, pythonScalar } from '../../../manifest/pyyaml.js';
import { Reading } from '../../../manifest/reading.js';
import { splitDocuments, withLineFeeds } from '../../../manifest/split.js';
import { fromJson, type Value } from './values.js';

const DATE_AND_TIME = /^\d{4}-\d\d?-\d\d?(?:[Tt]|[ \t]+)\d\d?:\d\d:\d\d(?:\.\d*)?(?:[ \t]*(?:Z|[-+]\d\d?(?::\d\d)?))?$/;

/** A template gets Python's own values: 1.0 stays a float, and a time or bytes would be printed unlike their text. */
const IN_TEMPLATE: YamlDialect = {
  ...PYYAML,
  value: (text, tag) => (DATE_AND_TIME.test(text) ? undefined : pythonScalar(text, tag)),
  badValue: 'a date with a time, an infinite number or an integer over 64 bits needs quotes',
  allowsTag: (tag) => PYYAML.allowsTag(tag) && tag !== `${STANDARD}binary`,
};

/** The first document. Unlike `parseDocuments` it does not wait, since a filter cannot. */
export function parseYaml(text: string): Value {
  const reading = new Reading(withLineFeeds(text), '', undefined, IN_TEMPLATE);
  for (const span of splitDocuments(reading)) {
    const value = readAnyYaml(reading, span);
    if (value !== null) return fromJson(value, (float) => float);
  }
  return null;
}
