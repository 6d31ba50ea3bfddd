// A kustomization's `helmCharts`. Each is rendered as any chart is, and kustomize gets the objects as a file.
import * as z from 'zod/mini';
import { serialize } from '../../manifest/json.js';
import type { Capabilities } from '../../model/app.js';
import { type Json, type JsonObject, listAt, stringAt } from '../../model/json.js';
import { TrueupError } from '../../model/problem.js';
import { mounted, treeOfFiles } from '../../sources/mount.js';
import type { Tree } from '../../sources/tree.js';
import { joinInside, locate, type TreeNode } from '../files.js';
import type { RenderJob, RenderRequest } from '../types.js';
import { type Located, REMOTE_FOLDER, type References } from './remote.js';

const text = z.nullish(z.string());
const flag = z.nullish(z.boolean());

const helmChart = z.strictObject({
  name: z.string().check(z.minLength(1)),
  version: text,
  digest: text,
  repo: text,
  releaseName: text,
  nameTemplate: z.nullish(z.string().check(z.refine((name) => !name.includes('{{'), 'must be plain text'))),
  namespace: text,
  valuesFile: text,
  valuesInline: z.nullish(z.record(z.string(), z.unknown())),
  valuesMerge: z.nullish(z.enum(['merge', 'override', 'replace'])),
  additionalValuesFiles: z.nullish(z.array(z.string())),
  apiVersions: z.nullish(z.array(z.string())),
  kubeVersion: text,
  includeCRDs: flag,
  skipHooks: flag,
  skipTests: flag,
  devel: flag,
  debug: flag,
});

type HelmChart = z.output<typeof helmChart>;

const INLINE_VALUES = '.trueup-values';

function checked(entry: Json, index: number): HelmChart {
  const result = helmChart.safeParse(entry);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  const fault =
    issue?.code === 'unrecognized_keys'
      ? `has the unknown key "${issue.keys[0]}"`
      : `has no valid ${issue?.path.join('.') || 'form'}`;
  throw new TrueupError('bad-kustomization', `helmCharts[${index}] ${fault}`);
}

/** Kustomize takes a chart that lies under `chartHome`, whatever its version, and fetches only one that does not. */
async function findChart(
  { fetcher }: RenderRequest,
  folder: Located,
  home: string,
  { name, version, repo, digest, devel }: HelmChart,
): Promise<{ tree: Tree; node: TreeNode; chart?: RenderRequest['chart'] }> {
  const path = joinInside(folder.real, `${home}/${version && repo ? `${name}-${version}/` : ''}${name}`);
  const node = await locate(folder.tree, path);
  if (node && !node.file) return { tree: folder.tree, node };
  if (!repo) throw new TrueupError('missing-path', `helmCharts gives no repo for ${name}, and there is no ${path}`);
  const chart = await fetcher.chart({
    repository: repo,
    name,
    version: version || (devel ? '>0.0.0-0' : undefined),
    digest: digest || undefined,
  });
  const place = `${REMOTE_FOLDER}/${name.replace(/\W/g, '-')}.tgz`;
  const tree = mounted(folder.tree, { [place]: chart.tree });
  return { tree, node: (await locate(tree, place)) as TreeNode, chart };
}

/** Weakest first. With `merge` the file, or else the chart's own values, win over the inline ones. */
function valuesOrder(chart: HelmChart, file: string | undefined, inline: string, own: string[]): string[] {
  const files = file ? [file] : [];
  if (Object.keys(chart.valuesInline ?? {}).length === 0) return files;
  if (chart.valuesMerge === 'replace') return [inline];
  return chart.valuesMerge === 'merge' ? [inline, ...(file ? files : own)] : [...files, inline];
}

function capabilitiesFor(request: RenderRequest, chart: HelmChart): RenderRequest['capabilities'] {
  if (!chart.kubeVersion && !chart.apiVersions?.length) return request.capabilities;
  return async (): Promise<Capabilities> => {
    const known = await (request.capabilities?.() ??
      (await import('../helm/capabilities.js')).capabilitiesWithoutCluster(request));
    return {
      kubeVersion: chart.kubeVersion || known.kubeVersion,
      apiVersions: [...new Set([...known.apiVersions, ...(chart.apiVersions ?? [])])],
    };
  };
}

interface ChartContext {
  request: RenderRequest;
  references: References;
  folder: Located;
  kustomization: JsonObject;
}

async function jobFor(
  chart: HelmChart,
  { request, references, folder, kustomization }: ChartContext,
): Promise<RenderJob> {
  const home = stringAt(kustomization, 'helmGlobals', 'chartHome') || 'charts';
  const found = await findChart(request, folder, home, chart);
  const pathOf = async (name: string): Promise<string> => (await references.follow(folder, name, false)).real;
  const file = chart.valuesFile ? await pathOf(chart.valuesFile) : undefined;
  const additional = await Promise.all((chart.additionalValuesFiles ?? []).map(pathOf));
  const own = found.node.entries.map(({ path }) => path).filter((path) => path === `${found.node.real}/values.yaml`);
  const values = [...valuesOrder(chart, file, `${INLINE_VALUES}/valuesInline`, own), ...additional];
  const bytes = Buffer.from(serialize((chart.valuesInline ?? {}) as JsonObject));
  const inline = treeOfFiles('', new Map([['valuesInline', { type: 'file', bytes }]]));
  const { chartJob } = await import('../helm/index.js');
  const job = await chartJob(
    {
      ...request,
      tree: mounted(found.tree, { ...references.mounts, [INLINE_VALUES]: inline }),
      chart: found.chart,
      namespace: chart.namespace || stringAt(kustomization, 'namespace') || request.namespace,
      app: {
        ...request.app,
        helm: {
          release: chart.releaseName || chart.nameTemplate || 'release-name',
          values: values.map((path) => `/${path}`),
          crds: chart.includeCRDs ? 'update' : 'skip',
          asTemplate: true,
          repositories: [],
        },
      },
      capabilities: capabilitiesFor(request, chart),
      releaseHost: undefined,
    },
    found.node,
  );
  return {
    input: [job.input, chart.skipHooks ?? false],
    pins: [...job.pins, ...(found.chart ? [found.chart.pin] : [])],
    paths: job.paths.filter((path) => !path.startsWith(INLINE_VALUES)),
    async run() {
      const rendering = await job.run();
      const resources = rendering.resources
        .filter(({ resource }) => !chart.skipHooks || !resource.metadata.annotations?.['helm.sh/hook'])
        // To kustomize they are objects like any other.
        .map(({ chartCrd, ...desired }) => desired);
      // With kustomize, `lookup` finds nothing even where there is a cluster.
      return { ...rendering, resources, warnings: rendering.warnings.filter(({ code }) => code !== 'lookup-offline') };
    },
  };
}

export function chartJobs(context: ChartContext): Promise<RenderJob>[] {
  return listAt(context.kustomization, 'helmCharts').map(async (entry, index) =>
    jobFor(checked(entry, index), context),
  );
}
