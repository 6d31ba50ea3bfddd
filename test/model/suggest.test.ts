import { expect, test } from 'vitest';
import { didYouMean } from '../../src/model/suggest.js';

test.each([
  ['api', ' (did you mean "hr.shop.api"?)'],
  ['shop', ' (did you mean "openshift-resources/shop"?)'],
  ['aps', ' (did you mean "apps"?)'],
  ['billing', ''],
])('the last step of a name is suggested before a near spelling: %s', (typed, hint) => {
  expect(didYouMean(typed, new Set(['apps', 'hr.shop.api', 'openshift-resources/shop']))).toBe(hint);
});
