import { setTimeout as sleep } from 'node:timers/promises';
import { at, entriesOf, type Json, listAt, objectAt, stringAt } from '../model/json.js';
import type { Resource } from '../model/resource.js';
import type { AdminApi } from './api.js';
import { containersOf, imagesOf, type PodState, podStatus, scriptOf } from './pod-status.js';

const NODE = 'node-1';
const NODE_LABELS: Record<string, string> = { 'kubernetes.io/hostname': NODE, 'kubernetes.io/os': 'linux' };
const RETRY_MS = 500;

/** The API paths of the ConfigMaps and Secrets without which a pod cannot start. */
function requiredConfig(pod: Resource): string[] {
  const required = (plural: string, refs: (Json | undefined)[]): string[] =>
    refs
      .filter((ref) => ref && at(ref, 'optional') !== true)
      .map((ref) => stringAt(ref, 'name') ?? stringAt(ref, 'secretName'))
      .map((name) => `/api/v1/namespaces/${pod.metadata.namespace}/${plural}/${name}`);
  const sources = [
    ...listAt(pod, 'spec', 'volumes'),
    ...containersOf(pod).flatMap((container) => [
      ...listAt(container, 'envFrom'),
      ...listAt(container, 'env').map((variable) => at(variable, 'valueFrom')),
    ]),
  ];
  const under = (...keys: string[]): (Json | undefined)[] =>
    sources.flatMap((from) => keys.map((key) => at(from, key)));
  return [
    ...required('configmaps', under('configMap', 'configMapRef', 'configMapKeyRef')),
    ...required('secrets', under('secret', 'secretRef', 'secretKeyRef')),
  ];
}

/** Takes a pod through its states, and then leaves it alone, so that a person can set its status too. */
async function runPod(api: AdminApi, pod: Resource, signal: AbortSignal): Promise<void> {
  const { namespace, name, uid } = pod.metadata;
  const until = async (done: () => Promise<boolean>): Promise<void> => {
    while (!(await done().catch(() => false))) await sleep(RETRY_MS, undefined, { signal });
  };
  // The uid keeps the status from a later pod of the same name.
  const report = (state: PodState): Promise<void> => {
    const patch = { metadata: { uid }, status: podStatus(pod, state) };
    return until(
      async () => (await api.send('PATCH', `/api/v1/namespaces/${namespace}/pods/${name}/status`, patch)) < 300,
    );
  };

  const fits = entriesOf(objectAt(pod, 'spec', 'nodeSelector')).every(([key, value]) => NODE_LABELS[key] === value);
  if (!fits) return report('Unschedulable');
  const { end, seconds } = scriptOf(pod);
  if (end === 'ImagePullBackOff') return report(end);
  for (const path of requiredConfig(pod)) {
    const exists = async (): Promise<boolean> => (await api.send('GET', path)) === 200;
    if (await exists().catch(() => false)) continue;
    await report('CreateContainerConfigError');
    await until(exists);
  }
  if (seconds > 0) {
    await report('Starting');
    await sleep(seconds * 1000, undefined, { signal });
  }
  await report(end);
}

async function watchPods(api: AdminApi, signal: AbortSignal): Promise<void> {
  const running = new Map<string | undefined, { images: string; abort: AbortController }>();
  signal.addEventListener('abort', () => {
    for (const { abort } of running.values()) abort.abort();
  });
  while (!signal.aborted) {
    try {
      for await (const line of await api.watch('/api/v1/pods', signal)) {
        const { type, object: pod } = JSON.parse(line) as { type: string; object: Resource };
        const { uid, deletionTimestamp } = pod.metadata;
        const ended = ['Succeeded', 'Failed'].includes(stringAt(pod, 'status', 'phase') ?? '');
        const over = ended || type === 'DELETED' || deletionTimestamp;
        const images = imagesOf(pod);
        if (!uid || (!over && running.get(uid)?.images === images)) continue;
        running.get(uid)?.abort.abort();
        running.delete(uid);
        if (over) continue;
        const abort = new AbortController();
        running.set(uid, { images, abort });
        // It rejects only when it is aborted.
        runPod(api, pod, abort.signal).catch(() => {});
      }
    } catch {
      // The API server is restarting, or the sandbox is stopping.
    }
    await sleep(RETRY_MS, undefined, { signal }).catch(() => {});
  }
}

/**
 * Simulates a scheduler and the kubelet of one node, until the signal fires. No container runs: it only writes the
 * status of pods. It binds none to the node, so that a delete ends a pod at once.
 */
export async function startKubelet(api: AdminApi, signal: AbortSignal): Promise<void> {
  await api.send('POST', '/api/v1/nodes', { metadata: { name: NODE, labels: NODE_LABELS } });
  // Admission taints a new node as not ready, which would keep DaemonSets off it.
  await api.send('PATCH', `/api/v1/nodes/${NODE}`, { spec: { taints: null } });
  void watchPods(api, signal);
}
