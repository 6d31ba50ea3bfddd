import { serialize } from '../../manifest/json.js';
import { refuseLfsPointer } from '../../manifest/lfs.js';
import { firstSyntaxError } from '../../manifest/parse.js';
import { PYYAML } from '../../manifest/pyyaml.js';
import { decodeText } from '../../manifest/text.js';
import type { Capabilities, ReleaseHost, Rendering } from '../../model/app.js';
import { type Problem, TrueupError } from '../../model/problem.js';
import { type AlteredCopies, markDerivedSecrets } from '../../secrets/sops/derived.js';
import { markSecretValues } from '../../secrets/sops/trace.js';
import type { TreeEntry } from '../../sources/tree.js';
import type { BuildResult } from '../cache.js';
import { joinInside, readAll } from '../files.js';
import { CHART } from '../markers.js';
import { merged } from '../rendering.js';
import type { RenderRequest } from '../types.js';
import type { Renderer } from '../versions.js';
import { type ChartFiles, openChart } from './archive.js';
import { builtInCapabilities, crdFilesIn } from './capabilities.js';
import type { Chart } from './chart.js';
import { draft, rerender } from './draft.js';
import { recallStandIn, STAND_IN_TIME } from './generated/stand-in.js';
import { describeLookup, type Lookups } from './lookups.js';
import { FIRST_REVISION, nothingKept, type RenderedRevision, renderRevision, unlessRefused } from './revision.js';
import { type HelmCommand, type Replaced, type RunChart, relayedRunner, rewrittenChart, runPlain } from './run.js';
import { type ChartScan, scanChart } from './scan.js';
import { secretValuesOf, valuesOf } from './values.js';

export interface ChartInputs {
  /** The release's. */
  name: string;
  namespace: string;
  folder: string;
  chart: Chart;
  values: TreeEntry[];
  parameters: { flag: string; name: string; value?: string; file?: TreeEntry }[];
  /** Both are absent with no cluster. */
  capabilities?: Capabilities;
  host?: ReleaseHost;
  lookups: Lookups;
  /** As in `ReleaseRecord`. */
  input: string;
}

const SECRET_VALUES = 'values-secret';
const READ_BY_HELM = /^values-|\/(templates|crds)\/|\.(tgz|ya?ml|json)$/;

/** The one encoding that Helm cannot read. */
function isUtf16(bytes: Buffer): boolean {
  return ['fffe', 'feff'].includes(bytes.toString('hex', 0, 2));
}

