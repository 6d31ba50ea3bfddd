import { digest } from '../../manifest/json.js';
import type { ReleaseHost } from '../../model/app.js';
import type { Pin } from '../../model/pin.js';
import { TrueupError } from '../../model/problem.js';
import type { ReleaseRecord } from '../../model/release.js';
import { findProgram } from '../../programs/run.js';
import type { TreeEntry } from '../../sources/tree.js';
import { joinInside, locate, readAll, type TreeNode } from '../files.js';
import { CHART } from '../markers.js';
import type { RenderJob, RenderRequest } from '../types.js';
import type { Renderer } from '../versions.js';
import { type Chart, chartOf } from './chart.js';
import { defaultValues } from './defaults.js';
import { Lookups } from './lookups.js';
import { revisionsOn } from './revision.js';
import { type ChartInputs, template } from './template.js';

function releaseName({ app }: RenderRequest, source: string): string {
  if (app.helm?.release) return app.helm.release;
  if (!app.renamed) return app.name;
  const message =
    'the app has previous_names, and a new release name would rename its objects: set helm.release to the one in use';
  throw new TrueupError('release-name', message, source);
}

async function valuesFile({ tree }: RenderRequest, folder: string, name: string): Promise<TreeEntry> {
  // As in Argo CD, a leading slash means the repository's root.
  const path = name.startsWith('/') ? joinInside('', name.slice(1)) : joinInside(folder, name);
  const file = (await locate(tree, path))?.file;
  if (file) return file;
  throw new TrueupError('missing-path', `helm.values names "${name}", and there is no file ${path} in this commit`);
}

/** If it does not, a new CRD on the cluster is no reason to render again. Packed charts are assumed to read them. */
async function readsCapabilities(
  { tree }: RenderRequest,
  chart: Chart,
  values: TreeEntry[],
  folder: string,
): Promise<boolean> {
  if (chart.downloads.length > 0 || [...chart.files.keys()].some((name) => name.endsWith('.tgz'))) return true;
  const texts = [...chart.files].filter(([name]) => !name.startsWith('crds/'));
  const contents = await readAll(
    tree,
    new Map([...texts, ...values.map((entry) => [`/${entry.path}`, entry] as const)]),
    folder,
  );
  return [...contents.values()].some((bytes) => bytes.includes('Capabilities'));
}

/** The revision is an input like any other, for a chart whose objects can depend on it. */
async function releasePins(name: string, record: ReleaseRecord | undefined, lookups: Lookups): Promise<Pin[]> {
  if (!record?.secret) return [];
  const found = await Promise.all(record.lookups.map((query) => lookups.pin(query)));
  return [{ kind: 'release', name, version: String(record.revision) }, ...found];
}

/** A chart that never asks for its revision still counts them, since a later version of it may ask. */
async function countedRelease(host: ReleaseHost, { name, namespace, input }: ChartInputs): Promise<ReleaseRecord> {
  const { revision, isInstall } =
    host.record?.input === input ? host.record : (await revisionsOn(host, name, namespace)).next;
  return { revision, isInstall, input, lookups: [], secret: host.record?.secret };
}

export async function chartJob(request: RenderRequest, node: TreeNode): Promise<RenderJob> {
  const { tree, app, namespace = 'default' } = request;
  const folder = node.real;
  const source = joinInside(folder, CHART);
  const name = releaseName(request, source);
  const chart = await chartOf(tree, node, request.fetcher);
  const values = await Promise.all(
    (app.helm?.values ?? []).map((file) => valuesFile(request, request.chart ? request.path : folder, file)),
  );
  const parameters = await Promise.all(
    (app.helm?.parameters ?? []).map(async (parameter) => ({
      ...parameter,
      file:
        'file' in parameter
          ? await valuesFile(request, request.chart ? request.path : folder, parameter.file)
          : undefined,
    })),
  );
  const [cluster, host] = await Promise.all([request.capabilities?.(), request.releaseHost?.()]);
  const capabilities = cluster && {
    kubeVersion: cluster.kubeVersion,
    apiVersions: (await readsCapabilities(request, chart, values, folder)) ? cluster.apiVersions.toSorted() : [],
  };
  const reads = app.helm?.asTemplate ? undefined : host;
  const lookups = new Lookups(async (query) => reads?.lookup(query) ?? { namesOwnObject: false, found: [] });
  const own = {
    name,
    namespace,
    asTemplate: app.helm?.asTemplate,
    pyyaml: app.helm?.pyyaml,
    renews: app.helm?.generated === 'renew' || undefined,
    files: [...chart.files].map(([file, { path, id }]) => [file, path, id]),
    values: values.map(({ path, id }) => [path, id]),
    set: app.helm?.set,
    parameters:
      parameters.length > 0 ? parameters.map(({ file, ...rest }) => ({ ...rest, file: file?.id })) : undefined,
    skipSchema: app.helm?.skipSchema,
    secretValues: request.secretValues?.id,
    skipCrds: app.helm?.crds === 'skip' || undefined,
    downloads: chart.downloads.map(({ into, pin }) => [into, pin.digest ?? '']),
    keys: request.keys,
    vars: request.vars,
  };
  const input = { ...own, capabilities };
  // Whoever reads the stored hash could test guesses against it, so it leaves out what may be a secret's plain text.
  const stored = request.secretsInEdits?.length
    ? { ...own, values: values.map(({ path }) => path), set: undefined, parameters: undefined }
    : own;
  const inputs: ChartInputs = {
    name,
    namespace,
    folder,
    chart,
    values,
    parameters,
    capabilities,
    host,
    lookups,
    input: digest(stored),
  };
  const linked = [...chart.files.values()].filter(
    ({ path }) => !chart.folders.some((own) => own === '' || path.startsWith(`${own}/`)),
  );
  const program = await findProgram('helm');
  const helm: Renderer | undefined = program ? { name: 'helm', program } : undefined;
  return {
    input,
    pins: [
      ...chart.downloads.map(({ pin }) => pin),
      ...(helm ? [await request.versions.lastKnown(helm)] : []),
      ...(await releasePins(name, host?.record, lookups)),
    ],
    paths: [
      ...chart.folders,
      ...[...values, ...parameters.flatMap(({ file }) => file ?? []), ...linked].map(({ path }) => path),
    ],
    places: [
      { use: 'chart', folder: request.chart ? undefined : folder, defaults: () => defaultValues(tree, chart, folder) },
      ...values.map(({ path }) => ({ use: 'values-file', file: path }) as const),
    ],
    async run() {
      if (!helm) throw new TrueupError('missing-program', 'a chart needs helm on PATH, and it is not', source);
      const rendering = await request.cache.render(
        helm,
        input,
        () => template(helm, inputs, request),
        // `id` may be the same for other secrets.
        `${request.app.name} ${digest(request.secretValues?.values ?? null)}`,
      );
      if (!host) return rendering;
      const release = rendering.release ?? { record: await countedRelease(host, inputs) };
      return {
        ...rendering,
        release,
        pins: [...(rendering.pins ?? []), ...(await releasePins(name, release.record, lookups))],
      };
    },
  };
}
