import { expect, test } from 'vitest';
import { podUsage } from '../../../src/reconcile/plan/checks/usage.js';

const asking = (cpu, more = {}) => ({ resources: { requests: { cpu } }, ...more });
const sidecar = asking(1, { restartPolicy: 'Always' });
const range = (rule) => [{ spec: { limits: [{ type: 'Container', ...rule }] } }];

test.each([
  ['its containers together', { containers: [asking(1), asking(2)] }, [], 3],
  ['its largest init container', { containers: [asking(1)], initContainers: [asking(4), asking(2)] }, [], 4],
  ['a sidecar beside its containers', { containers: [asking(2)], initContainers: [sidecar] }, [], 3],
  ['a sidecar beside a later init container', { containers: [asking(1)], initContainers: [sidecar, asking(4)] }, [], 5],
  ["a LimitRange's default", { containers: [{}] }, range({ default: { cpu: 4 }, defaultRequest: { cpu: 2 } }), 2],
  [
    'its own limit before a default',
    { containers: [{ resources: { limits: { cpu: 3 } } }] },
    range({ defaultRequest: { cpu: 2 } }),
    3,
  ],
])('a Pod requests %s', (_, spec, ranges, cpu) => {
  expect(podUsage({ spec }, ranges)['requests.cpu']).toBe(cpu);
});
