import { expect, test } from 'vitest';
import { onlyAsPreviewed } from '../../src/actions/edit/plan.js';
import { appKey } from '../../src/model/app.js';
import { configMap, secret } from '../support/index.js';

const app = { name: 'shop', cluster: 'lab', revision: 'a'.repeat(40) };

function planTo(action, resource) {
  const item = action === 'delete' ? undefined : { resource, desired: { resource } };
  const change = { action, kind: resource.kind, name: resource.metadata.name, cause: 'git' };
  return { app, changes: [{ key: resource.kind, change, item, live: resource, entry: {} }] };
}

const login = (password) => secret('login', { password });

test.each([
  ['the same change', true, planTo('update', login('a')), planTo('update', login('a'))],
  ['an update for a create', true, planTo('create', configMap('a')), planTo('update', configMap('a'))],
  ['a replace for an update', false, planTo('update', configMap('a')), planTo('replace', configMap('a'))],
  ['another value of a Secret', false, planTo('update', login('a')), planTo('update', login('b'))],
  ['a delete for an update of a Secret', false, planTo('update', login('a')), planTo('delete', login('a'))],
])('after a push, %s goes out: %s', (_, goesOut, previewed, now) => {
  const objections = onlyAsPreviewed(new Map([[appKey(app), previewed]]))(now);
  expect(objections.map(({ code }) => code)).toEqual(goesOut ? [] : ['plan-moved']);
});
