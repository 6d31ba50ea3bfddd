import { digest, parseJson, serialize } from '../manifest/json.js';
import type { Rendering } from '../model/app.js';
import type { Json } from '../model/json.js';
import { isSecret } from '../model/resource.js';
import { VERSION } from '../model/version.js';
import { versionOf } from '../programs/version.js';
import { openStore } from './store.js';

export interface Built {
  rendering: Rendering;
  /** Something decrypted went into it. */
  fromSecrets: boolean;
}

/** Lets the clusters of one app share a run even when it may not be stored. */
const running = new Map<string, Promise<Rendering>>();

function isRandom({ resources }: Rendering): boolean {
  return resources.some(({ volatileAt }) => volatileAt);
}

function mayBeStored({ rendering, fromSecrets }: Built): boolean {
  const holdsSecret = rendering.resources.some(({ resource }) => isSecret(resource));
  return !fromSecrets && !holdsSecret && !isRandom(rendering) && rendering.errors.length === 0;
}

/** Runs a program's `build` once for each input and each copy of that program. */
export async function cached(
  cacheDir: string,
  program: string,
  input: Json,
  build: () => Promise<Built>,
): Promise<Rendering> {
  const key = digest([VERSION, cacheDir, await versionOf(program), input]);
  const shared = running.get(key);
  // Two clusters must not get the same generated password.
  if (shared) return isRandom(await shared) ? (await build()).rendering : shared;

  const store = openStore(cacheDir);
  const run = async (): Promise<Rendering> => {
    const stored = await store.get(key);
    if (stored) return parseJson(stored.toString()) as unknown as Rendering;
    const built = await build();
    if (mayBeStored(built)) await store.put(key, Buffer.from(serialize(built.rendering as unknown as Json)));
    return built.rendering;
  };
  const mine = run().finally(() => running.delete(key));
  running.set(key, mine);
  return mine;
}
