import { equal } from '../../model/json.js';
import { MARK } from '../../model/marks.js';
import { TrueupError } from '../../model/problem.js';
import type { Resource } from '../../model/resource.js';
import { assessHook, hasHealth } from '../health/assess.js';
import { bodyOf } from './body.js';
import { plannedFor, secretPointers } from './change.js';
import { planCreate, SETTLE_MS } from './create.js';
import { diffOf } from './diff.js';
import { holdsData } from './kinds.js';
import { optionsOf } from './options.js';
import { claim } from './ownership.js';
import { planReplacement } from './replace.js';
import type { Context, Item, PlannedChange, Verdict } from './types.js';
import { planUpdate } from './update.js';

/** The commits that ask of the app just what this one does, as far as a sync that owes hooks has met them. */
export function likeRevisions({ app, inventory }: Pick<Context, 'app' | 'inventory'>): string[] {
  const tried = inventory.record?.hooksTried;
  const earlier = tried && tried.inputKey === app.inputKey ? tried.revisions : [];
  return [...new Set([...earlier, app.revision])];
}

/** A run for this very input whose end no sync has seen. To start over would kill a migration for being slow. */
function isUnfinishedRun({ app, inventory }: Context, item: Item, live: Resource): boolean {
  const { annotations, uid, deletionTimestamp } = live.metadata;
  const event = inventory.record?.hooksOwed;
  return (
    !!event &&
    phasesOf(item, event).length === 1 &&
    hasHealth(item.id) &&
    likeRevisions({ app, inventory }).includes(annotations?.[MARK.revision] ?? '') &&
    annotations?.[MARK.digest] === item.digest &&
    inventory.members.get(item.key)?.uid !== uid &&
    !deletionTimestamp &&
    assessHook(live).health !== 'failed'
  );
}

async function planRerun(context: Context, item: Item, live: Resource): Promise<PlannedChange> {
  const { ours, note } = await claim(context, item.id, live.metadata, item.resource.metadata);
  if (!ours && !note && !optionsOf(live.metadata).hook) {
    throw new TrueupError(
      'owned-elsewhere',
      'it exists and is no hook, so running this hook would delete it. Rename one of them',
    );
  }
  if (ours && isUnfinishedRun(context, item, live)) {
    const notes = ['The run that an earlier sync began counts, and is not started over.'];
    return plannedFor(context, item, 'hook', { live, after: live, change: { notes } });
  }
  const { body } = await bodyOf(context, item, undefined);
  const steps = await planReplacement(context, item, live, body);
  const diff = await diffOf(undefined, body, secretPointers(context, item));
  return plannedFor(context, item, 'hook', {
    steps,
    live,
    after: body,
    changedPaths: [[]],
    change: { verified: 'stand-in', diff },
  });
}

/** One run of a hook: what is left of its last run goes, and it is created anew. */
export async function planHook(context: Context, item: Item, live: Resource | undefined): Promise<Verdict> {
  let verdict: Verdict;
  if (!live) verdict = await planCreate(context, item);
  else if (holdsData(item.id)) verdict = await planUpdate(context, item, live, false);
  else verdict = { planned: await planRerun(context, item, live) };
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
  return !equal({ ...live, metadata: null, status: null }, { ...after, metadata: null, status: null });
}

/** Why hooks run in this sync, if they do. Repairing drift, and adopting what is already so, deliver nothing new. */
export function hookEventOf({ inventory, items }: Context, verdicts: Verdict[]): 'install' | 'upgrade' | undefined {
  const { record, members } = inventory;
  if (record?.hooksOwed) return record.hooksOwed;
  const hooks = items.filter((item) => item.options.hook);
  if (hooks.length === 0) return undefined;
  const changes = verdicts.flatMap(({ planned }) => planned ?? []);
  // A namespace or CRD that was made beforehand does not make an installation.
  const adopts = changes.some(({ change, member }) => change.action === 'adopt' && !holdsData(member));
  const existing = verdicts.flatMap(({ planned, member }) => (planned?.live ? planned.member : (member ?? [])));
  const event = record?.installed || existing.some((member) => !holdsData(member)) ? 'upgrade' : 'install';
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
