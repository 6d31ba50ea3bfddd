import { ApiError, type Target, type Write } from '../../cluster/types.js';
import type { Action, Change } from '../../model/outcome.js';
import { type Problem, placeOf, problemOf, TrueupError } from '../../model/problem.js';
import { apiVersionOf, describe, keyOf, type Resource } from '../../model/resource.js';
import { fingerprintFor, type InventoryEntry, targetOf } from '../inventory/entry.js';
import { observeMetadata } from '../observe/metadata.js';
import { managerOf } from './body.js';
import { scrub } from './mask.js';
import { exitRank, tierOf } from './order.js';
import type { Context, Item, PlannedChange } from './types.js';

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

/** An item as the inventory lists it: an intent, or with `live` an object that matches git. */
export function memberFor({ id, type, desired, options, digest }: Item, live?: Resource): InventoryEntry {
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
    ...(live && {
      uid: live.metadata.uid,
      digest,
      fingerprint: fingerprintFor(desired, observeMetadata(type, live.metadata)),
    }),
  };
}

/** What was secret at the last sync is still secret on the live side. */
export function secretPointers({ inventory }: Pick<Context, 'inventory'>, item: Item): string[] {
  return [...(item.desired.secretAt ?? []), ...(inventory.members.get(item.key)?.secretAt ?? [])];
}

export function changeOn(
  member: Pick<InventoryEntry, 'group' | 'version' | 'kind' | 'namespace' | 'name'>,
  action: Action,
  source?: string,
): Change {
  const { kind, namespace, name } = member;
  return {
    action,
    apiVersion: apiVersionOf(member),
    kind,
    ...(namespace && { namespace }),
    name,
    source,
    verified: 'server',
    diff: '',
  };
}

type Details = Partial<Omit<PlannedChange, 'change'>> & { change?: Partial<Change> };

export function plannedFor(context: Context, item: Item, action: Action, details: Details): PlannedChange {
  const known = context.inventory.members.get(item.key);
  const intent = memberFor(item);
  const change = { ...changeOn(intent, action, item.desired.source), ...details.change };
  if (change.notes?.length === 0) change.notes = undefined;
  const secretAt = [...new Set(secretPointers(context, item))];
  return {
    key: item.key,
    target: targetFor(item),
    rank: { phase: 'sync', wave: item.options.wave, tier: tierOf(item.id) },
    steps: [],
    // Whichever rendering a crash leaves on the object, its secrets must stay known as such.
    member: { ...intent, uid: known?.uid, secretAt: secretAt.length > 0 ? secretAt : undefined },
    item,
    ...details,
    change,
  };
}

export function plannedExit(member: InventoryEntry, action: Action, details: Details): PlannedChange {
  return {
    key: keyOf(member),
    target: targetOf(member),
    rank: exitRank(member),
    steps: [],
    member,
    ...details,
    change: { ...changeOn(member, action, member.source), ...details.change },
  };
}

/** Whether an error is about one object, rather than about the connection or the credentials. */
export function concernsObject(error: unknown): error is TrueupError {
  return error instanceof ApiError
    ? error.status !== 401
    : error instanceof TrueupError && error.code !== 'unreachable';
}

/** Without the server's Go internals, and its name for the object, which may be in a stand-in namespace. */
function plainWords(message: string): string {
  return message
    .replace(/^failed to create typed patch object \(.*?Kind=\w+\): /, '')
    .replace(/&value\.valueUnstructured(?:\{Value:(.*?)\}(?=$|\s))?/gm, '$1');
}

/** An error about one object, with its name and place and without its secrets. */
export function problemWith(
  { member, item, live }: Pick<PlannedChange, 'member' | 'item' | 'live'>,
  error: unknown,
): Problem {
  const { code, message } = problemOf(error);
  const clean = plainWords(scrub(message, [item?.resource, live], member.secretAt));
  return { code, message: `${describe(member)}: ${clean}`, source: item ? placeOf(item.desired) : member.source };
}

export function failed(planned: PlannedChange, error: unknown): PlannedChange {
  return { ...planned, steps: [], change: { ...planned.change, error: problemWith(planned, error) } };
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
