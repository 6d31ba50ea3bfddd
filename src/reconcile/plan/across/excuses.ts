import { at, listAt, stringAt } from '../../../model/json.js';
import { describe } from '../../../model/resource.js';
import { noted } from '../change.js';
import { SETTLE_MS } from '../create.js';
import { compareRanks, justAfter } from '../order.js';
import type { Context, PlannedChange } from '../types.js';

/** A refusal in a dry run that another change of the same plan may cure. */
interface Excuse {
  refusal: RegExp;
  cures(other: PlannedChange, refused: PlannedChange, match: RegExpExecArray): boolean;
  /** The cure has pods to start first. */
  slow?: boolean;
}

function is({ target }: PlannedChange, kind: RegExp, name?: string, namespace?: string): boolean {
  return (
    kind.test(target.type.kind) &&
    (name === undefined || target.name === name) &&
    (namespace === undefined || target.namespace === namespace)
  );
}

const EXCUSES: Excuse[] = [
  {
    // For anyone but a superuser, a binding is checked against its role as it is now.
    refusal: /roles?(bindings)?\.rbac\.authorization\.k8s\.io ".*" not found|attempting to grant RBAC permissions/,
    cures: (other, { item, target }) => {
      const kind = stringAt(item?.resource, 'roleRef', 'kind');
      return (
        other.target.type.kind === kind &&
        is(other, /Role$/, stringAt(item?.resource, 'roleRef', 'name'), kind === 'Role' ? target.namespace : '')
      );
    },
  },
  {
    refusal: /no PriorityClass with name (\S+) was found/,
    cures: (other, _, [, name]) => is(other, /^PriorityClass$/, name),
  },
  { refusal: /RuntimeClass "(.+?)" not found/, cures: (other, _, [, name]) => is(other, /^RuntimeClass$/, name) },
  {
    refusal: /serviceaccount "(.+?)" not found/,
    cures: (other, { target }, [, name]) => is(other, /^ServiceAccount$/, name, target.namespace),
  },
  {
    refusal: /(?:exceeded|failed) quota: ([^,:\s]+)/,
    cures: (other, { target }, [, name]) =>
      is(other, /^(ResourceQuota)$/, name, target.namespace) || is(other, /^LimitRange$/, undefined, target.namespace),
  },
  {
    refusal: /m(ax|in)imum \w+ usage per/,
    cures: (other, { target }) => is(other, /^LimitRange$/, undefined, target.namespace),
  },
  {
    refusal: /violates PodSecurity/,
    cures: (other, { target }) =>
      is(other, /^Namespace$/, target.namespace) && other.change.diff.includes('pod-security'),
  },
  {
    refusal: /ValidatingAdmissionPolicy '(.+?)' with binding '(.+?)'/,
    cures: (other, _, [, policy, binding]) =>
      is(other, /^ValidatingAdmissionPolicy$/, policy) || is(other, /^ValidatingAdmissionPolicyBinding$/, binding),
  },
  {
    refusal: /failed calling webhook "(.+?)"(?:.*?https:\/\/([\w-]+)\.([\w-]+)\.svc)?/s,
    cures: (other, _, [, webhook, service, namespace]) =>
      listAt(other.item?.resource, 'webhooks').some((entry) => at(entry, 'name') === webhook) ||
      (namespace !== undefined &&
        (is(other, /^Service$/, service, namespace) ||
          is(other, /^(Deployment|StatefulSet|DaemonSet)$/, undefined, namespace))),
    slow: true,
  },
  {
    refusal: /the credentials may not create/,
    cures: (other, { target }, { input }) =>
      is(other, /^RoleBinding$/, undefined, target.namespace) ||
      (!input.includes('new namespace') && is(other, /^ClusterRole(Binding)?$/)),
  },
];

/** Such a change does not block the plan: it is marked unjudged, and judged for real after its cure. */
export function excuse({ earlier, app }: Context, changes: PlannedChange[]): PlannedChange[] {
  if (!changes.some(({ change }) => change.error)) return changes;
  const sound = [...changes, ...earlier].filter(({ change, item }) => item && !change.error && change.diff !== '');
  const own = new Set(changes);
  return changes.map((planned) => {
    const { error } = planned.change;
    if (!error || !planned.item) return planned;
    for (const { refusal, cures, slow } of EXCUSES) {
      const match = refusal.exec(error.message);
      const cure = match && sound.findLast((other) => cures(other, planned, match));
      // A cure in a later wave or phase would come too late.
      const ours = cure && own.has(cure);
      if (!cure || (ours && compareRanks({ ...cure.rank, tier: 0 }, planned.rank) > 0)) continue;
      const rank = ours && compareRanks(planned.rank, cure.rank) <= 0 ? justAfter(cure.rank) : planned.rank;
      const deferred = { ...planned, rank, deferredMs: slow ? app.policy.timeoutMs : SETTLE_MS };
      return noted(deferred, `It cannot be judged before ${describe(cure.change)} is in place.`, {
        error: undefined,
        verified: 'none',
      });
    }
    return planned;
  });
}
