// The objects that each kind of refusal depends on, such as a role or a quota. An earlier change to one may cure it.
import { POLICIES, POLICY_BINDINGS } from '../../../cluster/built-in.js';
import { hasStatus, type Reader } from '../../../cluster/types.js';
import { at, type Json, listAt, stringAt } from '../../../model/json.js';
import { childrenOf } from '../../../model/paths.js';
import type { Resource } from '../../../model/resource.js';
import { isCustom } from '../../health/assess.js';
import type { Failure, PlannedChange } from '../types.js';

/** Whether a change alters something that a verdict rests on. */
export type Input = (change: PlannedChange) => boolean;

/** Who is asking, and for what. */
export interface Refused {
  planned: PlannedChange;
  /** Whether a change belongs to an app that goes first. */
  isPending(change: PlannedChange): boolean;
  /** The inputs of an admission policy, from `policyParameters`. */
  parametersOf(policy: string, binding: string | undefined): Input | undefined;
}

const ENFORCE = 'pod-security.kubernetes.io/enforce';
/** From the loosest to the strictest. */
const POD_SECURITY_LEVELS = ['privileged', 'baseline', 'restricted'];

function objects(kind: string | undefined, where: { name?: string; namespace?: string } = {}): Input {
  return ({ target }) =>
    target.type.kind === kind &&
    (where.name ?? target.name) === target.name &&
    (!target.type.namespaced || (where.namespace ?? target.namespace) === target.namespace);
}

function looserLevel(namespace: string, broken: string): Input {
  return (change) => {
    const [old, labels] = [change.live?.metadata.labels, change.after?.metadata.labels];
    const looser = POD_SECURITY_LEVELS.indexOf(labels?.[ENFORCE] ?? 'privileged') < POD_SECURITY_LEVELS.indexOf(broken);
    const changes = (label: string): boolean => labels?.[label] !== old?.[label];
    return (
      objects('Namespace', { name: namespace })(change) &&
      ((looser && changes(ENFORCE)) || changes(`${ENFORCE}-version`))
    );
  };
}

function configurationOf(webhook: string): Input {
  return ({ item, live }) =>
    [item?.resource, live].some((state) => listAt(state, 'webhooks').some((entry) => at(entry, 'name') === webhook));
}

/** Labels often repeat a name, and refer to nothing by it. */
function mentions(value: Json | undefined, name: string): boolean {
  if (typeof value === 'string') return value === name || value.endsWith(`/${name}`);
  return childrenOf(value).some(([key, child]) => !/^(labels|matchLabels)$/.test(`${key}`) && mentions(child, name));
}

function refersTo(resource: Resource | undefined, { target }: PlannedChange): boolean {
  return mentions({ ...resource, metadata: resource?.metadata.annotations, status: undefined }, target.name);
}

/** Whether git put the change first: in an app that goes first, or in an earlier wave. Deletes turn the waves round. */
function isPutFirst({ planned, isPending }: Refused, change: PlannedChange): boolean {
  if (isPending(change)) return true;
  // A hook runs with every change, so it says nothing about one of another phase.
  if (change.change.action === 'hook' && change.rank.phase !== planned.rank.phase) return false;
  if (planned.item) return change.rank.phase !== planned.rank.phase || change.rank.wave < planned.rank.wave;
  // A prune's rank holds its wave negated.
  return !!change.live && (change.item ? change.rank.wave : -change.rank.wave) > -planned.rank.wave;
}

/** A webhook may read anything. Counting every change would let any refusal pass, so only those count that git relates to this one. */
function relatedTo(refused: Refused): Input {
  const { planned } = refused;
  const { item, target } = planned;
  return (change) => {
    if (isPutFirst(refused, change)) return true;
    // Kubernetes' own kinds may name what does not exist yet. An operator's webhook often insists that it does.
    if (item) return isCustom(target.type) && refersTo(item.resource, change);
    const holdsIt = target.type.kind === 'Namespace' && change.target.namespace === target.name && !change.item;
    return holdsIt || (refersTo(change.live, planned) && !refersTo(change.after, planned));
  };
}

/** Only a program can make a CRD: one that a change starts, or an operator that acts on a custom resource. */
function mayDefineKinds(refused: Refused): Input {
  const { item, rank } = refused.planned;
  return (change) => {
    const { type } = change.target;
    const runs = isCustom(type) || ['apps', 'batch'].includes(type.group) || type.kind === 'Pod';
    const first = refused.isPending(change) || change.rank.phase !== rank.phase || change.rank.wave < rank.wave;
    return !!change.item && !change.item.unserved && runs && (first || !!item?.options.expectsKind);
  };
}

/** None for a refusal that is about the object alone, such as an invalid field. */
export function inputsOf(cause: Failure['causes'][number], refused: Refused): Input[] {
  const { target, item } = refused.planned;
  const here = { namespace: target.namespace };
  const namespace = objects('Namespace', { name: target.namespace });
  switch (cause.type) {
    // For anyone but a superuser, a binding is checked against its role as it is now.
    case 'missing-role':
    case 'rbac-escalation': {
      const [kind, name = ''] = ['kind', 'name'].map((field) => stringAt(item?.resource, 'roleRef', field));
      return [objects(kind, { ...here, name })];
    }
    case 'may-not-create':
      return [
        objects('RoleBinding', here),
        ...(cause.inNewNamespace ? [] : ['ClusterRole', 'ClusterRoleBinding'].map((kind) => objects(kind))),
      ];
    case 'missing-class':
      return [objects(cause.kind, { name: cause.name })];
    case 'missing-service-account':
      return [objects('ServiceAccount', { ...here, name: cause.name })];
    // A LimitRange sets the default requests that a quota counts.
    case 'quota-exceeded':
    case 'quota-unmet':
      return [objects('ResourceQuota', { ...here, name: cause.quota }), objects('LimitRange', here)];
    case 'limit-range':
      return [objects('LimitRange', here)];
    case 'pod-security':
      return [looserLevel(target.namespace, cause.level)];
    case 'policy-denied':
      return [
        namespace,
        objects('ValidatingAdmissionPolicy', { name: cause.policy }),
        objects('ValidatingAdmissionPolicyBinding', { name: cause.binding ?? '' }),
        refused.parametersOf(cause.policy, cause.binding) ?? relatedTo(refused),
      ];
    case 'webhook-denied':
      return [namespace, configurationOf(cause.webhook), relatedTo(refused)];
    case 'webhook-failed': {
      const backend = { namespace: cause.namespace ?? '' };
      return [
        namespace,
        configurationOf(cause.webhook),
        objects('Service', { ...backend, name: cause.service ?? '' }),
        ...['Deployment', 'StatefulSet', 'DaemonSet'].map((kind) => objects(kind, backend)),
      ];
    }
    case 'unknown-kind':
      return [mayDefineKinds(refused)];
    default:
      return [];
  }
}

/** The objects that a policy takes its parameters from. Undefined when the policy may not be read. */
export async function policyParameters(reader: Reader, policy: string, binding = ''): Promise<Input | undefined> {
  try {
    const found = await reader.get({ type: POLICIES, namespace: '', name: policy });
    const kind = stringAt(found, 'spec', 'paramKind', 'kind');
    const bound =
      kind && binding ? await reader.get({ type: POLICY_BINDINGS, namespace: '', name: binding }) : undefined;
    const [name, namespace] = ['name', 'namespace'].map((field) => stringAt(bound, 'spec', 'paramRef', field));
    return found && objects(kind, { name, namespace });
  } catch (error) {
    if (hasStatus(error, 403)) return undefined;
    throw error;
  }
}
