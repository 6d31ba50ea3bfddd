import { causesOf } from '../../cluster/causes.js';
import { ApiError, type Target, type Write } from '../../cluster/types.js';
import type { Action, Change } from '../../model/outcome.js';
import { type Problem, placeOf, problemOf, TrueupError } from '../../model/problem.js';
import { apiVersionOf, describe, keyOf, type Resource } from '../../model/resource.js';
import { fingerprintFor, type InventoryEntry, targetOf } from '../inventory/entry.js';
import { observeMetadata } from '../observe/metadata.js';
import { mapKeysOf } from './atomic-maps.js';
import { managerOf } from './body.js';
import { scrub } from './mask.js';
import { pruneRank, tierOf } from './order.js';
import type { Failure, Item, PlanInput, PlannedChange } from './types.js';

export function targetFor({ type, id }: Item): Target {
  return { type, namespace: id.namespace, name: id.name };
}

export function applyOf(item: Item, body: Resource): Write {
  return { verb: 'apply', target: targetFor(item), body, manager: managerOf(item) };
}

export function deleteOf(target: Target, { metadata }: Resource, pinned = true): Write {
  const resourceVersion = pinned ? metadata.resourceVersion : undefined;
  return { verb: 'delete', target, uid: metadata.uid ?? '', resourceVersion, propagation: 'Background' };
}

/** The object that a change starts from. A `create` has none, even if another app of its pass has made the namespace since. */
export function startingObject({ change, live }: PlannedChange): Resource | undefined {
  return change.action === 'create' || change.action === 'hook' ? undefined : live;
}

/** The fields of an item's inventory entry that git alone decides. */
export function fieldsFromGit({ id, type, desired, options }: Item): InventoryEntry {
  return {
    group: id.group,
    kind: id.kind,
    namespace: id.namespace,
    name: id.name,
    version: type.version,
    plural: type.plural,
    source: desired.source,
    secretAt: desired.secretAt,
    sharedAs: desired.sharedAs,
    prune: options.handsOff ? false : options.prune,
    hook: options.hook && true,
    chartCrd: desired.chartCrd,
  };
}

/** An item's inventory entry. Without `live` it only records that the object is about to be written. */
export function entryFor(item: Item, live?: Resource, known?: InventoryEntry): InventoryEntry {
  const { type, desired, digest } = item;
  return {
    ...fieldsFromGit(item),
    ...(item.patches && { patched: true }),
    ...(live && {
      uid: live.metadata.uid,
      digest,
      mapKeys: mapKeysOf(item, live, known),
      fingerprint: fingerprintFor(desired, observeMetadata(type, live.metadata)),
    }),
  };
}

/** The fields to mask: those that are secret now, and those that were at the last sync, which the live object still holds. */
export function secretPointers({ inventory }: Pick<PlanInput, 'inventory'>, item: Item): string[] {
  return [...(item.desired.secretAt ?? []), ...(inventory.entries.get(item.key)?.secretAt ?? [])];
}

export function changeOn(
  entry: Pick<InventoryEntry, 'group' | 'version' | 'kind' | 'namespace' | 'name'>,
  action: Action,
  source?: string,
): Change {
  const { kind, namespace, name } = entry;
  return {
    action,
    apiVersion: apiVersionOf(entry),
    kind,
    ...(namespace && { namespace }),
    name,
    source,
    verified: 'server',
    diff: '',
  };
}

type Details = Partial<Omit<PlannedChange, 'change'>> & { change?: Partial<Change> };

export function plannedFor(
  input: Pick<PlanInput, 'inventory'>,
  item: Item,
  action: Action,
  details: Details,
): PlannedChange {
  const known = input.inventory.entries.get(item.key);
  const intent = entryFor(item);
  const change = Object.assign(changeOn(intent, action, item.desired.source), details.change);
  if (change.notes?.length === 0) change.notes = undefined;
  const secretAt = [...new Set(secretPointers(input, item))];
  return {
    key: item.key,
    target: targetFor(item),
    rank: { phase: 'sync', wave: item.options.wave, tier: tierOf(item.id) },
    steps: [],
    // After a crash the object may hold the old values or the new, so the secret fields of both stay masked.
    entry: Object.assign(intent, {
      uid: known?.uid,
      patched: intent.patched ?? known?.patched,
      mapKeys: details.live && mapKeysOf(item, details.live, known),
      secretAt: secretAt.length > 0 ? secretAt : undefined,
    }),
    item,
    ...details,
    change,
  };
}

export function plannedPrune(entry: InventoryEntry, action: Action, details: Details): PlannedChange {
  return {
    key: keyOf(entry),
    target: targetOf(entry),
    rank: pruneRank(entry),
    steps: [],
    entry,
    ...details,
    change: { ...changeOn(entry, action, entry.source), ...details.change },
  };
}

/** Whether an error is about one object, rather than about the connection or the credentials. */
export function concernsObject(error: unknown): error is TrueupError {
  return error instanceof ApiError
    ? error.status !== 401
    : error instanceof TrueupError && error.code !== 'unreachable';
}

/** Strips Go type names from a server message, and the object's name, whose namespace may be a stand-in. */
function plainWords(message: string): string {
  return message
    .replace(/^failed to create typed patch object \(.*?Kind=\w+\): /, '')
    .replace(/&value\.valueUnstructured(?:\{Value:(.*?)\}(?=$|\s))?/gm, '$1');
}

/** An error about one object, with its name and place and without its secrets. */
export function problemWith(
  { entry, item, live }: Pick<PlannedChange, 'entry' | 'item' | 'live'>,
  error: unknown,
): Problem {
  const { message, ...problem } = problemOf(error);
  const clean = plainWords(scrub(message, [item?.resource, live], entry.secretAt));
  return { ...problem, message: `${describe(entry)}: ${clean}`, source: item ? placeOf(item.desired) : entry.source };
}

/** The credentials lack a right. An access review found that out, since no dry run could be sent. */
export class MayNotCreate extends TrueupError {
  constructor(
    what: string,
    readonly newNamespace?: string,
  ) {
    super(
      'forbidden',
      `the credentials may not create ${what}${newNamespace ? ` in the new namespace "${newNamespace}"` : ''}`,
    );
  }
}

export function failureOf(error: unknown): Failure {
  if (error instanceof MayNotCreate)
    return { causes: [{ type: 'may-not-create', inNewNamespace: !!error.newNamespace }] };
  return { status: error instanceof ApiError ? error.status : undefined, causes: causesOf(error) };
}

export function failedBy(failure: Failure | undefined, ...types: Failure['causes'][number]['type'][]): boolean {
  return !!failure?.causes.some(({ type }) => types.includes(type));
}

/** False when only trueup's own labels and annotations change. */
export function changesContent({ changedPaths }: PlannedChange): boolean {
  return !!changedPaths?.length;
}

export function failed(planned: PlannedChange, error: unknown): PlannedChange {
  return {
    ...planned,
    steps: [],
    failure: failureOf(error),
    change: { ...planned.change, error: problemWith(planned, error) },
  };
}

export function noted(planned: PlannedChange, note: string, more: Partial<Change> = {}): PlannedChange {
  return { ...planned, change: { ...planned.change, ...more, notes: [...(planned.change.notes ?? []), note] } };
}

/** Warnings that came with a dry run's answer. */
export function serverWarnings(planned: PlannedChange, warnings: string[]): Problem[] {
  return warnings.map((text) => problemWith(planned, new TrueupError('server-warning', text)));
}

export function unjudgedNote(rules: string): string {
  return `${rules} were not judged; --rehearse would.`;
}
