import { overLimit } from '../../manifest/limits.js';
import { parseDocuments } from '../../manifest/parse.js';
import { decodeText } from '../../manifest/text.js';
import { type Json, listAt, numberAt, stringAt } from '../../model/json.js';
import { type Problem, TrueupError } from '../../model/problem.js';
import type { Fetcher, PinnedChart } from '../../sources/fetcher.js';
import type { Tree, TreeEntry } from '../../sources/tree.js';
import { filesIn, joinInside, locate, parentOf, readOne, type TreeNode } from '../files.js';
import { CHART, namesIn } from '../markers.js';

/** A dependency that is not in git. */
export type Download = Pick<PinnedChart, 'pin' | 'archive'> & { into: string };

/** A chart as `helm dependency build` would leave it. */
export interface Chart {
  /** By name in the chart's folder. */
  files: Map<string, TreeEntry>;
  downloads: Download[];
  /** Its own folder, and those of its `file://` dependencies. */
  folders: string[];
  warnings: Problem[];
}

const MAX_LOCAL_CHARTS = 500;
const NAME = /^\w[\w.-]*$/;
const EXACT_VERSION = /^v?\d+\.\d+\.\d+([-+][\w.+-]+)?$/;

function refusal(message: string, source: string): TrueupError {
  return new TrueupError('chart-dependency', message, source);
}

async function documentIn(tree: Tree, entry: TreeEntry | undefined): Promise<Json | undefined> {
  return (
    entry && (await parseDocuments(decodeText(await readOne(tree, entry), entry.path), entry.path)).documents[0]?.value
  );
}

/** One for each copy of the dependency under charts/; empty text where a file's name does not tell. */
function vendoredVersions(tree: Tree, { files }: Chart, prefix: string, name: string): Promise<string[]> {
  const stem = `${prefix}charts/${name}`;
  const versions = [...files].flatMap(([file, entry]) => {
    const match = file.startsWith(stem) && /^(?:-(v?\d[^/]*))?(\.tgz|\/Chart\.yaml)$/.exec(file.slice(stem.length));
    if (!match) return [];
    return match[2] === '.tgz'
      ? (match[1] ?? '')
      : documentIn(tree, entry).then((chart) => stringAt(chart, 'version') ?? '');
  });
  return Promise.all(versions);
}

/** Helm takes whatever lies under charts/, so an upgrade in Chart.yaml alone changes nothing. */
function staleCopy(dependency: Json, versions: string[], source: string): Problem[] {
  const [name, wanted = ''] = ['name', 'version'].map((key) => stringAt(dependency, key));
  const fits = (version: string): boolean => version === '' || version.replace(/^v/, '') === wanted.replace(/^v/, '');
  if (!EXACT_VERSION.test(wanted) || versions.some(fits)) return [];
  const message = `the dependency ${name} is listed at ${wanted}, but ${versions[0]} from charts/ is what is rendered: run helm dependency update`;
  return [{ code: 'stale-dependency', message, source }];
}

/** As with `helm dependency build`, Chart.lock decides within a range. Without it the range follows the repository. */
function wantedVersion(dependency: Json, locked: Json | undefined, source: string): string | undefined {
  const wanted = stringAt(dependency, 'version') ?? numberAt(dependency, 'version')?.toString();
  if (!locked || EXACT_VERSION.test(wanted ?? '')) return wanted;
  const version = stringAt(locked, 'version') ?? '';
  if (EXACT_VERSION.test(version)) return version;
  throw refusal(
    `the lock file has no exact version of ${stringAt(dependency, 'name')}: run helm dependency update`,
    source,
  );
}

export async function chartOf(tree: Tree, root: TreeNode, fetcher: Fetcher): Promise<Chart> {
  const chart: Chart = { files: new Map(), downloads: [], folders: [], warnings: [] };

  async function complete(prefix: string, folder: string, above: string[]): Promise<void> {
    const read = async (...names: string[]): Promise<Json[]> => {
      const documents = await Promise.all(names.map((name) => documentIn(tree, chart.files.get(prefix + name))));
      return documents.flatMap((document) => listAt(document, 'dependencies'));
    };
    const source = joinInside(folder, CHART);
    const [dependencies, locked] = await Promise.all([
      read(CHART, 'requirements.yaml'),
      read('Chart.lock', 'requirements.lock'),
    ]);
    for (const dependency of dependencies) {
      const [name = '', repository = ''] = [stringAt(dependency, 'name'), stringAt(dependency, 'repository')];
      // With no repository it must be under charts/ by some name, and helm says so if it is not.
      if (repository === '') continue;
      const vendored = await vendoredVersions(tree, chart, prefix, name);
      if (vendored.length > 0) {
        chart.warnings.push(...staleCopy(dependency, vendored, source));
        continue;
      }
      if (!NAME.test(name)) throw refusal(`"${name}" is not a chart's name`, source);
      if (!repository.startsWith('file://')) {
        // One chart may be listed under several aliases, each at its own version. The lock keeps their order.
        const named = (list: Json[]): Json[] => list.filter((entry) => stringAt(entry, 'name') === name);
        const version = wantedVersion(dependency, named(locked)[named(dependencies).indexOf(dependency)], source);
        const { pin, archive } = await fetcher.chart({ repository, name, version, source });
        chart.downloads.push({
          pin,
          archive,
          into: `${prefix}charts/${name}-${pin.version.replace(/[^\w.+-]/g, '_')}.tgz`,
        });
        continue;
      }
      const node = await locate(tree, joinInside(folder, repository.slice('file://'.length), source));
      if (!node || namesIn(node, [CHART]).length === 0) throw refusal(`there is no chart at ${repository}`, source);
      if (above.includes(node.real)) throw refusal(`the dependency ${name} depends on this chart in turn`, source);
      await add(node, `${prefix}charts/${name}/`, above);
    }
  }

  async function add(node: TreeNode, prefix: string, above: string[]): Promise<void> {
    if (chart.folders.push(node.real) > MAX_LOCAL_CHARTS)
      throw overLimit(`it holds over ${MAX_LOCAL_CHARTS} charts`, root.real);
    const found = await filesIn(tree, node);
    for (const { name, entry } of found) chart.files.set(prefix + name, entry);
    for (const { name, entry } of found.filter((file) => /^(charts\/[^/]+\/)*Chart\.yaml$/.test(file.name))) {
      await complete(prefix + name.slice(0, -CHART.length), parentOf(entry.path), [...above, node.real]);
    }
  }

  await add(root, '', []);
  return chart;
}
