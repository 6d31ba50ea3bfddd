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

// What a rehearsal must keep silent about, since the sandbox's word on it would not be the cluster's.

const CALLS_OUT = /^(APIService\.apiregistration|\w+WebhookConfiguration\.admissionregistration)\.k8s\.io$/;

/** Namespace labels, LimitRanges and classes bear on these kinds alone. */
export const isAdmitted = ({ member }: PlannedChange): boolean =>
  /^(Pod|PersistentVolumeClaim)$/.test(groupKind(member));

function holdsSecrets({ member, item, live, change }: PlannedChange): boolean {
  const object = item?.resource ?? live;
  // Stand-ins always pass, so they will do only for values that the cluster has judged.
  if (object && isSecret(object)) return change.verified === 'none';
  const leftOut = (pointer: string): boolean => groupKind(member) === CRD && pointer.startsWith('/spec/conversion/');
  return !!member.secretAt?.some((pointer) => !leftOut(pointer));
}

function needsConversion(plan: Plan, { item, live }: PlannedChange): boolean {
  if (!item || !live || !convertsByWebhook(incomingCrd(indexPending(plan.pending), item)?.crd)) return false;
  return [live, ...(live.metadata.managedFields ?? [])].some(
    ({ apiVersion }) => apiVersion !== item.resource.apiVersion,
  );
}

export function reasonToSkip(plan: Plan, planned: PlannedChange): string | undefined {
  const { member, live, change } = planned;
  if (change.error) return 'it fails already';
  if (CALLS_OUT.test(groupKind(member))) return 'it would make the sandbox call out';
  if (holdsSecrets(planned)) return 'it holds secret values';
  if (needsConversion(plan, planned)) return 'it needs its conversion webhook';
  const bound = groupKind(member) === 'PersistentVolumeClaim' && stringAt(live, 'status', 'phase') === 'Bound';
  return bound ? 'the sandbox cannot bind a claim' : undefined;
}

/** Whether one change sets the rules that another is judged by. */
function governs({ member, item }: PlannedChange, other: PlannedChange): boolean {
  if (!item) return false;
  const kind = groupKind(member);
  if (kind === CRD) return member.name === crdNameOf(other.target.type);
  if (!isAdmitted(other)) return false;
  if (kind === 'Namespace') return member.name === other.member.namespace;
  if (kind === 'LimitRange') return member.namespace === other.member.namespace;
  if (kind === 'PriorityClass.scheduling.k8s.io')
    return member.name === at(other.item?.resource, 'spec', 'priorityClassName');
  return kind === 'RuntimeClass.node.k8s.io' && member.name === at(other.item?.resource, 'spec', 'runtimeClassName');
}

/** `missed` are earlier changes that the sandbox did not take. Without them it would judge by the old rules. */
export function reasonAfter(missed: PlannedChange[], planned: PlannedChange): string | undefined {
  const cause = missed.find((earlier) => governs(earlier, planned));
  return cause && `${describe(cause.change)} could not be staged`;
}
