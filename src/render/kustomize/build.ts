import { join, posix } from 'node:path';
import { decodeText } from '../../manifest/text.js';
import { isObject, type Json, objectAt, stringAt } from '../../model/json.js';
import { withValue } from '../../model/paths.js';
import { TrueupError } from '../../model/problem.js';
import type { Built } from '../cache.js';
import { readOutput } from '../output.js';
import { runProgram, scrubbedEnvironment } from '../program.js';
import { inScratch } from '../scratch.js';
import { type Hidden, openEncrypted } from '../sops/open.js';
import { traced, withoutValues } from '../sops/trace.js';
import { withFilledIn } from '../substitute.js';
import type { RenderRequest } from '../types.js';
import { markUnquoted, withoutMarks } from '../unquoted.js';
import { BROUGHT_IN, type Closure, readClosure } from './closure.js';
import type { Use } from './references.js';

export interface Kustomize {
  program: string;
  verb: string;
}

const ORIGIN = ['metadata', 'annotations', 'config.kubernetes.io/origin'];

function endsInSecret(use: Use, role: Hidden['role']): boolean {
  return use.startsWith('secret-') || (role === 'data' && use !== 'data');
}

async function inputsOf(
  closure: Closure,
  { tree, keys, vars }: RenderRequest,
): Promise<{ files: Map<string, Buffer>; secrets: string[]; loose: string[] }> {
  const files = await readClosure(tree, closure);
  const secrets: string[] = [];
  // Those that may end up outside a Secret's data.
  const loose: string[] = [];
  const errors: unknown[] = [];
  for (const [name, { entry, uses }] of closure.files) {
    try {
      const stored = files.get(name) as Buffer;
      const opened = await openEncrypted(stored, entry.path, keys);
      for (const { text, role } of opened?.hidden ?? []) {
        secrets.push(text);
        if (role !== 'incidental' && (closure.copiesValues || ![...uses].every((use) => endsInSecret(use, role))))
          loose.push(text);
      }
      const bytes = opened?.bytes ?? stored;
      // A generator stores its file byte for byte. Kustomize cannot split the rest into documents unless it is UTF-8.
      const isVerbatim = uses.has('data') || uses.has('secret-data');
      const isEnv = uses.has('env') || uses.has('secret-env');
      files.set(
        name,
        isVerbatim ? bytes : Buffer.from(markUnquoted(decodeText(bytes, entry.path), isEnv ? undefined : vars)),
      );
    } catch (error) {
      errors.push(error);
    }
  }
  if (errors.length > 0) throw new AggregateError(errors);
  for (const [name, text] of closure.written) files.set(name, Buffer.from(text));
  return { files, secrets, loose };
}

/** Takes off the annotation that we asked for, and gives the file that it names. */
function withoutOrigin(value: Json, folder: string, closure: Closure): { value: Json; source?: string } {
  const origin = stringAt(value, ...ORIGIN);
  if (origin === undefined || !isObject(value)) return { value };
  const [, written = ''] = /^(?:path|configuredIn): (.*)$/m.exec(origin) ?? [];
  const path = posix.join(folder, written.replace(/^'(.*)'$/, '$1').replace(/^"(.*)"$/, '$1'));
  const source = closure.files.get(path)?.entry.path ?? (closure.paths.has(path) ? path : undefined);
  if (closure.keepsOrigin) return { value, source };
  const isAlone = Object.keys(objectAt(value, 'metadata', 'annotations') ?? {}).length === 1;
  return { value: withValue(value, isAlone ? ORIGIN.slice(0, 2) : ORIGIN, undefined), source };
}

/** Kustomize names files by where they lie in the scratch folder, and repeats itself for each level of bases. */
function complaint(stderr: string, scratch: string): string {
  return withoutMarks(stderr)
    .replace(/^# Warning: .*\n?/gm, '')
    .replace(new RegExp(`[^\\s'"]*${BROUGHT_IN}/`, 'g'), '')
    .replaceAll(`${scratch}/`, '')
    .replace(/^error: /i, '')
    .replace(
      /accumulating resources: accumulation err='accumulating resources from '[^']*': '[^']*' must resolve to a file': recursed accumulation of path '[^']*': /g,
      '',
    );
}

export async function build(
  { program, verb }: Kustomize,
  closure: Closure,
  folder: string,
  request: RenderRequest,
): Promise<Built> {
  const { files, secrets, loose } = await inputsOf(closure, request);
  const source = closure.root;
  const fromSecrets = secrets.length > 0;
  const output = await inScratch(files, fromSecrets, async (cwd) => {
    const result = await runProgram(program, [verb, join(cwd, folder)], { cwd, env: scrubbedEnvironment(cwd), source });
    if (result.ok) return result.stdout;
    throw new TrueupError(
      'kustomize-failed',
      `kustomize: ${withoutValues(complaint(result.stderr, cwd), secrets)}`,
      source,
    );
  });
  const rendering = await readOutput(output, {
    sourceAt: () => source,
    adapt: (value) => withoutOrigin(value, folder, closure),
    substitution: request.vars && { vars: request.vars, secrets },
  });
  return {
    rendering: { ...rendering, resources: traced(rendering.resources, withFilledIn(loose, request.vars)) },
    fromSecrets,
  };
}
