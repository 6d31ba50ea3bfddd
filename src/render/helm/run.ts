// One run of `helm template`.
import { readdir, readFile, stat } from 'node:fs/promises';
import { join, relative, sep } from 'node:path';
import type { YamlDialect } from '../../manifest/dialect.js';
import { overLimit } from '../../manifest/limits.js';
import type { Capabilities, Rendering } from '../../model/app.js';
import { TrueupError } from '../../model/problem.js';
import type { ReleaseRevision } from '../../model/release.js';
import { runProgram, scrubbedEnvironment } from '../../programs/run.js';
import { withoutValues } from '../../secrets/sops/trace.js';
import { merged } from '../rendering.js';
import type { RenderServices } from '../types.js';
import { type ChartFiles, closeChart } from './archive.js';
import type { CrdFile } from './capabilities.js';
import { partsOf } from './generated/places.js';
import { describeLookup, secretsLookedUp } from './lookups.js';
import { readTemplated, skippedHooks } from './output.js';
import { type Answers, CallLog } from './relay/calls.js';
import { HELPERS_FILE, helpers, rewriteCalls, wrapTemplate } from './relay/rewrite.js';
import { withRelay } from './relay/server.js';

const MAX_OUTPUT_BYTES = 64 * 2 ** 20;
const OUTPUT = 'output';

/** All that is the same for each run of one rendering. */
export interface HelmCommand extends Pick<RenderServices, 'scratch'> {
  helm: string;
  /** The chart under `chart/`, and the values files. */
  files: Map<string, Buffer>;
  /** What was decrypted, if anything was. */
  secrets?: string[];
  /** The chart's Chart.yaml in the repository. */
  source: string;
  sourceOf(name: string): string;
  dialect?: YamlDialect;
  /** Makes the error for what Helm said when it failed. */
  failure(stderr: string): TrueupError;
}

export interface Run {
  rendering: Rendering;
  calls: CallLog;
}

/** `replaced` files, such as values with altered secrets, take the place of the command's own. */
export type Replaced = [string, Buffer][];

/** `answers` is called for each start of Helm, since there may be two. */
export type RunChart = (revision: ReleaseRevision, answers: () => Answers, replaced?: Replaced) => Promise<Run>;

async function renderingOf(
  output: Buffer,
  stderr: string,
  { source, sourceOf, dialect }: HelmCommand,
): Promise<Rendering> {
  return merged([await readTemplated(output, sourceOf, dialect), { warnings: skippedHooks(stderr, source) }]);
}

/** For a chart that needs no relay. */
export async function runPlain(command: HelmCommand, args: string[], replaced: Replaced = []): Promise<Rendering> {
  const { helm, files, secrets, source } = command;
  const { ok, stdout, stderr } = await command.scratch.use(
    new Map([...files, ...replaced]),
    secrets !== undefined,
    (cwd) => runProgram(helm, ['template', ...args], { cwd, env: scrubbedEnvironment(cwd), source }),
  );
  if (!ok) throw command.failure(withoutValues(stderr, secrets ?? []));
  return renderingOf(stdout, stderr, command);
}

/** The chart's files under `chart/`, with the calls in their templates rewritten. */
export async function rewrittenChart(chart: ChartFiles, generates: boolean): Promise<Replaced> {
  const files = await closeChart(chart, (name, bytes, owner) => {
    if (!name.startsWith('templates/') || !bytes.includes('{{')) return bytes;
    // Latin-1 keeps every byte. Helm drops a byte order mark only at the very start.
    const text = rewriteCalls(bytes.toString('latin1').replace(/^\xef\xbb\xbf/, ''), true);
    const file = Buffer.from(owner + name).toString('latin1');
    return Buffer.from(/\/_[^/]*$/.test(name) ? text : wrapTemplate(text, file, generates), 'latin1');
  });
  return [...files].map(([name, bytes]) => [`chart/${name}`, bytes]);
}

