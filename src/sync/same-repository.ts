// Two teams may each have an app of the same name. To the second, all of the first one's objects would have left git.
import type { AppDefinition } from '../model/app.js';
import { remember } from '../model/memo.js';
import { TrueupError } from '../model/problem.js';
import type { AppRecord, Inventory } from '../reconcile/index.js';
import { hostAndPath } from '../sources/git/address.js';
import type { Session } from './session.js';

/** Gives the inventory to plan from. Call it once the app's commit has been fetched. */
export type RepositoryCheck = (app: AppDefinition, inventory: Inventory) => Promise<Inventory>;

/** Newest first. */
function commitsIn({ revision, history, movedAt = '' }: AppRecord): string[] {
  const since = history.filter(({ time }) => time >= movedAt).map((entry) => entry.revision);
  return [...new Set([revision, ...since])].filter(Boolean);
}

/**
 * A repository is the same if it has the same address, as after a rewrite of its history, or if it has a commit that
 * the app was synced at, as a mirror or a new address does. The check serves one reading of git.
 */
export function createRepositoryCheck(session: Session, signal?: AbortSignal): RepositoryCheck {
  const verdicts = new Map<string, Promise<boolean>>();

  function hasAny(source: string, commits: string[]): Promise<boolean> {
    return remember(verdicts, JSON.stringify([source, commits]), async () => {
      const repository = session.repository(source);
      const anyIsFetched = async (): Promise<boolean> => {
        for (const commit of commits) if (await repository.history().isAncestor(commit, commit)) return true;
        return false;
      };
      if (await anyIsFetched()) return true;
      // They may be on another branch. Asking for one fetches every branch if it has to.
      if (commits[0]) await repository.tree(commits[0], signal).catch(() => {});
      return anyIsFetched();
    });
  }

  /** One app's proof about an address serves all the apps that were synced from there. */
  async function isSame({ source, origin }: AppDefinition, record: AppRecord): Promise<boolean> {
    if (hostAndPath(origin.url) === hostAndPath(record.origin.url)) return true;
    if (!session.settings.sources.has(source)) return false;
    const proof = (): Promise<boolean> => hasAny(source, commitsIn(record));
    return (await remember(verdicts, JSON.stringify([source, record.origin.url]), proof)) || proof();
  }

  return async (app, inventory) => {
    const { record, entries } = inventory;
    if (!record || entries.size === 0 || app.origin.adHoc || (await isSame(app, record))) return inventory;
    // An app that is only a chart from elsewhere has no repository.
    const grant = `repository:${record.origin.url || 'none'}`;
    // Out of sync, so that the new address is recorded even if no object changes.
    if (app.policy.takeOver.includes(grant))
      return { ...inventory, record: { ...record, state: 'out-of-sync', movedAt: new Date().toISOString() } };
    throw new TrueupError(
      'other-source',
      `"${app.name}" on this cluster was synced from ${record.origin.url || 'no repository'}, and ${app.origin.url || 'this one'} has none of its commits. ` +
        'If that is another app, give this one another name or this installation another `instance`. ' +
        `To move the app here, and prune what this repository lacks, add "${grant}" to take_over or pass --take-over ${grant}`,
    );
  };
}
