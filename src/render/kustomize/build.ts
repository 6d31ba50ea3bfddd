import { join, posix } from 'node:path';
import { decodeText } from '../../manifest/text.js';
import type { Rendering } from '../../model/app.js';
import { isObject, type Json, objectAt, stringAt } from '../../model/json.js';
import { withValue } from '../../model/paths.js';
import { runProgram, scrubbedEnvironment } from '../../programs/run.js';
import { type AlteredCopies, mapAlteredCopies, markDerivedSecrets } from '../../secrets/sops/derived.js';
import { type DecryptedValue, openEncrypted } from '../../secrets/sops/open.js';
import { markSecretValues } from '../../secrets/sops/trace.js';
import type { BuildResult } from '../cache.js';
import { readOutput } from '../output.js';
import { withFilledIn } from '../substitute.js';
import type { RenderRequest } from '../types.js';
import { markUnquoted } from '../unquoted.js';
import type { Renderer } from '../versions.js';
import { type BuildFiles, COPIES_FOLDER, readBuildFiles } from './build-files.js';
import { failure } from './failure.js';
import { withRemoteOrigins } from './origins.js';
import type { Use } from './references.js';
import { type RenderedFile, RenderedObjects } from './rendered.js';

export interface Kustomize extends Renderer {
  verb: string;
}

const ORIGIN = ['metadata', 'annotations', 'config.kubernetes.io/origin'];

function endsInSecret(use: Use, role: DecryptedValue['role']): boolean {
  return use.startsWith('secret-') || (role === 'data' && use !== 'data');
}

interface Inputs {
  files: Map<string, Buffer>;
  secrets: string[];
  /** Those that may end up outside a Secret's data. */
  outsideSecrets: string[];
  altered: Map<string, AlteredCopies>;
}

async function inputsOf(buildFiles: BuildFiles, request: RenderRequest): Promise<Inputs> {
  const { vars } = request;
  const inputs: Inputs = {
    files: await readBuildFiles(buildFiles),
    secrets: [...(request.secretsInEdits ?? [])],
    outsideSecrets: [],
    altered: new Map(),
  };
  const add = async (name: string, path: string, uses: Use[]): Promise<void> => {
    const prepared = async (bytes: Buffer): Promise<Buffer> => {
      // A generator stores its file byte for byte. Kustomize cannot split the rest into documents unless it is UTF-8.
      if (uses.some((use) => use.endsWith('data'))) return bytes;
      const text = decodeText(bytes, path);
      return Buffer.from(uses.some((use) => use.endsWith('env')) ? text : markUnquoted(text, vars));
    };
    const stored = inputs.files.get(name) as Buffer;
    const { bytes = stored, hidden = [], altered } = (await openEncrypted(stored, path, request)) ?? {};
    const outsideSecrets = hidden.filter(
      ({ role }) => buildFiles.copiesValues || !uses.every((use) => endsInSecret(use, role)),
    );
    for (const { text } of hidden) inputs.secrets.push(text);
    for (const { text, role } of outsideSecrets) if (role !== 'incidental') inputs.outsideSecrets.push(text);
    if (altered && outsideSecrets.length > 0) inputs.altered.set(name, await mapAlteredCopies(altered(), prepared));
    inputs.files.set(name, await prepared(bytes));
  };
  const errors: unknown[] = [];
  for (const [name, { entry, uses }] of buildFiles.files)
    await add(name, entry.path, [...uses]).catch((error) => errors.push(error));
  if (errors.length > 0) throw new AggregateError(errors);
  for (const [name, text] of buildFiles.written) inputs.files.set(name, Buffer.from(text));
  return inputs;
}

/** Takes off the annotation that we asked for, and gives the file that it names. */
function withoutOrigin(value: Json, folder: string, buildFiles: BuildFiles): { value: Json; source?: string } {
  const origin = stringAt(value, ...ORIGIN);
  if (origin === undefined || !isObject(value)) return { value };
  const [, written = ''] = /^(?:path|configuredIn): (.*)$/m.exec(origin) ?? [];
  const path = posix.join(folder, written.replace(/^'(.*)'$/, '$1').replace(/^"(.*)"$/, '$1'));
  const source = buildFiles.files.get(path)?.entry.path ?? (buildFiles.paths.has(path) ? path : undefined);
  if (buildFiles.keepsOrigin) {
    // It must name the file itself, and not the copy that the build read.
    const copied = source && written.includes(`${COPIES_FOLDER}/`) && posix.relative(`/${folder}`, `/${source}`);
    return { value: copied ? withValue(value, ORIGIN, origin.split(written).join(copied)) : value, source };
  }
  const isAlone = Object.keys(objectAt(value, 'metadata', 'annotations') ?? {}).length === 1;
  return { value: withValue(value, isAlone ? ORIGIN.slice(0, 2) : ORIGIN, undefined), source };
}

export async function build(
  { program, verb }: Kustomize,
  buildFiles: BuildFiles,
  folder: string,
  request: RenderRequest,
  renderedFiles: RenderedFile[],
): Promise<BuildResult> {
  const { files, secrets, outsideSecrets, altered } = await inputsOf(buildFiles, request);
  const { vars } = request;
  const source = buildFiles.root;
  const rendered = new RenderedObjects(renderedFiles);
  const renderedSecrets = rendered.secrets();
  const fromSecrets = secrets.length + renderedSecrets.length > 0;
  const runOnce = async (replaced: [string, Buffer][]): Promise<Rendering> => {
    const output = await request.scratch.use(new Map([...files, ...replaced]), fromSecrets, async (cwd) => {
      const result = await runProgram(program, [verb, join(cwd, folder)], {
        cwd,
        env: scrubbedEnvironment(cwd),
        source,
      });
      if (result.ok) return result.stdout;
      throw await failure(result.stderr, cwd, buildFiles, { files, secrets: [...secrets, ...renderedSecrets] });
    });
    return readOutput(output, {
      sourceAt: () => source,
      adapt(built) {
        const { value, source } = withoutOrigin(built, folder, buildFiles);
        return { value: withRemoteOrigins(value, buildFiles.bases), source };
      },
      substitution: vars && { vars, secrets },
      unfilled: request.kustomize?.unfilled,
    });
  };
  const run = async (replaced: [string, Buffer][]): Promise<Rendering> => {
    const builds = await Promise.all(
      Array.from({ length: rendered.builds }, (_, i) => runOnce([...replaced, ...rendered.texts(i, !!vars)])),
    );
    const errors = builds.find((one) => one.errors.length > 0)?.errors ?? [];
    const resources = rendered.restore(builds.map((one) => one.resources));
    return { ...(builds[0] as Rendering), errors, resources };
  };
  const rendering = await run([]);
  const copied = buildFiles.copiesValues ? renderedSecrets : [];
  const resources = await markDerivedSecrets(
    markSecretValues(rendering.resources, [...withFilledIn(outsideSecrets, vars), ...copied]),
    altered,
    run,
  );
  return {
    rendering: { ...rendering, resources },
    fromSecrets,
    varies: resources.some(({ volatileAt }) => volatileAt),
  };
}
