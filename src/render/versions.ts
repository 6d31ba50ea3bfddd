import { randomUUID } from 'node:crypto';
import { stat } from 'node:fs/promises';
import { basename } from 'node:path';
import { digest } from '../manifest/json.js';
import type { Pin } from '../model/pin.js';
import { runProgram, scrubbedEnvironment } from '../programs/run.js';
import type { ScratchFolders } from '../programs/scratch.js';
import type { Store } from '../sources/store.js';

/** Long enough for the apps of a pass to share one answer, and short enough for a daemon to notice an upgrade. */
const ANSWER_TTL_MS = 10_000;

export interface Renderer {
  name: 'kustomize' | 'helm' | 'jsonnet';
  /** The program's path. For kustomize it may be kubectl. */
  program: string;
}

interface CurrentVersion {
  pin: Pin;
  /** Differs for any two builds of the program, even of one version. */
  buildId: string;
}

/** Only the number, which is the same on every machine. kubectl prints its own before that of its kustomize. */
export function versionNumberIn(output: string): string {
  const [, number] = /Kustomize Version: (\S+)/.exec(output) ?? /(v?\d+\.\d+[\w.+-]*)/.exec(output) ?? [];
  return number ?? output.trim().slice(0, 64);
}

async function fileIdOf(program: string): Promise<string> {
  const { size, mtimeMs, ctimeMs } = await stat(program);
  return digest([program, size, mtimeMs, ctimeMs]);
}

/**
 * The versions of kustomize and Helm. Each is stored on disk by the program's path, so that a pass with nothing to
 * render starts no program, and an upgrade alone starts no sync. The program is asked again before it renders.
 */
export class RendererVersions {
  private readonly answers = new Map<string, { fileId: string; askedAt: number; answer: Promise<CurrentVersion> }>();

  constructor(
    private readonly store: Store,
    private readonly scratch: ScratchFolders,
  ) {}

  /** The version that the program last gave. It runs only if its path is new. */
  async lastKnown(renderer: Renderer): Promise<Pin> {
    const stored = await this.store.get(digest(renderer.program));
    if (!stored) return (await this.current(renderer)).pin;
    return { kind: 'renderer', name: renderer.name, version: stored.toString() };
  }

  async current(renderer: Renderer): Promise<CurrentVersion> {
    const fileId = await fileIdOf(renderer.program);
    const known = this.answers.get(renderer.program);
    if (known?.fileId === fileId && performance.now() - known.askedAt <= ANSWER_TTL_MS) return known.answer;
    const answer = this.ask(renderer, fileId);
    this.answers.set(renderer.program, { fileId, askedAt: performance.now(), answer });
    return answer;
  }

  private async ask({ name, program }: Renderer, fileId: string): Promise<CurrentVersion> {
    const args =
      basename(program) === 'kubectl' ? ['version', '--client'] : [name === 'jsonnet' ? '--version' : 'version'];
    const result = await this.scratch
      .use(new Map(), false, (cwd) =>
        runProgram(program, args, { cwd, env: scrubbedEnvironment(cwd), source: program }),
      )
      .catch(() => undefined);
    const output = result?.ok ? result.stdout.toString() : undefined;
    const stored = (await this.store.get(digest(program)))?.toString();
    // One failed call must not look like an upgrade. If the program is broken, the rendering reports that.
    const version = (output === undefined ? stored : versionNumberIn(output)) || 'unknown';
    if (output !== undefined && version !== stored) await this.store.put(digest(program), Buffer.from(version));
    return { pin: { kind: 'renderer', name, version }, buildId: digest([fileId, output ?? randomUUID()]) };
  }
}
