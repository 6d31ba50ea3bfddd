import type { Pin } from '../../model/pin.js';
import { TrueupError } from '../../model/problem.js';
import { findProgram } from '../../programs/run.js';
import type { TreeEntry } from '../../sources/tree.js';
import { joinInside, locate, readAll, type TreeNode } from '../files.js';
import { CHART } from '../markers.js';
import type { RenderJob, RenderRequest } from '../types.js';
import type { Renderer } from '../versions.js';
import { type Chart, chartOf } from './chart.js';
import { type Release, template } from './template.js';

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

function withoutLogin(address: string): string {
  return address.replace(/\/\/[^/]*@/, '//');
}

export async function chartJob(request: RenderRequest, node: TreeNode): Promise<RenderJob> {
  const { tree, app, namespace = 'default' } = request;
  const folder = node.real;
  const source = joinInside(folder, CHART);
  const name = releaseName(request, source);
  const chart = await chartOf(tree, node, app.helm?.repositories ?? []);
  const values = await Promise.all((app.helm?.values ?? []).map((file) => valuesFile(request, folder, file)));
  const capabilities = await request.capabilities?.();
  const apis =
    capabilities && (await readsCapabilities(request, chart, values, folder)) ? capabilities.apiVersions : [];
  const flags = [
    `--namespace=${namespace}`,
    ...(capabilities ? [`--kube-version=${capabilities.kubeVersion}`] : []),
    ...apis.toSorted().map((api) => `--api-versions=${api}`),
  ];
  const release: Release = { name, folder, chart, values, flags };
  const input = {
    name,
    flags,
    files: [...chart.files].map(([file, { path, id }]) => [file, path, id]),
    values: values.map(({ path, id }) => [path, id]),
    set: app.helm?.set,
    skipCrds: app.helm?.crds === 'skip' || undefined,
    downloads: chart.downloads,
    keys: request.keys,
    vars: request.vars,
  };
  const linked = [...chart.files.values()].filter(
    ({ path }) => !chart.folders.some((own) => own === '' || path.startsWith(`${own}/`)),
  );
  const program = await findProgram('helm');
  const helm: Renderer | undefined = program ? { name: 'helm', program } : undefined;
  const downloads = chart.downloads.map(
    ({ repository, name, version }): Pin => ({
      kind: 'chart',
      name: withoutLogin(`${repository}/${name}`),
      ref: version,
      version,
    }),
  );
  return {
    input,
    pins: [...downloads, ...(helm ? [await request.versions.lastKnown(helm)] : [])],
    paths: [...chart.folders, ...[...values, ...linked].map(({ path }) => path)],
    async run() {
      if (!helm) throw new TrueupError('missing-program', 'a chart needs helm on PATH, and it is not', source);
      return request.cache.render(helm, input, () => template(helm.program, release, request));
    },
  };
}
