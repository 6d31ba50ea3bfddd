import { expect, it } from 'vitest';
import { podFault } from '../../../src/reconcile/health/pod-faults.js';
import { pod, says, waiting } from './objects.js';

const [EARLY, LATE] = ['2030-01-01T00:00:00Z', '2030-01-01T00:05:00Z'];
const container = (fields) => ({ containerStatuses: [{ name: 'app', ...fields }] });
const running = (startedAt, unreadySince) => ({
  ...container({ state: { running: { startedAt } } }),
  ...says('Ready', 'False', { lastTransitionTime: unreadySince }),
});
const killed = { terminated: { exitCode: 137, reason: 'OOMKilled', message: 'password=hunter2' } };

it.each([
  ['is being created', waiting('ContainerCreating'), undefined],
  ['has yet to pass its first probe', running(LATE, EARLY), undefined],
  [
    'has run its init container',
    { initContainerStatuses: [{ name: 'init', state: { terminated: { exitCode: 0 } } }] },
    undefined,
  ],
  ['fails its probe later', running(EARLY, LATE), 'it was ready, and no longer is'],
  [
    'runs out of memory',
    container({ state: { waiting: { reason: 'CrashLoopBackOff' } }, lastState: killed }),
    'container app: CrashLoopBackOff (exit code 137, OOMKilled)',
  ],
  [
    'is between two crashes',
    container({ state: { running: {} }, lastState: killed }),
    'container app was restarted (exit code 137, OOMKilled) and is not ready',
  ],
  [
    'fails in its init container',
    { initContainerStatuses: [{ name: 'init', state: killed }], ...waiting('PodInitializing') },
    'container init failed (exit code 137, OOMKilled)',
  ],
  [
    'was evicted',
    { phase: 'Failed', reason: 'Evicted', message: 'low on memory', ...container({ state: killed }) },
    'Evicted: low on memory',
  ],
])('a pod that %s', (_, status, fault) => {
  expect(podFault(pod(status))).toBe(fault);
});
