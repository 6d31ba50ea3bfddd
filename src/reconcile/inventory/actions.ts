import { type Client, hasStatus } from '../../cluster/types.js';
import type { JsonObject } from '../../model/json.js';
import type { ActionEntry } from '../../model/outcome.js';
import { TrueupError } from '../../model/problem.js';
import { ACTIONS, ACTIONS_VERSION, type InventoryConfigMap } from './config-map.js';
import { configMapAt } from './location.js';
import type { StateStore } from './state.js';

const MAX_ACTIONS = 20;
const ATTEMPTS = 20;
/** A commit that no sync has seen after this long was never pushed. */
const PUSH_KNOWN_MS = 7 * 86_400_000;

/** It may be called more than once. */
export type ActionsChange = (actions: ActionEntry[]) => ActionEntry[];

/** The key to merge into the inventory's `data`. Empty if the change leaves the actions as they are. */
export function encodeActions(before: ActionEntry[], change: ActionsChange | undefined): JsonObject {
  const actions = change?.(before).slice(0, MAX_ACTIONS) ?? before;
  if (JSON.stringify(actions) === JSON.stringify(before)) return {};
  return { [ACTIONS]: JSON.stringify({ version: ACTIONS_VERSION, actions }) };
}

/** The actions that no sync has delivered yet. */
export function openActions(configMap: InventoryConfigMap | undefined): ActionEntry[] {
  const isOpen = ({ status, time }: ActionEntry): boolean =>
    status === 'open' || (status === 'pushing' && Date.now() - Date.parse(time) < PUSH_KNOWN_MS);
  return configMap?.actions.filter(isOpen) ?? [];
}

/**
 * Takes no lock, since people act while a sync is stuck. Gives the inventory as it was before the change, or undefined
 * for an app that has none.
 */
export async function updateActions(
  client: Client,
  store: StateStore,
  app: string,
  change: ActionsChange,
): Promise<InventoryConfigMap | undefined> {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const configMap = await store.fetch(app);
    const data = configMap ? encodeActions(configMap.actions, change) : {};
    if (!configMap || !(ACTIONS in data)) return configMap;
    const body = { metadata: { resourceVersion: configMap.resourceVersion }, data };
    try {
      const target = configMapAt(store.location, configMap.name);
      store.learn((await client.send({ verb: 'merge-patch', target, body })).object);
      return configMap;
    } catch (error) {
      if (!hasStatus(error, 404, 409)) throw error;
    }
  }
  throw new TrueupError('conflict', `Others keep changing the inventory of ${app}. Try again.`);
}
