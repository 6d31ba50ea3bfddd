import { digest, parseJson, serialize } from '../manifest/json.js';
import type { Rendering } from '../model/app.js';
import type { Json } from '../model/json.js';
import { isSecret } from '../model/resource.js';
import { VERSION } from '../model/version.js';
import type { Store } from '../sources/store.js';
import type { Renderer, RendererVersions } from './versions.js';

export interface BuildResult {
  rendering: Rendering;
  /** Something decrypted went into it. */
  fromSecrets: boolean;
  /** The same input could give other objects: it generates values, or depends on what is on a cluster. */
  varies?: boolean;
}

function mayBeStored({ rendering, fromSecrets, varies }: BuildResult): boolean {
  const holdsSecret = rendering.resources.some(({ resource }) => isSecret(resource));
  return !fromSecrets && !holdsSecret && !varies && rendering.errors.length === 0;
}

/** The output of kustomize and Helm, by input and by build of the program. */
export class RenderCache {
  /** Lets apps with equal inputs share a run, even when its result may not be stored. */
  private readonly running = new Map<string, { app: string; run: Promise<BuildResult> }>();

  constructor(
    private readonly store: Store,
    private readonly versions: RendererVersions,
  ) {}

  /** Calls `build` unless its result is known. The result pins the version that the renderer has now. */
  async render(renderer: Renderer, input: Json, build: () => Promise<BuildResult>, app = ''): Promise<Rendering> {
    const { pin, buildId } = await this.versions.current(renderer);
    return { ...(await this.shared(digest([VERSION, buildId, input]), app, build)).rendering, pins: [pin] };
  }

  /** For what is needed before an app's input key is known. A known result starts no program, not even for its version. */
  async renderEarly(renderer: Renderer, input: Json, build: () => Promise<BuildResult>): Promise<Rendering> {
    const { version } = await this.versions.lastKnown(renderer);
    return (await this.shared(digest([VERSION, renderer.name, version, input]), '', build)).rendering;
  }

  private async shared(key: string, app: string, build: () => Promise<BuildResult>, slot = key): Promise<BuildResult> {
    const running = this.running.get(slot);
    if (!running) {
      const run = this.storedOrBuilt(key, build).finally(() => this.running.delete(slot));
      this.running.set(slot, { app, run });
      return run;
    }
    const result = await running.run.catch(() => undefined);
    // Each app decrypts for itself, which is how its secrets come to be hidden in what is said of it.
    if (running.app !== app && (!result || result.fromSecrets)) return this.shared(key, app, build, `${app} ${key}`);
    // Two clusters must not get the same generated password, nor the failure of each other's lookups.
    return result && !result.varies ? result : build();
  }

  private async storedOrBuilt(key: string, build: () => Promise<BuildResult>): Promise<BuildResult> {
    const stored = await this.store.get(key);
    if (stored) return { rendering: parseJson(stored.toString()) as unknown as Rendering, fromSecrets: false };
    const built = await build();
    if (mayBeStored(built)) await this.store.put(key, Buffer.from(serialize(built.rendering as unknown as Json)));
    return built;
  }
}
