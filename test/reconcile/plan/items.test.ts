import { expect, it } from 'vitest';
import { identityOf } from '../../../src/model/resource.js';
import { itemsOf } from '../../../src/reconcile/plan/items.js';
import { inputOf } from './fixtures.js';

it('takes a digest from the cache only for the same namespace and key', () => {
  const resource = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'login' }, stringData: { password: 'x' } };
  const { app, location } = inputOf({ resources: [{ resource, source: 'app.yaml' }] });
  const type = { group: '', version: 'v1', kind: 'Secret', plural: 'secrets', namespaced: true };
  const digestIn = (namespace, key, cache?) => {
    const locator = { identify: () => ({ ...identityOf(resource), namespace }), typeOf: () => type };
    return itemsOf(app, location, locator, key && Buffer.from(key), cache).items[0].digest;
  };
  const cases = [
    ['shop', 'one key'],
    ['shop', 'one key'],
    ['shop', 'another key'],
    ['blog', 'another key'],
    ['blog', undefined],
    ['blog', 'one key'],
  ];
  const cache = new WeakMap();
  const cached = cases.map(([namespace, key]) => digestIn(namespace, key, cache));
  expect(cached).toEqual(cases.map(([namespace, key]) => digestIn(namespace, key)));
  expect(new Set(cached).size).toBe(5);
});
