import { expect, test } from 'vitest';
import { DEFAULT_POLICY } from '../../../src/model/policy.js';
import { needsGate } from '../../../src/sync/stages/gate.js';

const ERROR = { code: 'bad-yaml', message: 'bad' };

const planOf = ({ inputKey = 'new', record = {}, changes = [{}], errors = [], onError = 'stop' }) => ({
  app: { inputKey, errors, policy: { ...DEFAULT_POLICY, onError } },
  inventory: { record: { inputKey: 'delivered', ...record } },
  changes,
  errors,
});

test.each([
  ['new inputs that change something', {}, true],
  ['new inputs that change nothing', { changes: [] }, false],
  ['a drift repair', { inputKey: 'delivered' }, false],
  ['delivered inputs whose hooks are still owed', { inputKey: 'delivered', record: { hooksOwed: 'upgrade' } }, true],
  ['an app that does not render', { errors: [ERROR] }, false],
  ['an app that renders in part and goes on', { errors: [ERROR], onError: 'continue' }, true],
])('whether the gate applies to %s', (_, plan, expected) => {
  expect(needsGate(planOf(plan))).toBe(expected);
});
