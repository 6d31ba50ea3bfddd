import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Sessions } from '../../../src/daemon/sign-in/sessions.js';
import { parseInventory } from '../../../src/reconcile/inventory/config-map.js';
import { openSignOuts } from '../../../src/reconcile/inventory/sign-outs.js';
import { tempDir, writeFiles } from '../../support/scratch.js';

const stored = (data) => ({ metadata: { name: 'a', namespace: 'b' }, data });

/** The same session under format 1, and as a format 2 would seal it. */
const COOKIES = [
  'eyJhbGciOiJkaXIiLCJlbmMiOiJBMjU2R0NNIn0..BUwvI4nq0H77I4sF.o9vYgGQlOQTN44NAnDt0wWkm883yNLmaY88hpNFsQohtl7cGaxnscZqPZdMwvKiDOnmfsOeWhaf-CSQMGmCPqReOfNApzb8XqLx7Y7eQ8XREnLa-W8P-6S9pTFnlfndrFjxdS_QOBRPd5LVqWMoRcIdZiTg0r5UUCoP52p19bgih9m0iMYsjhTpMtw.5OQgZVpayNKUl6kcbCT_jA',
  'eyJhbGciOiJkaXIiLCJlbmMiOiJBMjU2R0NNIn0..50kA5Vzn0eoyBqLz.zky5taBk4fed9sPub6eSvrkqz1qAD2xMTbr0in1vXOD4xqwYFOyqH_dAAzjalhEO-QcV0fjymZThgVbcsEp2lQq-rf3CnM9f7TRBaWg19daKFBx0cUS9tVxT0k-OrsPGgAr8ve4rOtonC1hj7kJZiaofq18EA8WyEHNcBMqCDLbTCE7CSKWzPENqlA.B4Tk5AfcgqjjiEWE2Ms6ZQ',
];

test('a session cookie of format 1 opens, and one of a newer format counts as no session', async () => {
  const dir = writeFiles(tempDir(), { key: 'a-session-key-of-more-than-32-characters' });
  const settings = {
    issuer: 'https://login.example.com',
    clientId: 'trueup',
    url: 'https://trueup.example.com/',
    sessionKeyFile: join(dir, 'key'),
    rights: [{ groups: ['shop-team'], role: 'viewer', apps: ['*'], clusters: ['*'] }],
  };
  const sessions = new Sessions(settings, { has: async () => false });
  const open = (cookie) => sessions.fromCookie({ headers: { cookie: `__Host-trueup-session=${cookie}` } });
  expect(await Promise.all(COOKIES.map(open))).toMatchObject([{ person: { name: 'Ann' } }, undefined]);
});

test('the list of sign-outs of format 1 opens, and a newer one is refused', () => {
  const open = (text) => openSignOuts(stored({ 'sign-outs.json': text }));
  expect(open('{"version":1,"sessions":{"ab":1800000000000}}')).toEqual({ ab: 1_800_000_000_000 });
  expect(() => open('{"version":2}')).toThrow(/sign-outs .* format version 2.*Upgrade trueup/);
});

test("an app's actions of format 1 open, and newer ones are refused", () => {
  const record = '{"version":2,"app":"shop","revisions":{},"history":[]}';
  const open = (text) => parseInventory(stored({ 'record.json': record, 'actions.json': text }), { namespace: 'b' });
  const approval =
    '{"id":"0f","action":"approve","by":"Ann <ann@example.invalid>","time":"2026-01-01T00:00:00.000Z","summary":"Approve plan 5d41","plan":"5d41","status":"open"}';
  expect(open(`{"version":1,"actions":[${approval}]}`).actions).toMatchObject([{ action: 'approve', plan: '5d41' }]);
  expect(() => open('{"version":2}')).toThrow(/format version 2.*Upgrade trueup/);
});
