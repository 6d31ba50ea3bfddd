// Whose fault an error is: the change's, the base's, or the sandbox's for not being the cluster.
import { causesOf, hasCause } from '../../cluster/causes.js';
import { type ApiError, hasStatus } from '../../cluster/types.js';
import type { Desired } from '../../model/app.js';
import { type Path, parsePointer, stringAt } from '../../model/json.js';
import { eachLeaf } from '../../model/leaves.js';
import type { Change } from '../../model/outcome.js';
import type { Problem } from '../../model/problem.js';
import { isSecret } from '../../model/resource.js';
import { STAND_IN } from '../../model/stand-in.js';
import type { Located, Reason } from './types.js';

/** They say that the rehearsal could not be done here, and nothing about either commit. */
const SETBACKS = new Set([
  ...['missing-program', 'scratch-folder', 'cache', 'internal', 'interrupted'],
  ...['sandbox', 'unreachable', 'unauthorized'],
  ...['remote-unavailable', 'remote-login', 'git', 'git-credentials', 'git-missing', 'git-timeout'],
]);

/** Both commits would have such an error, and it must not pass for a fault of the base. */
export function isSetback({ code }: Problem): boolean {
  return SETBACKS.has(code);
}

/** It needs something that only a cluster has, such as a ConfigMap that is not in git. */
export function needsCluster({ code }: Problem): boolean {
  return code === 'cluster-input';
}

/** Lines move, so they do not count. */
export function isSameProblem(a: Problem, b: Problem): boolean {
  const fileOf = ({ source = '' }: Problem): string => source.replace(/(:\d+)+$/, '');
  return a.code === b.code && a.message === b.message && fileOf(a) === fileOf(b);
}

/** The errors at the head that the change is not to blame for. */
export function inheritedAmong(head: Problem[], base: Problem[]): Problem[] {
  return head.filter(
    (error) => needsCluster(error) || (!isSetback(error) && base.some((old) => isSameProblem(error, old))),
  );
}

interface Refused {
  change: Change;
  refusal?: ApiError;
}

/** Whether the head is refused for nothing that the base was not refused for. */
export function isSameRefusal(head: Refused, base: Refused | undefined): boolean {
  const [now, then] = [head.change.error, base?.change.error];
  if (!now || !then) return false;
  if (now.code === then.code && now.message === then.message) return true;
  const known = new Set(base?.refusal?.causes.map(({ field, message }) => `${field} ${message}`));
  const causes = head.refusal?.causes ?? [];
  return causes.length > 0 && causes.every(({ field, message }) => known.has(`${field} ${message}`));
}

/** The server's `spec.ports[0].name` or `data[tls.key]`, as steps. */
export function pathOfField(field: string): Path {
  return [...field.matchAll(/\[([^\]]*)\]|[^.[]+/g)].map(([step, inner = step]) =>
    /^\d+$/.test(inner) ? Number(inner) : inner,
  );
}

/** The fields that hold a stand-in, as the server names them. */
function standInsOf({ resource, secretAt = [] }: Desired): string[][] {
  const paths = secretAt.map(parsePointer);
  eachLeaf(resource, (value, path) => {
    const decoded = isSecret(resource) && path[0] === 'data' ? Buffer.from(String(value), 'base64').toString() : '';
    if (STAND_IN.test(`${value} ${decoded}`)) paths.push(path.map(String));
  });
  return paths.map((path) => (path[0] === 'stringData' ? ['data', ...path.slice(1)] : path));
}

/** False as soon as the server complains of one field that has nothing to do with a stand-in. */
function mayBeOverStandIn(desired: Desired, refusal: ApiError | undefined): boolean {
  const standIns = standInsOf(desired);
  if (!refusal || standIns.length === 0) return false;
  if (hasCause(refusal, 'missing-namespace', 'missing-class', 'quota-exceeded', 'quota-unmet', 'pod-security'))
    return false;
  const overlaps = (field: Path): boolean =>
    standIns.some((path) => path.every((step, i) => i >= field.length || String(field[i]) === step));
  return refusal.causes.every(({ field = '' }) => field === '<nil>' || overlaps(pathOfField(field)));
}

export const NOT_CONVERTED: Reason = {
  code: 'webhook',
  message: 'its stored version takes a conversion webhook, which is not called',
};

/** What the sandbox is known to lack. */
export interface Gaps {
  /** The cluster's classes were supplied, so one that the sandbox lacks does not exist. */
  complete: boolean;
  has(kind: string, name: string): boolean;
  /** The name of its CRD or Namespace, if that was refused. */
  refusedFoundationOf(object: Located): string | undefined;
  convertsByWebhook(object: Located): boolean;
}

/** Why a refusal may not hold on the real cluster. */
export function doubtAbout({ change, refusal }: Refused, object: Located, gaps: Gaps): Reason | undefined {
  const foundation = gaps.refusedFoundationOf(object);
  if (foundation) return { code: 'prerequisite', message: `it needs ${foundation}, which was refused` };
  if (change.error?.code === 'missing')
    return { code: 'cluster-input', message: 'it adds to an object that only the cluster has' };
  if (mayBeOverStandIn(object.desired, refusal))
    return { code: 'stand-in', message: 'it holds encrypted values, and the server refused it with their stand-ins' };
  const causes = causesOf(refusal);
  const missing = causes.find((cause) => cause.type === 'missing-class');
  if (missing && !gaps.complete)
    return { code: 'cluster-input', message: `the ${missing.kind} ${missing.name} is neither in git nor supplied` };
  const storageClass = stringAt(object.desired.resource, 'spec', 'storageClassName') ?? '';
  const isResize = object.kind === 'PersistentVolumeClaim' && hasStatus(refusal, 403) && causes.length === 0;
  if (isResize && !gaps.has('StorageClass.storage.k8s.io', storageClass))
    return { code: 'cluster-input', message: 'whether it may grow is up to a StorageClass that is not in git' };
  if (change.action !== 'create' && gaps.convertsByWebhook(object)) return NOT_CONVERTED;
  return undefined;
}

const ADVICE: Partial<Record<ReturnType<typeof causesOf>[number]['type'], string>> = {
  'policy-denied': 'Make the object meet the policy, or change the policy first',
  'quota-exceeded': 'Ask for less, or raise the quota',
  'quota-unmet': 'Set the requests and limits that the quota counts',
  'limit-range': 'Keep within the LimitRange, or widen it',
  'pod-security': "Tighten the Pod's securityContext, or lower the namespace's level",
  'missing-namespace': 'Add the Namespace to git or, if the cluster has it by now, export the rules again',
  'missing-class': 'Add the class to git or, if the cluster has it by now, export the rules again',
  'malformed-apply': "Correct the field's name or type",
};

/** The error with what to do about it. The planner's own errors say that already. */
export function withAdvice(error: Problem, refusal: ApiError | undefined): Problem {
  if (!['rejected', 'forbidden'].includes(error.code)) return error;
  const advice = causesOf(refusal).flatMap(({ type }) => ADVICE[type] ?? []);
  const otherwise = 'Correct that in git, or take the change back';
  return { ...error, message: `${error.message.replace(/\.?\s*$/, '.')} ${advice[0] ?? otherwise}` };
}
