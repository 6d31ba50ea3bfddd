import { loadManifests } from '../../src/manifest/load.js';
import { parseDocuments } from '../../src/manifest/parse.js';

export const HEAD = 'apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: web\n';

export function load(content: string | Buffer) {
  return loadManifests(Buffer.from(content), 'a.yaml');
}

export async function valuesOf(text: string) {
  return (await parseDocuments(text, 'a.yaml')).documents.map(({ value }) => value);
}

/** Problems as `file:line: message`. */
export function said(problems) {
  return problems.map(({ source, message }) => `${source}: ${message}`);
}
