import { mayCreate } from '../../model/app.js';
import { remember } from '../../model/memo.js';
import type { Resource } from '../../model/resource.js';
import { plannedFor, secretPointers } from './change.js';
import { diffOf } from './diff.js';
import type { Item, ObjectInput, ObjectPlan, Plan } from './types.js';

const FIRST_LOCK = Symbol('the first lock');

/**
 * The namespaces that one pass creates on a cluster. A preview shows a missing namespace as `create` for each app that
 * asks for it. The sync must show the same, whichever of them gets there first.
 */
export class NewNamespaces {
  private readonly creators = new Map<string, Set<string | symbol>>();

  /** Call it before the plan's first write. */
  noteCreatedBy({ app, changes }: Plan): void {
    for (const { change, item } of changes)
      if (item && isNamespace(item) && change.action === 'create' && !change.error) this.note(change.name, app.name);
  }

  /** Taking a lock creates the state namespace. */
  noteStateNamespace(name: string): void {
    this.note(name, FIRST_LOCK);
  }

  /** `result`, or a `create` in its place if the item is a namespace that another part of this pass has just created. */
  async asPreviewed(input: ObjectInput, item: Item, live: Resource, result: ObjectPlan): Promise<ObjectPlan> {
    const creators = isNamespace(item) && mayCreate(item.desired) ? this.creators.get(item.id.name) : undefined;
    const isByOthers = [...(creators ?? [])].some((creator) => creator !== input.app.name);
    if (!isByOthers || result.unsettled || result.planned?.change.takenFrom) return result;
    const diff = await diffOf(undefined, item.resource, secretPointers(input, item));
    const details = { live, after: result.planned?.after ?? live, steps: result.planned?.steps ?? [] };
    const planned = plannedFor(input, item, 'create', { ...details, changedPaths: [[]], change: { diff } });
    return { planned, warnings: result.warnings };
  }

  private note(name: string, creator: string | symbol): void {
    remember(this.creators, name, () => new Set<string | symbol>()).add(creator);
  }
}

function isNamespace({ id }: Item): boolean {
  return id.group === '' && id.kind === 'Namespace';
}
