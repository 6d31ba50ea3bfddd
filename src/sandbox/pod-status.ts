import { at, type Json, type JsonObject, listAt, stringAt } from '../model/json.js';

/** The states that the simulated kubelet puts a pod in. `Starting` runs, but is not ready. */
export type PodState =
  | 'Unschedulable'
  | 'ImagePullBackOff'
  | 'CreateContainerConfigError'
  | 'Starting'
  | 'Ready'
  | 'CrashLoopBackOff'
  | 'Succeeded'
  | 'Failed';

export function containersOf(pod: Json): Json[] {
  return [...listAt(pod, 'spec', 'initContainers'), ...listAt(pod, 'spec', 'containers')];
}

export const imagesOf = (pod: Json): string =>
  containersOf(pod)
    .map((container) => stringAt(container, 'image'))
    .join(' ');

/** What the words in a pod's images ask for: the state that it ends in, and how long it runs before that. */
export function scriptOf(pod: Json): { end: PodState; seconds: number } {
  const images = imagesOf(pod);
  const words = images.split(/[^a-z]+/);
  const seconds = Number(/(?<![a-z])slow(\d+)/.exec(images)?.[1] ?? 0);
  const restartPolicy = at(pod, 'spec', 'restartPolicy');
  if (words.includes('nopull')) return { end: 'ImagePullBackOff', seconds: 0 };
  if (words.includes('crash') || words.includes('fail')) {
    return { end: restartPolicy === 'Never' ? 'Failed' : 'CrashLoopBackOff', seconds };
  }
  return { end: restartPolicy === 'Always' || words.includes('hang') ? 'Ready' : 'Succeeded', seconds };
}

function containerState(state: PodState, image: string, now: string): JsonObject {
  const exited = (exitCode: number): JsonObject => ({
    terminated: { exitCode, reason: exitCode ? 'Error' : 'Completed', finishedAt: now },
  });
  const waiting = (message: string): JsonObject => ({ waiting: { reason: state, message } });
  switch (state) {
    case 'Succeeded':
    case 'Failed':
      return { state: exited(state === 'Failed' ? 1 : 0) };
    case 'CrashLoopBackOff':
      return { state: waiting('back-off 10s restarting failed container'), lastState: exited(1), restartCount: 1 };
    case 'ImagePullBackOff':
      return { state: waiting(`Back-off pulling image "${image}"`) };
    case 'CreateContainerConfigError':
      return { state: waiting('a ConfigMap or Secret that it needs was not found') };
    default:
      return { state: { running: { startedAt: now } }, started: true };
  }
}

function phaseOf(state: PodState): string {
  if (state === 'Succeeded' || state === 'Failed') return state;
  return state === 'ImagePullBackOff' || state === 'CreateContainerConfigError' ? 'Pending' : 'Running';
}

/** The status that a kubelet, or for `Unschedulable` the scheduler, would report. */
export function podStatus(pod: Json, state: PodState): JsonObject {
  if (state === 'Unschedulable') {
    const message = "0/1 nodes are available: 1 node(s) didn't match Pod's node affinity/selector.";
    return { conditions: [{ type: 'PodScheduled', status: 'False', reason: state, message }] };
  }
  const now = new Date().toISOString().replace(/\.\d+/, '');
  const ready = state === 'Ready';
  return {
    phase: phaseOf(state),
    startTime: stringAt(pod, 'status', 'startTime') ?? now,
    conditions: ['Ready', 'ContainersReady'].map((type) => ({
      type,
      status: ready ? 'True' : 'False',
      lastTransitionTime: now,
    })),
    containerStatuses: listAt(pod, 'spec', 'containers').map((container) => {
      const image = stringAt(container, 'image') ?? '';
      const name = stringAt(container, 'name');
      return { name, image, imageID: '', ready, started: false, restartCount: 0, ...containerState(state, image, now) };
    }),
  };
}
