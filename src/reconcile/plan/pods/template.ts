import { at, type JsonObject, listAt, numberAt, objectAt, type Path, stringAt } from '../../../model/json.js';
import { groupKind, identityOf, type Resource } from '../../../model/resource.js';

/** A kind whose controller makes Pods. */
interface Workload {
  /** Of the spec that holds `template`. */
  path: Path;
  /** The `apiVersion` and `kind` of the Pods' owner, where that is not the object itself. */
  owner?: [string, string];
}

const SPEC = ['spec'];
const REPLICA_SET: Workload = { path: SPEC, owner: ['apps/v1', 'ReplicaSet'] };

const WORKLOADS = new Map<string, Workload>([
  ['Deployment.apps', REPLICA_SET],
  ['Rollout.argoproj.io', REPLICA_SET],
  ['DeploymentConfig.apps.openshift.io', { path: SPEC, owner: ['v1', 'ReplicationController'] }],
  ['StatefulSet.apps', { path: SPEC }],
  ['DaemonSet.apps', { path: SPEC }],
  ['ReplicaSet.apps', { path: SPEC }],
  ['ReplicationController', { path: SPEC }],
  ['Job.batch', { path: SPEC }],
  ['CronJob.batch', { path: ['spec', 'jobTemplate', 'spec'], owner: ['batch/v1', 'Job'] }],
]);

const NO_UID = '00000000-0000-0000-0000-000000000000';

function workloadOf(resource: Resource | undefined): Workload | undefined {
  return resource && WORKLOADS.get(groupKind(identityOf(resource)));
}

export function templateOf(resource: Resource | undefined): JsonObject | undefined {
  const workload = workloadOf(resource);
  return workload && objectAt(resource, ...workload.path, 'template');
}

/** One Pod as the workload's controller would ask for it. It has an owner, since policies often refuse a bare Pod. */
export function podOf(workload: Resource, namespace: string): Resource {
  const template = templateOf(workload);
  const { name } = workload.metadata;
  const [apiVersion, kind] = workloadOf(workload)?.owner ?? [workload.apiVersion, workload.kind];
  const claims = listAt(workload, 'spec', 'volumeClaimTemplates').map((claim) => stringAt(claim, 'metadata', 'name'));
  const volumes = [
    ...claims.map((claim) => ({ name: claim, persistentVolumeClaim: { claimName: `${claim}-${name}-0` } })),
    ...listAt(template, 'spec', 'volumes').filter((volume) => !claims.includes(stringAt(volume, 'name'))),
  ];
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      name: '',
      generateName: `${name}-`,
      namespace,
      labels: objectAt(template, 'metadata', 'labels') as Resource['metadata']['labels'],
      annotations: objectAt(template, 'metadata', 'annotations') as Resource['metadata']['annotations'],
      ownerReferences: [{ apiVersion, kind, name, uid: NO_UID, controller: true }],
    },
    spec: { ...objectAt(template, 'spec'), volumes: volumes.length > 0 ? volumes : undefined },
  };
}

/** How many Pods the workload asks for. Only the cluster knows that of a DaemonSet, so a new one counts as one. */
export function wantedPods(workload: Resource, live: Resource | undefined): number {
  if (workload.kind === 'DaemonSet') return numberAt(live, 'status', 'desiredNumberScheduled') ?? 1;
  const spec = at(workload, ...(workloadOf(workload)?.path ?? SPEC));
  if (!workload.kind.endsWith('Job')) return numberAt(spec, 'replicas') ?? 1;
  if (at(workload, 'spec', 'suspend')) return 0;
  return Math.min(numberAt(spec, 'parallelism') ?? 1, numberAt(spec, 'completions') ?? Number.POSITIVE_INFINITY);
}

/** How many Pods the live workload has now. */
export function presentPods(live: Resource | undefined): number {
  if (!live || live.kind === 'CronJob') return 0;
  if (live.kind === 'Job') return numberAt(live, 'status', 'active') ?? 0;
  if (at(live, 'status', 'observedGeneration') === undefined) return wantedPods(live, live);
  return numberAt(live, 'status', live.kind === 'DaemonSet' ? 'currentNumberScheduled' : 'replicas') ?? 0;
}

/** How far a rolling update may go above and below the wanted count. Undefined when old Pods go before new ones come. */
export function surgeOf(workload: Resource, wanted: number): { above: number; below: number } | undefined {
  const strategy = at(workload, 'spec', workload.kind === 'DaemonSet' ? 'updateStrategy' : 'strategy');
  const rolls =
    ['Deployment', 'DaemonSet'].includes(workload.kind) &&
    (at(strategy, 'type') ?? 'RollingUpdate') === 'RollingUpdate';
  const count = (field: string, round: (share: number) => number): number => {
    const value = at(strategy, 'rollingUpdate', field) ?? (workload.kind === 'Deployment' ? '25%' : 0);
    return typeof value === 'string' ? round((Number.parseInt(value, 10) * wanted) / 100) : Number(value);
  };
  const above = Math.min(count('maxSurge', Math.ceil), wanted);
  return rolls && above > 0 ? { above, below: count('maxUnavailable', Math.floor) } : undefined;
}