/** The files that Helm wrote, as one text: crds/ first, a parent's before its subcharts', and then by name. */
async function writtenTo(folder: string, source: string): Promise<Buffer> {
  const entries = await readdir(folder, { recursive: true, withFileTypes: true }).catch(() => []);
  const rank = (path: string): string => {
    const steps = relative(folder, path).split(sep);
    return `${steps.includes('templates') ? 'z' : steps.filter((step) => step === 'charts').length}${path}`;
  };
  const paths = entries
    .flatMap((entry) => (entry.isFile() ? join(entry.parentPath, entry.name) : []))
    .sort((a, b) => (rank(a) < rank(b) ? -1 : 1));
  const sizes = await Promise.all(paths.map(async (path) => (await stat(path)).size));
  if (sizes.reduce((sum, size) => sum + size, 0) > MAX_OUTPUT_BYTES)
    throw overLimit(`helm printed more than ${MAX_OUTPUT_BYTES / 2 ** 20} MiB`, source);
  const contents: Buffer[] = [];
  for (const path of paths) contents.push(await readFile(path));
  return Buffer.concat(contents);
}

/** Helm's message without a secret in it. Where the relay refused a call, its reason with Helm's place. */
function failureOf(stderr: string, calls: CallLog, command: HelmCommand): unknown {
  const generated = [...calls.generated.values()].flatMap(({ value }) => partsOf(value).map(([, text]) => text));
  const secrets = [...(command.secrets ?? []), ...generated, ...secretsLookedUp(calls)];
  // A call's address holds its arguments.
  const error = command.failure(withoutValues(stderr.replace(/http:\/\/127\.0\.0\.1:\d+\/[^\s"]*/g, ''), secrets));
  if (!calls.failure) return error;
  const { cause, query } = calls.failure;
  if (!(cause instanceof TrueupError) || !query) return cause;
  return new TrueupError(
    cause.code,
    `the chart cannot look up ${describeLookup(query)}: ${cause.message}`,
    error.source,
  );
}

interface RelayOptions {
  helmVersion: string;
  capabilities: Capabilities;
  crds: CrdFile[];
  args(isAltered: boolean): string[];
}

/** Runs a rewritten chart against the relay. */
export function relayedRunner(command: HelmCommand, { helmVersion, capabilities, crds, args }: RelayOptions): RunChart {
  const { helm, source } = command;
  const flags = [
    '--dry-run=server',
    // Without this Helm 3 mixes its built-in APIs with the server's. Helm 4 refuses it.
    ...(/^v?3\./.test(helmVersion) ? ['--validate'] : []),
    '--disable-openapi-validation',
    // What Helm prints it also checks against the server, which would have to know every kind. What it writes, it does not.
    `--output-dir=${OUTPUT}`,
  ];
  const apisWith = (files: CrdFile[]): string[] => [
    ...new Set([...capabilities.apiVersions, ...files.flatMap(({ apis }) => apis)]),
  ];
  let apiVersions = apisWith(crds);

  const run: RunChart = async (revision, answers, replaced) => {
    const calls = new CallLog(answers());
    const { stderr, output } = await withRelay({ ...capabilities, apiVersions }, calls.answer, (kubeconfig) => {
      const files = new Map([...command.files, ...(replaced ?? [])])
        .set(`chart/${HELPERS_FILE}`, Buffer.from(helpers(revision)))
        .set('kubeconfig', Buffer.from(kubeconfig));
      return command.scratch.use(files, true, async (cwd) => {
        const env = {
          ...scrubbedEnvironment(cwd),
          KUBECONFIG: join(cwd, 'kubeconfig'),
          KUBECACHEDIR: join(cwd, 'cache'),
        };
        const { ok, stderr } = await runProgram(helm, ['template', ...flags, ...args(!!replaced)], {
          cwd,
          env,
          source,
        });
        if (!ok) throw failureOf(stderr, calls, command);
        return { stderr, output: await writtenTo(join(cwd, OUTPUT), source) };
      });
    });
    // Only Helm's output tells which subcharts are switched off, and their crds/ do not count.
    const installed = replaced ? apiVersions : apisWith(crds.filter(({ text }) => output.includes(text)));
    if (installed.length >= apiVersions.length) return { rendering: await renderingOf(output, stderr, command), calls };
    apiVersions = installed;
    return run(revision, answers, replaced);
  };
  return run;
}
