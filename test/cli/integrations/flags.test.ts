import { expect, test } from 'vitest';
import { readLoop } from '../../../src/cli/integrations/environment.js';
import { ownersIn, withFlags } from '../../../src/cli/integrations/flags.js';

const flagsOf = (name, args) => readLoop({ INTEGRATION_NAME: `openshift-${name}`, INTEGRATION_EXTRA_ARGS: args }).flags;

test.each([
  ['--support-role-ref', false, true],
  ['--support-role-ref --internal', false, true],
  ['--support-role-ref True', false, true],
  ['--support-role-ref=1', false, true],
  ['--support-role-ref false', true, false],
  ['--support-role-ref=no', true, false],
  ['', true, true],
])('%j with support_role_ref = %s gives %s', (args, supportRoleRef, expected) => {
  expect(withFlags({ supportRoleRef }, flagsOf('rolebindings', args)).supportRoleRef).toBe(expected);
});

test.each([
  ['', false, []],
  ['--take-over', true, []],
  ['--no-take-over', false, []],
  ['--take-over helm', false, ['helm']],
  ['--no-take-over --take-over --take-over helm', true, ['helm']],
])('openshift-limitranges %s', (args, exclusive, owners) => {
  const flags = flagsOf('limitranges', args);
  expect([withFlags({}, flags).exclusive, ownersIn(flags)]).toEqual([exclusive, owners]);
});

test.each([
  ['rolebindings', '--support-role-ref maybe', 'true or false'],
  ['resources', '--take-over', 'argument missing'],
  ['serviceaccount-tokens', '--vault-output-path out', 'never writes to Vault'],
])('openshift-%s %s is refused', (name, args, message) => {
  expect(() => flagsOf(name, args)).toThrow(message);
});
