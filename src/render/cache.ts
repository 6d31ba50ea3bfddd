import { digest, parseJson, serialize } from '../manifest/json.js';
import type { Rendering } from '../model/app.js';
import type { Json } from '../model/json.js';
import { isSecret } from '../model/resource.js';
import { VERSION } from '../model/version.js';
import { versionOf } from '../programs/version.js';
import { openStore, type Store } from './store.js';

export interface Built {
  rendering: Rendering;
  /** Something decrypted went into it. */
  fromSecrets: boolean;
}

function isRandom({ resources }: Rendering): boolean {
  return resources.some(({ volatileAt }) => volatileAt);
}

function mayBeStored({ rendering, fromSecrets }: Built): boolean {
  const holdsSecret = rendering.resources.some(({ resource }) => isSecret(resource));
  return !fromSecrets && !holdsSecret && !isRandom(rendering) && rendering.errors.length === 0;
}

/** What kustomize and Helm have produced. It lives as long as a session; its store on disk outlives that. */
export class RenderCache {
  readonly store: Store;
  /** Lets the clusters of one app share a run even when its result may not be stored. */
  private readonly running = new Map<string, Promise<Rendering>>();

  constructor(cacheDir: string) {
    this.store = openStore(cacheDir);
  }

  /** Runs a program's `build` once for each input and each copy of that program. */
  async build(program: string, input: Json, build: () => Promise<Built>): Promise<Rendering> {
    const key = digest([VERSION, await versionOf(program), input]);
    const shared = this.running.get(key);
    // Two clusters must not get the same generated password.
    if (shared) return isRandom(await shared) ? (await build()).rendering : shared;

    const run = async (): Promise<Rendering> => {
      const stored = await this.store.get(key);
      if (stored) return parseJson(stored.toString()) as unknown as Rendering;
      const built = await build();
      if (mayBeStored(built)) await this.store.put(key, Buffer.from(serialize(built.rendering as unknown as Json)));
      return built.rendering;
    };
    const mine = run().finally(() => this.running.delete(key));
    this.running.set(key, mine);
    return mine;
  }
}
