import { expect, it } from 'vitest';
import { assessHook, hasHealth } from '../../../src/reconcile/health/assess.js';
import { going, job, pod, says } from './objects.js';

it('a hook is healthy only once it has run to its end', () => {
  expect(assessHook(pod({ phase: 'Running', ...says('Ready', 'True') })).health).toBe('progressing');
  expect(assessHook(pod({ phase: 'Succeeded' })).health).toBe('healthy');
  expect(assessHook(job(says('Complete', 'True'), {}, going)).health).toBe('healthy');
});

it('built-in kinds with no rule are healthy by existing, and custom kinds never are', () => {
  expect(hasHealth({ group: '', kind: 'ConfigMap' })).toBe(false);
  expect(hasHealth({ group: 'networking.k8s.io', kind: 'NetworkPolicy' })).toBe(false);
  expect(hasHealth({ group: 'gateway.networking.k8s.io', kind: 'Gateway' })).toBe(true);
});
