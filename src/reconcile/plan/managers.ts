import type { Path } from '../../model/json.js';
import { FIELD_MANAGER } from '../../model/marks.js';
import { isUnder } from '../../model/paths.js';
import type { ManagedFields, Resource } from '../../model/resource.js';
import { isHandEdit } from '../observe/metadata.js';
import { type FieldSet, isEmpty, owns, setOf, split, union } from './field-set.js';
import { TOOL_MANAGERS } from './tools.js';

/** Which fields an apply takes over from other field managers. */
export interface TakeOverRules {
  manager: string;
  /** Hand edits stay. */
  merge: boolean;
  /** Fields that stay with their manager, whoever that is. */
  keep(path: Path, holder: string): boolean;
  /** Marks to remove, whoever holds them. */
  strip: string[][];
  /** See the quirks' `respell`. */
  respell?(fields: FieldSet): FieldSet;
}

export function isOwnEntry({ manager, operation, subresource }: ManagedFields, ours: string): boolean {
  return manager === ours && operation === 'Apply' && !subresource;
}

/** kubectl, the tools that trueup replaces, and trueup's own helper patches. */
export function isPredecessor(entry: ManagedFields, merge = false): boolean {
  if (entry.subresource && entry.subresource !== 'scale') return false;
  if (entry.manager === FIELD_MANAGER) return entry.operation === 'Update';
  return TOOL_MANAGERS.has(entry.manager) || (!merge && isHandEdit(entry));
}

export function isOursOrYields(entry: ManagedFields): boolean {
  return isOwnEntry(entry, FIELD_MANAGER) || isPredecessor(entry);
}

export function fieldsOf(entries: ManagedFields[]): FieldSet {
  return union(entries.map((entry) => entry.fieldsV1 ?? {}));
}

/** Who holds a live object's fields once we have taken over what we will. */
export interface FieldOwners {
  ours: FieldSet;
  others: FieldSet;
}

export function fieldOwnersOf(entries: ManagedFields[], isOurs: (entry: ManagedFields) => boolean): FieldOwners {
  return { ours: fieldsOf(entries.filter(isOurs)), others: fieldsOf(entries.filter((entry) => !isOurs(entry))) };
}

interface TakeOver {
  /** The object's new `managedFields`. */
  entries: ManagedFields[];
  taken: FieldSet;
  from: string[];
}

/** Moves predecessors' fields into our own entry, so that the apply which follows removes those that git lacks. */
export function takeOver(
  entries: ManagedFields[],
  object: Resource,
  apiVersion: string,
  takeover: TakeOverRules,
): TakeOver | undefined {
  const { manager, merge, keep, strip } = takeover;
  const taken = [setOf(strip)];
  const from: ManagedFields[] = [];
  const others = entries
    .filter((entry) => !isOwnEntry(entry, manager))
    .flatMap((entry) => {
      const yields = isPredecessor(entry, merge);
      if (!yields && strip.length === 0) return [entry];
      const stays = (path: Path): boolean =>
        !strip.some((mark) => isUnder(path, mark)) && (!yields || keep(path, entry.manager));
      const fields = entry.fieldsV1 ?? {};
      const { kept, rest } = split(takeover.respell?.(fields) ?? fields, object, stays);
      if (isEmpty(rest)) return [entry];
      taken.push(rest);
      from.push(entry);
      return isEmpty(kept) ? [] : [{ ...entry, fieldsV1: kept }];
    });
  if (from.length === 0 && strip.length === 0) return undefined;
  const own = entries.find((entry) => isOwnEntry(entry, manager));
  const fieldsV1 = union([own?.fieldsV1 ?? {}, ...taken]);
  // A set is read in the version that it was written in.
  const ours = {
    manager,
    operation: 'Apply',
    apiVersion: from[0]?.apiVersion ?? apiVersion,
    fieldsType: 'FieldsV1',
    ...own,
    fieldsV1,
  };
  return { entries: [ours, ...others], taken: union(taken), from: [...new Set(from.map((entry) => entry.manager))] };
}

/** The other field managers that own these paths. One that only removed a field cannot be found. */
export function driftedBy(live: Resource, paths: Path[]): string[] {
  const holders = (live.metadata.managedFields ?? []).filter(
    (entry) =>
      !entry.manager.startsWith(FIELD_MANAGER) &&
      entry.subresource !== 'status' &&
      paths.some((path) => owns(entry.fieldsV1, live, path)),
  );
  return [...new Set(holders.map((entry) => entry.manager))];
}
