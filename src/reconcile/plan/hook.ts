import { TrueupError } from '../../model/problem.js';
import type { Resource } from '../../model/resource.js';
import { plannedFor, secretPointers } from './change.js';
import { planCreate, SETTLE_MS } from './create.js';
import { diffOf } from './diff.js';
import { holdsData } from './kinds.js';
import { optionsOf } from './options.js';
import { claim } from './ownership.js';
import { planReplacement } from './replace.js';
import type { Context, Item, PlannedChange, Verdict } from './types.js';
import { planUpdate } from './update.js';

/** One run of a hook: what is left of its last run goes, and it is created anew. */
export async function planHook(context: Context, item: Item, live: Resource | undefined): Promise<Verdict> {
  let verdict: Verdict;
  if (!live) verdict = await planCreate(context, item);
  else if (holdsData(item.id)) verdict = await planUpdate(context, item, live, false);
  else {
    const { ours, note } = await claim(context, item.id, live.metadata, item.resource.metadata);
    if (!ours && !note && !optionsOf(live.metadata).hook) {
      throw new TrueupError(
        'owned-elsewhere',
        'it exists and is no hook, so running this hook would delete it. Rename one of them',
      );
    }
    const { steps, after } = await planReplacement(context, item, live);
    const diff = await diffOf(undefined, after, secretPointers(context, item));
    verdict = {
      planned: plannedFor(context, item, 'hook', { steps, live, after, change: { verified: 'stand-in', diff } }),
    };
  }
  const { planned } = verdict;
  // An earlier phase may have run the same hook, so its steps are made when its turn comes.
  return planned
    ? {
        ...verdict,
        planned: { ...planned, deferredMs: SETTLE_MS, change: { ...planned.change, action: 'hook', cause: undefined } },
      }
    : verdict;
}

function changesSomething({ change, live, after }: PlannedChange): boolean {
  if (change.cause === 'drift' || change.error) return false;
  if (change.action !== 'adopt') return change.diff !== '' || change.action === 'delete';
  return JSON.stringify({ ...live, metadata: null }) !== JSON.stringify({ ...after, metadata: null });
}

/** Why hooks run in this sync, if they do. Repairing drift, and adopting what is already so, deliver nothing new. */
export function hookEventOf(
  { inventory, items }: Context,
  changes: PlannedChange[],
): 'install' | 'upgrade' | undefined {
  const { record, members } = inventory;
  if (record?.hooksOwed) return record.hooksOwed;
  const hooks = items.filter((item) => item.options.hook);
  if (hooks.length === 0) return undefined;
  // A namespace or CRD that was made beforehand does not make an installation.
  const adopts = changes.some(({ change, member }) => change.action === 'adopt' && !holdsData(member));
  const event = record?.installed || adopts ? 'upgrade' : 'install';
  const edited =
    !adopts &&
    hooks.some(
      (item) =>
        phasesOf(item, event).some((phase) => phase !== 'on-failure') && members.get(item.key)?.digest !== item.digest,
    );
  return edited || changes.some(changesSomething) ? event : undefined;
}

export function phasesOf({ options }: Item, event: 'install' | 'upgrade'): PlannedChange['rank']['phase'][] {
  return [...new Set(options.hook?.runs.filter(({ only }) => !only || only === event).map(({ phase }) => phase))];
}
