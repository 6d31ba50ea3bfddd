import { expect, it } from 'vitest';
import { podFateOf } from '../../../src/reconcile/plan/replaced-pods.js';
import { deployment, job, statefulSet } from '../../support/manifests.js';

const running = (object, status = { replicas: 3 }) => ({ ...object, status });
const selecting = (key, operator, values?) => ({ selector: { matchExpressions: [{ key, operator, values }] } });

it.each([
  [{ podManagementPolicy: 'Parallel' }, true, 'adopts the 3 pods'],
  [{ serviceName: 'other' }, true, 'new serviceName'],
  [selecting('app', 'In', ['db', 'store']), true, 'adopts'],
  [selecting('tier', 'DoesNotExist'), true, 'adopts'],
  [selecting('app', 'NotIn', ['db']), false, 'ends 3 pods at once, because the new selector'],
  [{ selector: { matchLabels: { app: 'store' } } }, false, 'ends 3 pods at once, because the new selector'],
  [{ volumeClaimTemplates: [{ metadata: { name: 'logs' } }] }, false, 'the new claim "logs"'],
])('a StatefulSet that is replaced for %j keeps its pods: %s', (spec, orphan, words) => {
  const fate = podFateOf(running(statefulSet('db')), statefulSet('db', spec));
  expect([fate.orphan, fate.notes.join(' ')]).toEqual([orphan, expect.stringContaining(words)]);
});

it('any other replace says how many pods it ends', () => {
  const notes = (live) => podFateOf(live, live).notes;
  expect(notes(running(deployment('web')))).toEqual(['That ends 3 pods at once.']);
  expect(notes(running(job('task'), { active: 1 }))).toEqual(['That ends 1 pod at once.']);
  expect(notes(running(job('task'), { succeeded: 1 }))).toEqual([]);
});