async function inputsOf(
  release: ChartInputs,
  request: RenderRequest,
): Promise<{ files: Map<string, Buffer>; secrets?: string[]; altered: Map<string, AlteredCopies> }> {
  const { chart, values, parameters, folder } = release;
  const entries = new Map([
    ...[...chart.files].map(([name, entry]) => [`chart/${name}`, entry] as const),
    ...values.map((entry, i) => [`values-${i}`, entry] as const),
    ...parameters.flatMap(({ file }, i) => (file ? [[`parameter-${i}`, file] as const] : [])),
  ]);
  const files = await readAll(request.tree, entries, folder);
  // A logo in LFS does no harm to a chart that reads none of its other files.
  const readsFiles = [...files.values()].some((bytes) => bytes.includes('Files'));
  const altered = new Map<string, AlteredCopies>();
  let secrets = request.secretsInEdits?.length ? request.secretsInEdits : undefined;
  for (const [name, { path }] of entries) {
    const stored = files.get(name) as Buffer;
    if (readsFiles || READ_BY_HELM.test(name))
      refuseLfsPointer(stored, path, 'take it out of LFS, or list it in .helmignore');
    if (/\/(templates|crds)\//.test(name) && isUtf16(stored)) files.set(name, Buffer.from(decodeText(stored, path)));
    // A fetched chart's own values are somebody else's text, in which `${name}` is none of our variables.
    if (!name.startsWith('values-') && (name !== 'chart/values.yaml' || request.chart)) continue;
    const read = await valuesOf(stored, path, request);
    files.set(name, read.bytes);
    altered.set(name, read.altered);
    if (read.secrets) secrets = [...(secrets ?? []), ...read.secrets];
  }
  if (request.app.helm?.set) files.set('helm.set', Buffer.from(serialize(request.app.helm.set)));
  if (request.secretValues) {
    const hidden = secretValuesOf(request.secretValues);
    files.set(SECRET_VALUES, hidden.bytes);
    altered.set(SECRET_VALUES, hidden.altered);
    secrets = [...(secrets ?? []), ...hidden.secrets];
  }
  for (const wanted of chart.downloads) files.set(`chart/${wanted.into}`, await wanted.archive());
  return { files, secrets, altered };
}

function failure(stderr: string, { folder, values }: ChartInputs, sourceOf: (name: string) => string): TrueupError {
  const said = stderr
    .replace(/^(Use --debug flag.*|level=(WARN|INFO).*)$/gm, '')
    .replace(/\bvalues-(\d+)\b/g, (whole, i) => values[Number(i)]?.path ?? whole)
    .trim()
    .replace(/^Error: /, '');
  const [, template, line] = /[\w.-]+\/((?:charts\/[^/\s]+\/)*templates\/[^\s:)"]+)(?::(\d+))?/.exec(said) ?? [];
  const source = template ? sourceOf(template) + (line ? `:${line}` : '') : joinInside(folder, CHART);
  return new TrueupError('helm-failed', `helm: ${said}`, source);
}

function argsFor(
  { name, namespace, values, parameters }: ChartInputs,
  { app, secretValues }: RenderRequest,
  skipSchema: boolean,
): string[] {
  return [
    `--namespace=${namespace}`,
    ...(app.helm?.crds === 'skip' ? [] : ['--include-crds']),
    ...values.map((_, i) => `--values=values-${i}`),
    ...(app.helm?.set ? ['--values=helm.set'] : []),
    ...(secretValues ? [`--values=${SECRET_VALUES}`] : []),
    ...parameters.map((each, i) => `--${each.flag}=${each.name}=${each.value ?? `parameter-${i}`}`),
    ...(skipSchema || app.helm?.skipSchema ? ['--skip-schema-validation'] : []),
    ...['--', name, './chart'],
  ];
}

/** A rendering, and the means to make it again from altered values. */
interface Rendered {
  rendering: Rendering;
  varies: boolean;
  again(replaced: Replaced): Promise<Rendering>;
}

/** With no cluster it is an install, and `lookup` finds nothing. Generated values are new or, when sealed, stand-ins. */
async function renderAlone(
  run: RunChart,
  { lookups, namespace }: ChartInputs,
  source: string,
  sealed: boolean,
): Promise<RenderedRevision & { varies: boolean }> {
  const request = {
    revision: FIRST_REVISION,
    namespace,
    time: new Date().toISOString(),
    lookup: lookups.reader(),
    keep: nothingKept,
  };
  const withStandIns = { ...request, time: STAND_IN_TIME, keep: async () => () => recallStandIn };
  // A chart that parses or decrypts what it generated refuses a stand-in.
  const done = (sealed && (await draft(run, withStandIns).catch(unlessRefused))) || (await draft(run, request));
  const asked = [...done.calls.lookups.values()].map(({ query }) => describeLookup(query));
  const message = `the chart looks up ${asked.join(', ')}. With no cluster it finds nothing, so a sync may render it differently`;
  const warnings = asked.length > 0 ? [{ code: 'lookup-offline', message, source }] : [];
  return { rendering: merged([done.rendering, { warnings }]), draft: done, varies: done.varies };
}

async function renderRelayed(
  helm: Renderer,
  inputs: ChartInputs,
  request: RenderRequest,
  command: HelmCommand,
  { chart, scan, skipSchema }: { chart: ChartFiles; scan: ChartScan; skipSchema: boolean },
): Promise<Rendered> {
  const { helm: settings } = request.app;
  const { host } = inputs;
  const files = new Map([...command.files, ...(await rewrittenChart(chart, scan.generates))]);
  const relayed = relayedRunner(
    { ...command, files },
    {
      helmVersion: (await request.versions.current(helm)).pin.version,
      capabilities: inputs.capabilities ?? (await builtInCapabilities(helm.program, request, command.source)),
      crds: scan.readsApis && settings?.crds !== 'skip' && !settings?.asTemplate ? await crdFilesIn(chart) : [],
      args: (isAltered) => argsFor(inputs, request, skipSchema || isAltered),
    },
  );
  const run: RunChart = settings?.asTemplate ? (_, ...rest) => relayed(FIRST_REVISION, ...rest) : relayed;
  const { readsRevision } = scan;
  const done = host
    ? await renderRevision({ ...inputs, host, run, readsRevision, renew: settings?.generated === 'renew' })
    : await renderAlone(run, inputs, command.source, request.keys.use === 'sealed');
  const varies = readsRevision || !!done.rendering.release || ('varies' in done && !!done.varies);
  return { rendering: done.rendering, varies, again: (replaced) => rerender(run, done.draft, replaced) };
}

async function renderPlain(
  inputs: ChartInputs,
  request: RenderRequest,
  command: HelmCommand,
  skipSchema: boolean,
): Promise<Rendered> {
  const version = inputs.capabilities ? [`--kube-version=${inputs.capabilities.kubeVersion}`] : [];
  const run = (skips: boolean, replaced?: Replaced): Promise<Rendering> =>
    runPlain(command, [...version, ...argsFor(inputs, request, skips)], replaced);
  return { rendering: await run(skipSchema), varies: false, again: (replaced) => run(true, replaced) };
}

export async function template(helm: Renderer, inputs: ChartInputs, request: RenderRequest): Promise<BuildResult> {
  const { files, secrets, altered } = await inputsOf(inputs, request);
  const sourceOf = (name: string): string => inputs.chart.files.get(name)?.path ?? joinInside(inputs.folder, name);
  const source = sourceOf(CHART);
  const command: HelmCommand = {
    helm: helm.program,
    scratch: request.scratch,
    files,
    secrets,
    source,
    sourceOf,
    dialect: request.app.helm?.pyyaml ? PYYAML : undefined,
    failure: (stderr) => failure(stderr, inputs, sourceOf),
  };
  const inChart = [...files].flatMap(
    ([name, bytes]): Replaced => (name.startsWith('chart/') ? [[name.slice('chart/'.length), bytes]] : []),
  );
  const chart = await openChart(new Map(inChart), source);
  const scan = scanChart(
    chart,
    [...files].flatMap(([name, bytes]) => (name.startsWith('chart/') ? [] : bytes)),
  );
  // Stand-ins for secrets would not fit a schema.
  const skipSchema = scan.hasExternalSchema || (request.keys.use === 'sealed' && secrets !== undefined);
  const rendered = scan.needsRelay
    ? renderRelayed(helm, inputs, request, command, { chart, scan, skipSchema })
    : renderPlain(inputs, request, command, skipSchema);
  const { rendering, varies, again } = await rendered.catch(async (error: unknown) => {
    const given = inputs.values.map(({ path }, i): [string, Buffer] => [path, files.get(`values-${i}`) as Buffer]);
    const defaults = files.get('chart/values.yaml');
    throw (await firstSyntaxError(defaults ? [[sourceOf('values.yaml'), defaults], ...given] : given)) ?? error;
  });
  const resources = await markDerivedSecrets(markSecretValues(rendering.resources, secrets ?? []), altered, again);
  const message = 'the values were not checked against values.schema.json, which refers to something outside itself';
  const warnings: Problem[] = scan.hasExternalSchema ? [{ code: 'schema-skipped', message, source }] : [];
  return {
    rendering: merged([{ ...rendering, resources }, { warnings }, { warnings: inputs.chart.warnings }]),
    fromSecrets: secrets !== undefined,
    varies,
  };
}
