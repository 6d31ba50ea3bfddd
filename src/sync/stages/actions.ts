// What a person asked for is stored on the cluster before it is pushed. So the sync that delivers it is the same
// whether their own command runs it, the daemon gets there first, or the command has crashed.
import type { AppSource, Resolved } from '../../model/app.js';
import type { ActionEntry } from '../../model/outcome.js';
import { type ActionsChange, openActions } from '../../reconcile/index.js';
import type { Catalog } from '../catalog.js';
import type { AppOptions } from '../types.js';
import { pinIn, type StoredState } from './observe.js';

/** The open actions whose commits are in this revision's history. Newest first. */
export async function actionsIn(
  app: AppSource,
  { revision }: Resolved,
  { inventory }: StoredState,
  catalog: Pick<Catalog, 'contains'>,
): Promise<ActionEntry[]> {
  const found: ActionEntry[] = [];
  for (const action of openActions(inventory.configMap))
    if (action.revision && (await catalog.contains(app.source, revision, action.revision))) found.push(action);
  return found;
}

/** Whether the app has the inputs that the action was for. Commits to other apps may have come since. */
function isActionFor(action: ActionEntry, { revision, inputKey }: Omit<Resolved, 'render'>): boolean {
  return action.revision === revision || (inputKey !== undefined && action.inputKey === inputKey);
}

/** The app with the action that this sync carries out, if there is one. A pin counts as a rollback. */
export function withAction(
  app: AppSource,
  inputs: Resolved,
  actions: ActionEntry[],
  { holds }: StoredState,
  options: Pick<AppOptions, 'action'>,
): AppSource {
  const pin = pinIn(holds);
  const action = pin
    ? { action: 'rollback', by: pin.by, skipHooks: pin.skipHooks }
    : (options.action ?? actions.find((each) => !each.plan && isActionFor(each, inputs)));
  return action ? { ...app, action, policy: { ...app.policy, skipHooks: action.skipHooks } } : app;
}

/** Closes the actions that a sync has delivered or passed over. Those that it failed to deliver stay open for the next. */
export function settleActions(actions: ActionEntry[], inputs: Omit<Resolved, 'render'>, ok: boolean): ActionsChange {
  const settled = new Set(actions.map(({ id }) => id));
  return (stored) =>
    stored.map((action) => {
      if (!settled.has(action.id) || action.status === 'closed') return action;
      return { ...action, status: !ok && isActionFor(action, inputs) ? 'open' : 'closed' };
    });
}
