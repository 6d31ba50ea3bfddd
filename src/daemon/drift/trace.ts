import { hash } from 'node:crypto';
import type { ApiType } from '../../cluster/types.js';
import type { ManagedFields, Metadata } from '../../model/resource.js';
import { isHandEdit, type ObservedMetadata, observeMetadata } from '../../reconcile/index.js';

/** A Sighting, with enough beside it to tell what kind of write came next. */
export interface Trace extends ObservedMetadata {
  /** Digests of what was written outside the status, and inside it. */
  edits: number;
  status: number;
  /** Whose write is the latest, where the times can tell. */
  latest?: 'status' | 'hand';
}

/** Small enough for V8 to store with no allocation. */
function digest(value: unknown): number {
  return hash('sha256', JSON.stringify(value), 'buffer').readInt32BE() >> 2;
}

function newest(entries: ManagedFields[]): string {
  return entries.reduce((latest, { time = '' }) => (time > latest ? time : latest), '');
}

export function trace(type: ApiType, metadata: Metadata): Trace {
  const { uid, generation, deletionTimestamp, labels, annotations, managedFields = [] } = metadata;
  const status = managedFields.filter((entry) => entry.subresource === 'status');
  const edits = managedFields.filter((entry) => entry.subresource !== 'status');
  const hand = newest(edits.filter(isHandEdit));
  const byHand = hand !== '' && hand === newest(edits) ? 'hand' : undefined;
  return {
    ...observeMetadata(type, metadata),
    edits: digest([uid, generation, deletionTimestamp, labels, annotations, edits]),
    status: digest(status),
    latest: newest(status) > newest(edits) ? 'status' : byHand,
  };
}

/**
 * Whether a write may have touched what git sets. A kind without a generation moves its fingerprint with every write,
 * so its managedFields must say. Their times count whole seconds: in doubt, the answer is yes.
 */
export function isEdit(before: Trace | undefined, after: Trace | undefined): boolean {
  if (!before || !after) return true;
  if (before.fingerprint === after.fingerprint && before.sharedFingerprint === after.sharedFingerprint) return false;
  return before.edits !== after.edits || (before.status === after.status && after.latest !== 'status');
}
