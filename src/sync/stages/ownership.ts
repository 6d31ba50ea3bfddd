import type { App, AppDefinition } from '../../model/app.js';
import { remember } from '../../model/memo.js';
import { appsOn } from '../../model/mentions.js';
import type { Problem } from '../../model/problem.js';
import { describe, identityFrom } from '../../model/resource.js';
import { contestWith, type Inventory, type Ownership } from '../../reconcile/index.js';
import type { Catalog } from '../catalog.js';
import { keysOwnedIn, type OwnershipConflicts, type OwnershipIndex } from '../ownership-index.js';
import type { ClusterSnapshot } from '../snapshot.js';

/** Makes sure that the inventory is this app's, and not another cluster entry's or another repository's. */
export async function claimInventory(
  app: AppDefinition,
  inventory: Inventory,
  { connection }: ClusterSnapshot,
  catalog: Pick<Catalog, 'checkRepository'>,
): Promise<Inventory> {
  await connection.aliases.refuse(connection.settings, inventory.record);
  return catalog.checkRepository(app, inventory);
}

/** What an app wants: its rendered objects or, if it was not rendered, those of its inventory. */
interface Claim {
  app: AppDefinition;
  desired?: App;
  inventory: Inventory;
}

/**
 * Holds back the apps of one cluster until each has said which objects it wants, so that two apps that want the same
 * object are both told, whichever renders first.
 */
export class OwnershipCheck {
  private readonly awaited: Set<string>;
  private readonly claims: Claim[] = [];
  private readonly conflicts: Promise<OwnershipConflicts>;
  private close = (): void => {};
  private timer?: NodeJS.Timeout;

  /** With `timeoutMs`, apps that claim that much later than the first are not compared with the others. */
  constructor(
    private readonly index: OwnershipIndex,
    expected: AppDefinition[],
    private readonly timeoutMs?: number,
  ) {
    this.awaited = new Set(expected.map(({ name }) => name));
    const closed = new Promise<void>((resolve) => {
      this.close = resolve;
    });
    this.conflicts = closed.then(() => {
      clearTimeout(this.timer);
      this.awaited.clear();
      return findConflicts(this.claims.splice(0), index);
    });
    if (this.awaited.size === 0) this.close();
  }

  /** `owners` answers the planner's questions about other apps. `warnings` are for an app that is not planned. */
  async claim(
    app: AppDefinition,
    desired: App | undefined,
    inventory: Inventory,
  ): Promise<{ owners: Ownership; warnings: Problem[] }> {
    if (this.awaited.has(app.name)) {
      this.claims.push({ app, desired, inventory });
      if (this.timeoutMs !== undefined) this.timer ??= setTimeout(this.close, this.timeoutMs).unref();
      this.stopAwaiting(app);
    }
    const conflicts = await this.conflicts;
    const warnings = desired ? [] : conflictWarnings(app, inventory, conflicts);
    return { owners: this.index.forApp(app, conflicts), warnings };
  }

  /** For an app that failed, and may never claim. */
  withdraw(app: AppDefinition): void {
    this.stopAwaiting(app);
  }

  private stopAwaiting({ name }: AppDefinition): void {
    if (this.awaited.delete(name) && this.awaited.size === 0) this.close();
  }
}

async function findConflicts(claims: Claim[], index: OwnershipIndex): Promise<OwnershipConflicts> {
  const conflicts = new Map<string, string[]>();
  if (claims.length < 2 || claims.every(({ desired }) => !desired)) return conflicts;
  const wanted = new Map<string, AppDefinition[]>();
  for (const { app, desired, inventory } of claims.toSorted((a, b) => (a.app.name < b.app.name ? -1 : 1))) {
    const keys = desired ? await index.keysWantedBy(desired) : keysOwnedIn(inventory);
    for (const key of keys) remember(wanted, key, (): AppDefinition[] => []).push(app);
  }
  for (const [key, apps] of wanted) {
    const names = (apps.length > 1 ? await index.thatMayWrite(apps, identityFrom(key)) : []).map(({ name }) => name);
    if (names.length > 1) conflicts.set(key, names);
  }
  return conflicts;
}

function conflictWarnings(
  { name, cluster }: AppDefinition,
  inventory: Inventory,
  conflicts: OwnershipConflicts,
): Problem[] {
  return [...conflicts].flatMap(([key, apps]) => {
    const entry = apps.includes(name) && inventory.entries.get(key);
    if (!entry) return [];
    const rivals = apps.filter((app) => app !== name);
    const message = `${describe(entry)}: ${contestWith(rivals)}`;
    return { code: 'contested', message, source: entry.source, mentions: appsOn(cluster, rivals) };
  });
}
