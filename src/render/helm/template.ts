import { setTimeout } from 'node:timers/promises';
import { serialize } from '../../manifest/json.js';
import { decodeText } from '../../manifest/text.js';
import type { Rendering } from '../../model/app.js';
import { type Problem, TrueupError } from '../../model/problem.js';
import { runProgram, scrubbedEnvironment } from '../../programs/run.js';
import { type AlteredCopies, markDerivedSecrets } from '../../secrets/sops/derived.js';
import { markSecretValues, withoutValues } from '../../secrets/sops/trace.js';
import type { TreeEntry } from '../../sources/tree.js';
import type { BuildResult } from '../cache.js';
import { joinInside, readAll } from '../files.js';
import { CHART } from '../markers.js';
import { merged } from '../rendering.js';
import type { RenderRequest } from '../types.js';
import type { Chart } from './chart.js';
import { download } from './download.js';
import { readTemplated, skippedHooks } from './output.js';
import { scanChart } from './scan.js';
import { valuesOf } from './values.js';
import { withVolatile } from './volatile.js';

export interface Release {
  name: string;
  folder: string;
  chart: Chart;
  values: TreeEntry[];
  /** The namespace and what is known of the cluster. */
  flags: string[];
}

/** The one encoding that Helm cannot read. */
function isUtf16(bytes: Buffer): boolean {
  return ['fffe', 'feff'].includes(bytes.toString('hex', 0, 2));
}

async function inputsOf(
  helm: string,
  release: Release,
  request: RenderRequest,
): Promise<{ files: Map<string, Buffer>; secrets?: string[]; altered: Map<string, AlteredCopies> }> {
  const { chart, values, folder } = release;
  const entries = new Map([
    ...[...chart.files].map(([name, entry]) => [`chart/${name}`, entry] as const),
    ...values.map((entry, i) => [`values-${i}`, entry] as const),
  ]);
  const files = await readAll(request.tree, entries, folder);
  const altered = new Map<string, AlteredCopies>();
  let secrets: string[] | undefined;
  for (const [name, { path }] of entries) {
    const stored = files.get(name) as Buffer;
    if (/\/(templates|crds)\//.test(name) && isUtf16(stored)) files.set(name, Buffer.from(decodeText(stored, path)));
    if (name !== 'chart/values.yaml' && !name.startsWith('values-')) continue;
    const read = await valuesOf(stored, path, request);
    files.set(name, read.bytes);
    altered.set(name, read.altered);
    if (read.secrets) secrets = [...(secrets ?? []), ...read.secrets];
  }
  if (request.app.helm?.set) files.set('helm.set', Buffer.from(serialize(request.app.helm.set)));
  for (const wanted of chart.downloads) files.set(`chart/${wanted.into}`, await download(helm, wanted, request));
  return { files, secrets, altered };
}

function failure(stderr: string, { folder, values }: Release, sourceOf: (name: string) => string): TrueupError {
  const said = stderr
    .replace(/^(Use --debug flag.*|level=(WARN|INFO).*)$/gm, '')
    .replace(/\bvalues-(\d+)\b/g, (whole, i) => values[Number(i)]?.path ?? whole)
    .trim()
    .replace(/^Error: /, '');
  const [, template, line] = /[\w.-]+\/((?:charts\/[^/\s]+\/)*templates\/[^\s:)"]+)(?::(\d+))?/.exec(said) ?? [];
  const source = template ? sourceOf(template) + (line ? `:${line}` : '') : joinInside(folder, CHART);
  return new TrueupError('helm-failed', `helm: ${said}`, source);
}

/** Renders twice, to find what is random. */
export async function template(helm: string, release: Release, request: RenderRequest): Promise<BuildResult> {
  const { files, secrets, altered } = await inputsOf(helm, release, request);
  const sourceOf = (name: string): string => release.chart.files.get(name)?.path ?? joinInside(release.folder, name);
  const source = sourceOf(CHART);
  const { hasExternalSchema, readsClock } = scanChart(files);
  const run = async (cwd: string, skipSchema: boolean): Promise<Rendering> => {
    const args = [
      ...['template', ...release.flags],
      ...(request.app.helm?.crds === 'skip' ? [] : ['--include-crds']),
      ...release.values.map((_, i) => `--values=values-${i}`),
      ...(files.has('helm.set') ? ['--values=helm.set'] : []),
      ...(skipSchema ? ['--skip-schema-validation'] : []),
      ...['--', release.name, './chart'],
    ];
    const result = await runProgram(helm, args, { cwd, env: scrubbedEnvironment(cwd), source });
    if (!result.ok) throw failure(withoutValues(result.stderr, secrets ?? []), release, sourceOf);
    return merged([await readTemplated(result.stdout, sourceOf), { warnings: skippedHooks(result.stderr, source) }]);
  };
  const rendering = await request.scratch.use(files, secrets !== undefined, async (cwd) => {
    // Stand-ins for secrets would not fit a schema.
    const skipSchema = hasExternalSchema || (request.keys.use === 'sealed' && secrets !== undefined);
    const first = await run(cwd, skipSchema);
    // A timestamp shows as changing only once the second has.
    if (readsClock) await setTimeout(1005 - (Date.now() % 1000));
    return withVolatile(first, await run(cwd, skipSchema), source);
  });
  const resources = await markDerivedSecrets(
    markSecretValues(rendering.resources, secrets ?? []),
    altered,
    (replaced) => request.scratch.use(new Map([...files, ...replaced]), true, (cwd) => run(cwd, true)),
  );
  const message = 'the values were not checked against values.schema.json, which refers to something outside itself';
  const warnings: Problem[] = hasExternalSchema ? [{ code: 'schema-skipped', message, source }] : [];
  return {
    rendering: merged([{ ...rendering, resources }, { warnings }, { warnings: release.chart.warnings }]),
    fromSecrets: secrets !== undefined,
  };
}
