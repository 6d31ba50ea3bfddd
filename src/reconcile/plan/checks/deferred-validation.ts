import { at, listAt, stringAt } from '../../../model/json.js';
import { describe } from '../../../model/resource.js';
import { changesContent, noted } from '../change.js';
import { compareRanks, justAfter } from '../order.js';
import type { Failure, PlannedChange } from '../types.js';

const ENFORCE = 'pod-security.kubernetes.io/enforce';
/** From the loosest to the strictest. */
const POD_SECURITY_LEVELS = ['privileged', 'baseline', 'restricted'];

/** Whether a Namespace's new labels may admit a Pod that broke the given level. */
function relaxesPodSecurity({ live, after }: PlannedChange, broken: string): boolean {
  const [old, labels] = [live?.metadata.labels, after?.metadata.labels];
  const level = labels?.[ENFORCE] ?? 'privileged';
  const looser = POD_SECURITY_LEVELS.indexOf(level) < POD_SECURITY_LEVELS.indexOf(broken);
  return (
    (looser && labels?.[ENFORCE] !== old?.[ENFORCE]) || labels?.[`${ENFORCE}-version`] !== old?.[`${ENFORCE}-version`]
  );
}

/** Whether applying `other` may remove the cause for which the dry run of `refused` failed. */
function mayCure(other: PlannedChange, refused: PlannedChange, cause: Failure['causes'][number]): boolean {
  const { namespace } = refused.target;
  const is = (kind: string | undefined, where: { name?: string; namespace?: string } = {}): boolean =>
    other.target.type.kind === kind &&
    (where.name === undefined || other.target.name === where.name) &&
    (where.namespace === undefined || other.target.namespace === where.namespace);
  switch (cause.type) {
    // For anyone but a superuser, a binding is checked against its role as it is now.
    case 'missing-role':
    case 'rbac-escalation': {
      const [kind, name] = ['kind', 'name'].map((field) => stringAt(refused.item?.resource, 'roleRef', field));
      return is(kind, { name, namespace: kind === 'Role' ? namespace : '' });
    }
    case 'missing-class':
      return is(cause.kind, { name: cause.name });
    case 'missing-service-account':
      return is('ServiceAccount', { name: cause.name, namespace });
    // A LimitRange sets the default requests that a quota counts.
    case 'quota-exceeded':
    case 'quota-unmet':
      return is('ResourceQuota', { name: cause.quota, namespace }) || is('LimitRange', { namespace });
    case 'limit-range':
      return is('LimitRange', { namespace });
    case 'pod-security':
      return is('Namespace', { name: namespace }) && relaxesPodSecurity(other, cause.level);
    case 'policy-denied':
      return (
        is('ValidatingAdmissionPolicy', { name: cause.policy }) ||
        (!!cause.binding && is('ValidatingAdmissionPolicyBinding', { name: cause.binding }))
      );
    case 'webhook-failed':
      return (
        listAt(other.item?.resource, 'webhooks').some((entry) => at(entry, 'name') === cause.webhook) ||
        (cause.namespace !== undefined &&
          (is('Service', { name: cause.service, namespace: cause.namespace }) ||
            ['Deployment', 'StatefulSet', 'DaemonSet'].some((kind) => is(kind, { namespace: cause.namespace }))))
      );
    case 'may-not-create':
      return (
        is('RoleBinding', { namespace }) || (!cause.inNewNamespace && (is('ClusterRole') || is('ClusterRoleBinding')))
      );
    default:
      return false;
  }
}

/**
 * A dry run may fail only because another change is not applied yet, as a Pod does before its ServiceAccount.
 * Such a change does not block the plan. It is marked unverified, and ordered after the change that it needs.
 */
export function deferValidation(changes: PlannedChange[], pending: PlannedChange[]): PlannedChange[] {
  if (!changes.some(({ change }) => change.error)) return changes;
  const valid = [...changes, ...pending].filter((other) => other.item && !other.change.error && changesContent(other));
  const own = new Set(changes);
  return changes.map((planned) => {
    if (!planned.failure || !planned.item) return planned;
    for (const cause of planned.failure.causes) {
      const cure = valid.findLast((other) => mayCure(other, planned, cause));
      const ours = cure && own.has(cure);
      // A cure in a later wave or phase would come too late.
      if (!cure || (ours && compareRanks({ ...cure.rank, tier: 0 }, planned.rank) > 0)) continue;
      const rank = ours && compareRanks(planned.rank, cure.rank) <= 0 ? justAfter(cure.rank) : planned.rank;
      const note = `It cannot be judged before ${describe(cure.change)} is in place.`;
      return noted({ ...planned, rank, deferred: true, failure: undefined }, note, {
        error: undefined,
        verified: 'none',
      });
    }
    return planned;
  });
}
