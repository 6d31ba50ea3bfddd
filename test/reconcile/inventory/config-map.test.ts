import { expect, it } from 'vitest';
import { applyMergePatch } from '../../../src/model/paths.js';
import { encodeInventory, parseInventory } from '../../../src/reconcile/inventory/config-map.js';
import { withDefinition } from '../../../src/sync/record.js';
import { inputOf } from '../plan/fixtures.js';

it("shares with an inventory's last version the entries that are equal, and no other", async () => {
  const { app, location } = inputOf();
  const stored = (entries, before?) => {
    const { fields } = encodeInventory(location, 'shop', withDefinition(undefined, app), entries);
    const object = applyMergePatch({ metadata: { name: 'shop' } }, fields);
    return parseInventory(object, location, undefined, before?.lastUnpacked());
  };
  const entry = (uid: string, fields = {}) => ({ kind: 'Secret', name: uid, uid, ...fields });
  const first = stored([
    entry('same', { secretAt: ['/a'] }),
    entry('gains'),
    entry('loses', { left: true }),
    entry('differs', { secretAt: ['/a'] }),
  ]);
  const [same] = await first.entries();
  const wanted = [entry('gains', { left: true }), entry('loses'), entry('differs', { secretAt: ['/b'] }), same];
  // The version in between, as a lock writes one, is never unpacked.
  const entries = await stored(wanted, stored([], first)).entries();
  expect(entries).toEqual(wanted);
  expect(entries.at(-1)).toBe(same);
});
