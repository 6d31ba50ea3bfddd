import { count, figure } from '../../report/words.js';
import { rollbackPinIn } from '../../sync/stages/rollback-pin.js';
import type { AppRecord } from '../store.js';

export interface Verdict {
  state: 'pending' | 'success' | 'failure' | 'superseded';
  description: string;
}

/** Whether the app's commit says anything about the branch that it follows. */
export function followsItsRef({ led, outcome }: AppRecord): boolean {
  const held = outcome.state === 'suspended' || outcome.holds?.some((hold) => hold.revision);
  return led && outcome.revision !== '' && !held;
}

function statusOf(record: AppRecord, commit: string): string {
  const { ok, state, health, revision } = record.outcome;
  // An app whose folder has gone fails before it has a commit.
  if (record.led && state === 'failed' && (revision === commit || revision === '')) return 'failed';
  if (record.led && rollbackPinIn(record.outcome.holds)) return 'rolled back';
  if (state === 'suspended' || state === 'blocked') return state;
  if (state === 'awaiting-approval') return 'awaiting approval';
  const isBusy = record.activity?.unsettled || record.activity?.phase === 'waiting';
  if (!record.led || revision !== commit || isBusy || state !== 'synced' || !ok) return 'waiting';
  if (health === 'failed') return 'unhealthy';
  return health === 'progressing' || health === 'paused' ? health : 'synced';
}

/**
 * How one commit stands on one cluster. It names apps and never quotes an error, since a status can be public.
 * `awaited` apps have had no pass yet; with `incomplete` there may be apps that nobody knows of.
 */
export function verdictOf(
  records: AppRecord[],
  commit: string,
  { awaited, incomplete }: { awaited: number; incomplete: boolean },
): Verdict {
  const apps = records.map((record) => ({ name: record.outcome.name, status: statusOf(record, commit) }));
  const having = (status: string): string[] => apps.filter((app) => app.status === status).map(({ name }) => name);
  const named = (statuses: string[]): string[] =>
    statuses.flatMap((status) => (having(status).length ? `${status}: ${having(status).join(', ')}` : []));
  const synced = having('synced').length;
  const total = apps.length + awaited;

  const failures = named(['failed', 'rolled back', 'unhealthy']);
  if (failures.length) return { state: 'failure', description: failures.join('; ') };
  if (synced === total && !incomplete) return { state: 'success', description: `${count(total, 'app')} synced` };
  const remarks = [
    ...named(['awaiting approval', 'blocked', 'suspended', 'paused', 'progressing']),
    ...(incomplete ? ['the daemon reports errors'] : []),
  ];
  return {
    state: 'pending',
    description: [`${figure(synced)} of ${count(total, 'app')} synced`, ...remarks].join('; '),
  };
}
