import { randomUUID } from 'node:crypto';
import { stat } from 'node:fs/promises';
import { basename } from 'node:path';
import type { Json } from '../model/json.js';
import { runProgram, scrubbedEnvironment } from './run.js';
import { inScratch } from './scratch.js';

/** Long enough for a pass's apps to share one answer, and short enough for a daemon to notice an upgrade. */
const TRUSTED_MS = 10_000;

const versions = new Map<string, { askedAt: number; answer: Promise<string> }>();

async function askVersion(program: string): Promise<string> {
  const args = basename(program) === 'kubectl' ? ['version', '--client'] : ['version'];
  const result = await inScratch(new Map(), false, (cwd) =>
    runProgram(program, args, { cwd, env: scrubbedEnvironment(cwd), source: program }),
  ).catch(() => undefined);
  // One that will not say is like no other. If it is broken, the build reports that.
  return result?.ok ? result.stdout.toString() : randomUUID();
}

/** What tells this copy of a program from any other. Behind a shim, such as snap's, the file outlives an upgrade. */
export async function versionOf(program: string): Promise<Json> {
  let known = versions.get(program);
  if (!known || performance.now() - known.askedAt > TRUSTED_MS) {
    known = { askedAt: performance.now(), answer: askVersion(program) };
    versions.set(program, known);
  }
  const { size, mtimeMs } = await stat(program);
  return [program, size, mtimeMs, await known.answer];
}
