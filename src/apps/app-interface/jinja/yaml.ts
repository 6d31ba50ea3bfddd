import { readAnyYaml } from '../../../manifest/general-yaml.js';
import { Reading } from '../../../manifest/reading.js';
import { splitDocuments, withLineFeeds } from '../../../manifest/split.js';
import type { Json } from '../../../model/json.js';

/** The first document. Unlike `parseDocuments` it does not wait, since a filter cannot. */
export function parseYaml(text: string): Json {
  const reading = new Reading(withLineFeeds(text), '');
  for (const span of splitDocuments(reading)) {
    const value = readAnyYaml(reading, span);
    if (value !== null) return value;
  }
  return null;
}
