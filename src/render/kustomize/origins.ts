// What `buildMetadata` says of a remote base. The build reads it from a folder, and kustomize would have named its repository.
import { isObject, type Json, stringAt } from '../../model/json.js';
import { withValue } from '../../model/paths.js';
import type { GitAddress } from './address.js';

const ANNOTATIONS = ['config.kubernetes.io/origin', 'alpha.config.kubernetes.io/transformations'];
const FILE = /^([- ]*)(path|configuredIn): (?:\.\.\/)*(\.remote\/[^/]+)\/(.*)$/gm;

/** `bases` has the address that each folder was fetched from. */
export function withRemoteOrigins(object: Json, bases: ReadonlyMap<string, GitAddress>): Json {
  const named = (line: string, start: string, key: string, folder: string, file: string): string => {
    const base = bases.get(folder);
    if (!base) return line;
    // Kustomize writes YAML, so a ref that reads as a number is in quotes.
    const ref = base.ref && `ref: ${Number.isNaN(Number(base.ref)) ? base.ref : JSON.stringify(base.ref)}`;
    const place = [`repo: ${base.url}`, ...(ref ? [ref] : [])];
    const lines = key === 'path' ? [`path: ${file}`, ...place] : [...place, `${key}: ${file}`];
    return start + lines.join(`\n${start.replace('-', ' ')}`);
  };
  return ANNOTATIONS.reduce((value, key) => {
    const text = stringAt(value, 'metadata', 'annotations', key);
    return text && isObject(value)
      ? withValue(value, ['metadata', 'annotations', key], text.replace(FILE, named))
      : value;
  }, object);
}
