import type { AppInterfaceSettings } from '../../config/app-interface.js';
import type { Tree } from '../../sources/tree.js';
import { type Data, loadData } from './data/load.js';

const latest = new WeakMap<AppInterfaceSettings, Map<string | undefined, Promise<Data>>>();
// The head, and a commit that a hold or a diff asks for.
const KEPT = 2;

/** A tree's data, read again only when something in it has changed. */
export async function dataOf(tree: Tree, settings: AppInterfaceSettings): Promise<Data> {
  const id = await tree.idOf(settings.path);
  const known = latest.get(settings) ?? new Map<string | undefined, Promise<Data>>();
  const data = known.get(id) ?? loadData(tree, settings.path);
  known.delete(id);
  latest.set(settings, new Map([...known, [id, data] as const].slice(-KEPT)));
  return data.catch((error: unknown) => {
    latest.get(settings)?.delete(id);
    throw error;
  });
}
