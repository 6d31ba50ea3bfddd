import type { Row } from '../wire.js';
import type { Address } from './address.js';
import type { Tone } from './parts.js';

type Stand = Pick<Row, 'state' | 'health'>;

interface Standing {
  id: string;
  label: string;
  tone: Tone;
  has(row: Stand): boolean;
}

/** Worst first. An app counts under the first that fits, so the counts add up. */
export const STANDINGS: Standing[] = [
  { id: 'failed', label: 'Failed', tone: 'bad', has: (row) => row.state === 'failed' },
  { id: 'unhealthy', label: 'Unhealthy', tone: 'bad', has: (row) => row.health === 'failed' },
  { id: 'blocked', label: 'Blocked', tone: 'warn', has: (row) => row.state === 'blocked' },
  {
    id: 'awaiting-approval',
    label: 'Awaiting approval',
    tone: 'warn',
    has: (row) => row.state === 'awaiting-approval',
  },
  { id: 'out-of-sync', label: 'Out of sync', tone: 'warn', has: (row) => row.state === 'out-of-sync' },
  { id: 'suspended', label: 'Suspended', tone: 'held', has: (row) => row.state === 'suspended' },
  { id: 'orphaned', label: 'Orphaned', tone: 'held', has: (row) => row.state === 'orphaned' },
  { id: 'paused', label: 'Paused', tone: 'held', has: (row) => row.health === 'paused' },
  { id: 'progressing', label: 'Progressing', tone: 'busy', has: (row) => row.health === 'progressing' },
  { id: 'synced', label: 'Synced', tone: 'good', has: () => true },
];

export function standingOf(row: Stand): Standing | undefined {
  return STANDINGS[rankOf(row)];
}

export function rankOf(row: Stand): number {
  return STANDINGS.findIndex(({ has }) => has(row));
}

/** Every word must occur somewhere in the row. */
export function searcher({ q = '', cluster }: Address): (row: Row) => boolean {
  const words = q.toLowerCase().split(/\s+/);
  return (row) => {
    const text = [row.name, row.cluster, row.state, row.revision.slice(0, 7), row.remark].join(' ').toLowerCase();
    // Only the start of a commit id counts, or most short words would be found in some id.
    return (
      (!cluster || row.cluster === cluster) &&
      words.every((word) => text.includes(word) || row.revision.startsWith(word))
    );
  };
}
