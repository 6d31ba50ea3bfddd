import { hash } from 'node:crypto';
import type { ObjectChange } from '../../cluster/informer.js';
import type { ApiType } from '../../cluster/types.js';
import { keyOf, type ManagedFields, type Metadata } from '../../model/resource.js';
import {
  type InventoryEntry,
  isHandEdit,
  matchesFingerprint,
  type ObservedMetadata,
  observeMetadata,
} from '../../reconcile/index.js';

/** What a watch keeps of an object: enough to tell an edit from a status update when the next event comes. */
export interface WatchedMetadata extends ObservedMetadata {
  /** Digests of what was written outside the status, and inside it. */
  edits: number;
  status: number;
  /** What the newest write was, when the times in managedFields show it. */
  lastWrite?: 'status' | 'kubectl';
}

/** A small integer, since two are kept for every watched object. */
function digest(value: unknown): number {
  return hash('sha256', JSON.stringify(value), 'buffer').readInt32BE() >> 2;
}

function newest(entries: ManagedFields[]): string {
  return entries.reduce((latest, { time = '' }) => (time > latest ? time : latest), '');
}

export function watchedMetadata(type: ApiType, metadata: Metadata): WatchedMetadata {
  const { uid, generation, deletionTimestamp, labels, annotations, managedFields = [] } = metadata;
  const status = managedFields.filter((entry) => entry.subresource === 'status');
  const edits = managedFields.filter((entry) => entry.subresource !== 'status');
  const hand = newest(edits.filter(isHandEdit));
  const byHand = hand !== '' && hand === newest(edits) ? 'kubectl' : undefined;
  return {
    edits: digest([uid, generation, deletionTimestamp, labels, annotations, edits]),
    status: digest(status),
    lastWrite: newest(status) > newest(edits) ? 'status' : byHand,
    ...observeMetadata(type, metadata),
  };
}

/**
 * Whether a write may have touched a field that git sets. For a kind without `generation`, a status update changes the
 * fingerprint too, so managedFields decide. Their times are whole seconds, and a tie counts as an edit.
 */
function isEdit(before: WatchedMetadata | undefined, after: WatchedMetadata | undefined): boolean {
  if (!before || !after) return true;
  if (before.fingerprint === after.fingerprint && before.sharedFingerprint === after.sharedFingerprint) return false;
  return before.edits !== after.edits || (before.status === after.status && after.lastWrite !== 'status');
}

interface Edit {
  /** The object as the last edit left it, and as it is now. Both are absent once it is deleted. */
  edited?: WatchedMetadata;
  latest?: WatchedMetadata;
}

/** The edits to one app's objects that have not been checked. They include our own writes. */
export class PendingEdits {
  private pending = new Map<string, Edit>();

  get size(): number {
    return this.pending.size;
  }

  /** True when the event is an edit. */
  record({ object, before, after }: ObjectChange<WatchedMetadata>): boolean {
    const edit = isEdit(before, after);
    const known = this.pending.get(keyOf(object));
    if (edit) this.pending.set(keyOf(object), { edited: after, latest: after });
    else if (known) known.latest = after;
    return edit;
  }

  add(key: string, live: WatchedMetadata | undefined): void {
    if (!this.pending.has(key)) this.pending.set(key, { edited: live, latest: live });
  }

  /** The edits to objects in the inventory. Controllers copy our labels to other objects, such as Endpoints. */
  of(members: ReadonlyMap<string, InventoryEntry>): { member: InventoryEntry; edit: Edit }[] {
    return [...this.pending].flatMap(([key, edit]) => {
      const member = members.get(key);
      return member && !member.hook && !member.left ? [{ member, edit }] : [];
    });
  }

  keepOnly(keys: string[]): void {
    const kept = new Set(keys);
    this.pending = new Map([...this.pending].filter(([key]) => kept.has(key)));
  }
}

/** Our own write leaves an object with the fingerprint that the inventory has for it. */
export function isOwnWrite(member: InventoryEntry, { edited, latest }: Edit): boolean {
  return matchesFingerprint(member, edited) || matchesFingerprint(member, latest);
}
