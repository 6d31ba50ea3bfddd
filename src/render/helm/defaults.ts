import { parseDocuments } from '../../manifest/parse.js';
import { decodeText } from '../../manifest/text.js';
import { type JsonObject, listAt, objectAt, stringAt } from '../../model/json.js';
import { mergeDeep } from '../../model/paths.js';
import type { Tree } from '../../sources/tree.js';
import { readAll } from '../files.js';
import { CHART } from '../markers.js';
import { type ChartFiles, openChart } from './archive.js';
import type { Chart } from './chart.js';

async function documentOf({ files }: ChartFiles, name: string): Promise<JsonObject> {
  const bytes = files.get(name);
  return objectAt(bytes && (await parseDocuments(decodeText(bytes, name), name)).documents[0]?.value) ?? {};
}

async function valuesOf(chart: ChartFiles): Promise<JsonObject> {
  const listed = await Promise.all([CHART, 'requirements.yaml'].map((name) => documentOf(chart, name)));
  const dependencies = listed.flatMap((document) => listAt(document, 'dependencies'));
  let below: JsonObject = {};
  for (const subchart of chart.subcharts.values()) {
    const name = stringAt(await documentOf(subchart, CHART), 'name') ?? '';
    const aliases = dependencies.filter((each) => stringAt(each, 'name') === name);
    const values = await valuesOf(subchart);
    for (const key of aliases.length > 0 ? aliases.map((each) => stringAt(each, 'alias') ?? name) : [name])
      below = { ...below, [key]: values };
  }
  return mergeDeep(below, await documentOf(chart, 'values.yaml'));
}

/** The values that a chart has when it is given none, with each subchart's under its name or alias. */
export async function defaultValues(tree: Tree, chart: Chart, folder: string): Promise<JsonObject> {
  const files = await readAll(tree, chart.files, folder);
  for (const { into, archive } of chart.downloads) files.set(into, await archive());
  return valuesOf(await openChart(files, folder));
}
