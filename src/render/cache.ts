import { digest, parseJson, serialize } from '../manifest/json.js';
import type { Rendering } from '../model/app.js';
import type { Json } from '../model/json.js';
import { isSecret } from '../model/resource.js';
import { VERSION } from '../model/version.js';
import type { Store } from './store.js';
import type { Renderer, RendererVersions } from './versions.js';

export interface BuildResult {
  rendering: Rendering;
  /** Something decrypted went into it. */
  fromSecrets: boolean;
}

function isRandom({ resources }: Rendering): boolean {
  return resources.some(({ volatileAt }) => volatileAt);
}

function mayBeStored({ rendering, fromSecrets }: BuildResult): boolean {
  const holdsSecret = rendering.resources.some(({ resource }) => isSecret(resource));
  return !fromSecrets && !holdsSecret && !isRandom(rendering) && rendering.errors.length === 0;
}

/** The output of kustomize and Helm, by input and by build of the program. */
export class RenderCache {
  /** Lets the clusters of one app share a run even when its result may not be stored. */
  private readonly running = new Map<string, Promise<Rendering>>();

  constructor(
    private readonly store: Store,
    private readonly versions: RendererVersions,
  ) {}

  /** Calls `build` unless its result is known. The result pins the version that the renderer has now. */
  async render(renderer: Renderer, input: Json, build: () => Promise<BuildResult>): Promise<Rendering> {
    const { pin, buildId } = await this.versions.current(renderer);
    return { ...(await this.shared(digest([VERSION, buildId, input]), build)), pins: [pin] };
  }

  private async shared(key: string, build: () => Promise<BuildResult>): Promise<Rendering> {
    const running = this.running.get(key);
    // Two clusters must not get the same generated password.
    if (running) return isRandom(await running) ? (await build()).rendering : running;
    const run = this.storedOrBuilt(key, build).finally(() => this.running.delete(key));
    this.running.set(key, run);
    return run;
  }

  private async storedOrBuilt(key: string, build: () => Promise<BuildResult>): Promise<Rendering> {
    const stored = await this.store.get(key);
    if (stored) return parseJson(stored.toString()) as unknown as Rendering;
    const built = await build();
    if (mayBeStored(built)) await this.store.put(key, Buffer.from(serialize(built.rendering as unknown as Json)));
    return built.rendering;
  }
}
