// qontract-reconcile reads an OpenShift template with PyYAML, and hands it to oc as JSON.
import { serialize } from '../../../manifest/json.js';
import { checkSize } from '../../../manifest/limits.js';
import { type LineFinder, lineFinder, parseDocuments } from '../../../manifest/parse.js';
import { PYYAML } from '../../../manifest/pyyaml.js';
import { decodeText } from '../../../manifest/text.js';
import type { Json, Path } from '../../../model/json.js';
import { childrenOf } from '../../../model/paths.js';
import { placeOf } from '../../../model/problem.js';
import { readTemplate, type Template } from '../../../render/openshift-template.js';

/** JSON in which each field is on the line that it has in the file, so that an error names that line. */
function onSameLines(document: Json, lineOf: LineFinder): string {
  let line = 1;
  const write = (value: Json, path: Path, key = ''): string => {
    const gap = '\n'.repeat(Math.max((lineOf(0, path) ?? 0) - line, 0));
    line += gap.length;
    if (typeof value !== 'object' || value === null) return `${gap}${key}${serialize(value)}`;
    const isList = Array.isArray(value);
    const members = childrenOf(value).map(([step, child]) =>
      write(child, [...path, step], isList ? '' : `${serialize(step)}: `),
    );
    return `${gap}${key}${isList ? `[${members}]` : `{${members}}`}`;
  };
  return write(document, []);
}

export async function templateIn(bytes: Buffer, file: string): Promise<Template> {
  checkSize(bytes.length, file);
  const text = decodeText(bytes, file);
  const { documents, warnings } = await parseDocuments(text, file, undefined, PYYAML);
  const read = (write: (value: Json) => string): Promise<Template> =>
    readTemplate(Buffer.from(documents.map(({ value }) => write(value)).join('\n---\n')), file);
  // Lines cost a second, slower parse.
  const template = await read(serialize).catch(async () => {
    const lineOf = await lineFinder(text, PYYAML);
    return read((value) => onSameLines(value, lineOf));
  });
  return {
    ...template,
    warnings,
    placeOf: async (path) => placeOf({ source: file, line: (await lineFinder(text, PYYAML))(0, path) ?? 1 }),
  };
}
