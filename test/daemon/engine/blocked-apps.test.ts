import { expect, it } from 'vitest';
import { BlockedApps } from '../../../src/daemon/engine/blocked-apps.js';
import { appKey } from '../../../src/model/app.js';

const db = { name: 'db', cluster: 'prod' };
const shop = { name: 'shop', cluster: 'prod', after: [db] };
const EVENTS = {
  start: (apps) => apps.syncStarted(shop),
  blocked: (apps) => apps.syncEnded(shop, true),
  synced: (apps) => apps.syncEnded(shop, false),
  db: (apps) => apps.changed(db),
  other: (apps) => apps.changed({ ...db, cluster: 'dev' }),
  take: (apps) => apps.takeUnblocked(),
};

it.each([
  ['start blocked db', true],
  ['start db blocked', true],
  ['db start blocked other', false],
  ['start db', false],
  ['start synced db', false],
  ['start blocked db start', false],
  ['start blocked db take db', false],
])('after "%s", trying the app again is %s', (events, again) => {
  const apps = new BlockedApps();
  for (const event of events.split(' ')) EVENTS[event](apps);
  expect([...apps.takeUnblocked()]).toEqual(again ? [appKey(shop)] : []);
});
