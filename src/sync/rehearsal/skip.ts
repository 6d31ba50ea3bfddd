import { at, stringAt } from '../../model/json.js';
import { describe, groupKind, isSecret } from '../../model/resource.js';
import {
  CRD,
  convertsByWebhook,
  crdNameOf,
  incomingCrd,
  indexPending,
  type Plan,
  type PlannedChange,
} from '../../reconcile/index.js';

// The changes that a rehearsal skips, because the sandbox could answer differently from the real cluster.

const CALLS_OUT = /^(APIService\.apiregistration|\w+WebhookConfiguration\.admissionregistration)\.k8s\.io$/;

/** Namespace labels, LimitRanges and classes affect the admission of these kinds only. */
export const isPodOrClaim = ({ entry }: PlannedChange): boolean =>
  /^(Pod|PersistentVolumeClaim)$/.test(groupKind(entry));

function holdsSecrets({ entry, item, live, change }: PlannedChange): boolean {
  const object = item?.resource ?? live;
  // Placeholder values always pass, so a Secret is rehearsed only if the cluster has checked its real values.
  if (object && isSecret(object)) return change.verified === 'none';
  const leftOut = (pointer: string): boolean => groupKind(entry) === CRD && pointer.startsWith('/spec/conversion/');
  return !!entry.secretAt?.some((pointer) => !leftOut(pointer));
}

function needsConversion(plan: Plan, { item, live }: PlannedChange): boolean {
  if (!item || !live || !convertsByWebhook(incomingCrd(indexPending(plan.pending), item)?.crd)) return false;
  return [live, ...(live.metadata.managedFields ?? [])].some(
    ({ apiVersion }) => apiVersion !== item.resource.apiVersion,
  );
}

export function reasonToSkip(plan: Plan, planned: PlannedChange): string | undefined {
  const { entry, live, change } = planned;
  if (change.error) return 'it fails already';
  if (planned.item?.unserved) return 'its CRD has yet to be made';
  if (CALLS_OUT.test(groupKind(entry))) return 'it would make the sandbox call out';
  if (holdsSecrets(planned)) return 'it holds secret values';
  if (needsConversion(plan, planned)) return 'it needs its conversion webhook';
  const bound = groupKind(entry) === 'PersistentVolumeClaim' && stringAt(live, 'status', 'phase') === 'Bound';
  return bound ? 'the sandbox cannot bind a claim' : undefined;
}

/** Whether one change sets the rules that another is judged by. */
function governs({ entry, item }: PlannedChange, other: PlannedChange): boolean {
  if (!item) return false;
  const kind = groupKind(entry);
  if (kind === CRD) return entry.name === crdNameOf(other.target.type);
  if (!isPodOrClaim(other)) return false;
  if (kind === 'Namespace') return entry.name === other.entry.namespace;
  if (kind === 'LimitRange') return entry.namespace === other.entry.namespace;
  if (kind === 'PriorityClass.scheduling.k8s.io')
    return entry.name === at(other.item?.resource, 'spec', 'priorityClassName');
  return kind === 'RuntimeClass.node.k8s.io' && entry.name === at(other.item?.resource, 'spec', 'runtimeClassName');
}

/** If a change that governs this one did not reach the sandbox, the sandbox would judge it by the old rules. */
export function missingPrerequisite(notApplied: PlannedChange[], planned: PlannedChange): string | undefined {
  const cause = notApplied.find((earlier) => governs(earlier, planned));
  return cause && `${describe(cause.change)} could not be staged`;
}
