import { at, equal, type Json, listAt } from '../../model/json.js';
import { TrueupError } from '../../model/problem.js';
import { keyOf, type Resource } from '../../model/resource.js';
import { unjudgedNote } from './change.js';
import { crdNameOf } from './kinds.js';
import { checkAgainstCrd } from './schema/index.js';
import type { Item, PendingChanges, PlannedChange, Validation } from './types.js';

export function indexPending(changes: PlannedChange[]): PendingChanges {
  const valid = changes.filter(({ item, change }) => item && !change.error);
  return { byKey: new Map(valid.map((planned) => [planned.key, planned])), validators: new Map() };
}

/** Whether the namespace does not exist yet, and will by the time it is needed. */
export function isNewNamespace(pending: PendingChanges, name: string): boolean {
  const planned = pending.byKey.get(keyOf({ group: '', kind: 'Namespace', namespace: '', name }));
  return planned !== undefined && !planned.live;
}

/** What an apply depends on: the schema of its own version, and which other versions its managedFields may name. */
function servedSchema(crd: Resource | undefined, version: string): Json {
  const served = listAt(crd, 'spec', 'versions').filter((entry) => at(entry, 'served'));
  return served.map((entry) => at(entry, at(entry, 'name') === version ? 'schema' : 'name') ?? null);
}

/** The item's CRD as it will be, if the server does not have that schema yet. */
export function incomingCrd(pending: PendingChanges, { type }: Item): { crd: Resource; isNew: boolean } | undefined {
  const planned = pending.byKey.get(
    keyOf({ group: 'apiextensions.k8s.io', kind: 'CustomResourceDefinition', namespace: '', name: crdNameOf(type) }),
  );
  if (!planned?.item) return undefined;
  const { live, after, item } = planned;
  return live && equal(servedSchema(live, type.version), servedSchema(after, type.version))
    ? undefined
    : { crd: item.resource, isNew: !live };
}

/** Validates an object locally, against an incoming CRD. */
export async function validateBySchema(
  pending: PendingChanges,
  crd: Resource,
  body: Resource,
  live?: Resource,
): Promise<Validation> {
  const { errors, hasRules } = await checkAgainstCrd(crd, body, live, pending.validators);
  if (errors.length > 0)
    throw new TrueupError('invalid', `${errors.join('; ')} (by the incoming CRD ${crd.metadata.name})`);
  const unjudgedRules = hasRules ? ['Some rules of its CRD, such as CEL ones,'] : [];
  return { verified: 'schema', unjudgedRules, notes: unjudgedRules.map(unjudgedNote) };
}
