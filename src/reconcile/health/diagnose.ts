import { EVENTS, PODS } from '../../cluster/built-in.js';
import { hasStatus, type Reader } from '../../cluster/types.js';
import { at, entriesOf, listAt, numberAt, objectAt, stringAt } from '../../model/json.js';
import { TrueupError } from '../../model/problem.js';
import { groupKind, identityOf, type Resource } from '../../model/resource.js';
import { podFault } from './pod-faults.js';
import { condition, count, explain, joinReasons, lags, type Verdict } from './verdict.js';

/** These tell of a pod that admission refused only in an Event. The others have a `ReplicaFailure` condition. */
const REFUSALS_IN_EVENTS = ['StatefulSet.apps', 'DaemonSet.apps', 'Job.batch'];
const SELECT_BY_MAP = ['ReplicationController', 'DeploymentConfig.apps.openshift.io'];
const WORKLOADS = [
  ...REFUSALS_IN_EVENTS,
  ...SELECT_BY_MAP,
  'Deployment.apps',
  'ReplicaSet.apps',
  'Rollout.argoproj.io',
];

/** The default of a Deployment's `progressDeadlineSeconds`. */
const START_DEADLINE_SECONDS = 600;

/** A report names one object, and each diagnosis costs a request. */
export const MAX_DIAGNOSES = 20;

/** What a workload's pods say of why it is not healthy. */
export interface Diagnosis {
  /** `starting`: nothing is wrong yet. */
  pods: 'stuck' | 'starting' | 'unreadable';
  detail?: string;
}

const kindOf = (resource: Resource): string => groupKind(identityOf(resource));

/** Whether its pods can say more than its verdict does. Until its controller has seen it, they cannot. */
export function needsDiagnosis(resource: Resource, { health }: Verdict): boolean {
  const status = objectAt(resource, 'status');
  const seen = kindOf(resource) === 'Job.batch' ? status?.startTime : status?.observedGeneration;
  const isCurrent = !!seen && !lags(resource, status) && !resource.metadata.deletionTimestamp;
  return (health === 'progressing' || health === 'failed') && WORKLOADS.includes(kindOf(resource)) && isCurrent;
}

/** As much of a workload as a diagnosis reads. Its template and managedFields are most of its size. */
export function outlineOf(workload: Resource): Resource {
  const { apiVersion, kind, status, metadata } = workload;
  const { name, namespace, uid, resourceVersion } = metadata;
  const { selector, replicas, podManagementPolicy, progressDeadlineSeconds } = objectAt(workload, 'spec') ?? {};
  const spec = { selector, replicas, podManagementPolicy, progressDeadlineSeconds };
  return { apiVersion, kind, metadata: { name, namespace, uid, resourceVersion }, spec, status };
}

function selectorOf(workload: Resource): string {
  const selector = objectAt(workload, 'spec', 'selector');
  const labels = SELECT_BY_MAP.includes(kindOf(workload)) ? selector : objectAt(selector, 'matchLabels');
  // `matchExpressions` is left out: `isPodOf` sorts out what this selects too many.
  const pairs = entriesOf(labels).map(([key, value]) => `${key}=${value}`);
  return pairs.join(',') || (stringAt(workload, 'status', 'selector') ?? '');
}

/** A migration Job often has the labels of its Deployment. A ReplicaSet's name is its owner's, and a suffix. */
function isPodOf({ metadata: { uid, name } }: Resource, pod: Resource): boolean {
  const owner = listAt(pod, 'metadata', 'ownerReferences').find((each) => at(each, 'controller') === true);
  const isReplicated = ['ReplicaSet', 'ReplicationController'].includes(stringAt(owner, 'kind') ?? '');
  return stringAt(owner, 'uid') === uid || (isReplicated && stringAt(owner, 'name')?.replace(/-[^-]+$/, '') === name);
}

const createdAt = (pod: Resource): number => Date.parse(stringAt(pod, 'metadata', 'creationTimestamp') ?? '');

