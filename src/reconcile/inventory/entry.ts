import { isDeepStrictEqual } from 'node:util';
import type { ObservedMetadata } from '../observe/metadata.js';
import type { ObjectAddress } from '../observe/target.js';

export { targetOf } from '../observe/target.js';

/** The keys of one map on a live object: those that came from git, and those that a controller added. */
export interface MapKeys {
  git: string[];
  added?: string[];
}

/** One line of an app's inventory. */
export interface InventoryEntry extends ObjectAddress {
  source: string;
  /** Absent while it is only an intent: we were about to create the object. */
  uid?: string;
  /** Of the desired object. */
  digest?: string;
  /** From when it last matched git. */
  fingerprint?: string;
  /** What its marks in git said about pruning. */
  prune?: boolean;
  secretAt?: string[];
  /** By JSON pointer, for the maps that the server treats as one value. */
  mapKeys?: Record<string, MapKeys>;
  sharedAs?: string;
  /** Somebody else made it, and git sets only some of its fields. */
  patched?: true;
  hook?: true;
  /** It is from a chart's `crds/`, so other apps may list it too. */
  chartCrd?: true;
  /** Somebody else made it and trueup has not written to it, so it lacks our label. */
  unmarked?: true;
  /** It left git and was not deleted. */
  left?: true;
  /** It was found by its marks after the inventory was lost, and git did not have it. */
  stray?: true;
  /** The cluster removed it, as git asked. */
  expired?: true;
}

/** Whether git asks for it, other than as a hook. */
export function isWanted({ hook, left }: InventoryEntry): boolean {
  return !hook && !left;
}

/** Whether `entry` has each of these fields already. */
export function hasFields(entry: InventoryEntry, fields: Partial<InventoryEntry>): boolean {
  let name: keyof InventoryEntry;
  for (name in fields) if (entry[name] !== fields[name] && !isDeepStrictEqual(entry[name], fields[name])) return false;
  return true;
}

export function fingerprintFor({ sharedAs }: { sharedAs?: string }, observed: ObservedMetadata): string | undefined {
  return sharedAs ? observed.sharedFingerprint : observed.fingerprint;
}

/** Whether nobody has touched the object since it last matched git. */
export function matchesFingerprint(entry: InventoryEntry, observed: ObservedMetadata | undefined): boolean {
  return !!observed && entry.fingerprint !== undefined && entry.fingerprint === fingerprintFor(entry, observed);
}
