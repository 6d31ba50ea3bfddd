import type { Movement } from '../../cluster/watch-cache-mirror.js';
import { keyOf } from '../../model/resource.js';
import { type InventoryEntry, matchesFingerprint } from '../../reconcile/index.js';
import { isEdit, type Trace } from './trace.js';

interface Suspect {
  /** As the last edit left it, and as it is now. Both are absent once it is deleted. */
  edited?: Trace;
  latest?: Trace;
}

/** The objects of one app that were written to, by us or by others. Which it was shows when its pass has ended. */
export class Suspects {
  private pending = new Map<string, Suspect>();

  /** True when the movement is an edit. */
  note({ object, before, after }: Movement<Trace>): boolean {
    const edit = isEdit(before, after);
    const known = this.pending.get(keyOf(object));
    if (edit) this.pending.set(keyOf(object), { edited: after, latest: after });
    else if (known) known.latest = after;
    return edit;
  }

  add(key: string, now: Trace | undefined): void {
    if (!this.pending.has(key)) this.pending.set(key, { edited: now, latest: now });
  }

  get size(): number {
    return this.pending.size;
  }

  /** The members among them. Controllers copy our marks to objects that are none. */
  among(members: ReadonlyMap<string, InventoryEntry>): { member: InventoryEntry; suspect: Suspect }[] {
    return [...this.pending].flatMap(([key, suspect]) => {
      const member = members.get(key);
      return member && !member.hook && !member.left ? [{ member, suspect }] : [];
    });
  }

  keepOnly(keys: string[]): void {
    const kept = new Set(keys);
    this.pending = new Map([...this.pending].filter(([key]) => kept.has(key)));
  }
}

/** Our own write leaves an object just as the inventory has it. */
export function isOwnWrite(member: InventoryEntry, { edited, latest }: Suspect): boolean {
  return matchesFingerprint(member, edited) || matchesFingerprint(member, latest);
}