/** Newest first, since those belong to the rollout that is under way. */
async function unreadyPods(reader: Reader, workload: Resource): Promise<Resource[]> {
  const isUnready = (pod: Resource): boolean =>
    !pod.metadata.deletionTimestamp &&
    !condition(pod, 'Ready', 'True') &&
    // Only a Job cares how a pod ended. Evicted pods of other workloads stay listed long after they were replaced.
    !['Succeeded', ...(kindOf(workload) === 'Job.batch' ? [] : ['Failed'])].includes(
      stringAt(pod, 'status', 'phase') ?? '',
    );
  const pods: Resource[] = [];
  const query = { namespace: workload.metadata.namespace, labelSelector: selectorOf(workload) };
  for await (const { items } of reader.list(PODS, query)) {
    pods.push(...items.filter((pod) => isPodOf(workload, pod) && isUnready(pod)));
    if (pods.some(podFault)) break;
  }
  return pods.sort((a, b) => createdAt(b) - createdAt(a));
}

/** A StatefulSet that starts its pods in order never replaces one that is not ready, whatever its template becomes. */
function blocksUpdate(workload: Resource, pod: Resource): boolean {
  return (
    kindOf(workload) === 'StatefulSet.apps' &&
    at(workload, 'spec', 'podManagementPolicy') !== 'Parallel' &&
    pod.metadata.labels?.['controller-revision-hash'] !== stringAt(workload, 'status', 'updateRevision')
  );
}

function stuckPod(workload: Resource, pods: Resource[]): string | undefined {
  const deadline = numberAt(workload, 'spec', 'progressDeadlineSeconds') ?? START_DEADLINE_SECONDS;
  const overdue = pods.find((pod) => Date.now() - createdAt(pod) > deadline * 1000);
  const pod = pods.find(podFault) ?? overdue;
  if (!pod) return undefined;
  const old = blocksUpdate(workload, pod)
    ? '; it runs an old revision, and is not replaced until it is ready or deleted'
    : '';
  return `pod ${pod.metadata.name}: ${podFault(pod) ?? `it is not ready after ${deadline} s`}${old}`;
}

/** The newest Event that says why a pod was not created. */
async function refusalOf(reader: Reader, workload: Resource): Promise<string | undefined> {
  const { namespace, uid } = workload.metadata;
  const events: Resource[] = [];
  for await (const { items } of reader.list(EVENTS, { namespace, fieldSelector: `involvedObject.uid=${uid}` })) {
    events.push(...items.filter(({ reason }) => reason === 'FailedCreate' || reason === 'SuccessfulCreate'));
  }
  // Within one second a refusal counts as the later, since the controller stops at it.
  const order = (event: Resource): string => `${event.lastTimestamp}${Number(event.reason === 'FailedCreate')}`;
  const [newest] = events.sort((a, b) => order(b).localeCompare(order(a)));
  return newest?.reason === 'FailedCreate' ? explain(newest, '') : undefined;
}

/** Reads a workload's pods, and if need be its Events. A read that fails is told, and never thrown. */
export async function diagnose(reader: Reader, workload: Resource): Promise<Diagnosis> {
  let reading = 'pods';
  try {
    const pods = await unreadyPods(reader, workload);
    let detail = stuckPod(workload, pods);
    if (pods.length === 0 && REFUSALS_IN_EVENTS.includes(kindOf(workload)) && !count(workload, 'active')) {
      reading = 'events';
      detail = await refusalOf(reader, workload);
    }
    return { pods: detail || condition(workload, 'ReplicaFailure', 'True') ? 'stuck' : 'starting', detail };
  } catch (error) {
    if (!(error instanceof TrueupError)) throw error;
    const detail = hasStatus(error, 403)
      ? `to say why, trueup needs the right to list ${reading} in ${workload.metadata.namespace}`
      : `its ${reading} could not be read: ${error.message}`;
    return { pods: 'unreadable', detail };
  }
}

export function withDiagnosis(verdict: Verdict, { pods, detail }: Diagnosis): Verdict {
  return {
    ...verdict,
    reason: joinReasons(verdict.reason, detail),
    ...(pods === 'stuck' && { stuck: true }),
  };
}
