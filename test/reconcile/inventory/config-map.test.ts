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

it('gives the writer of a large inventory the very entries that a reader gets', async () => {
  const { app, location } = inputOf();
  const objectWith = (entries) => {
    const { fields } = encodeInventory(location, 'shop', withDefinition(undefined, app), entries);
    return applyMergePatch({ metadata: { name: 'shop' } }, fields);
  };
  const many = Array.from({ length: 200 }, (_, i) => ({ kind: 'ConfigMap', name: `c${i}`, uid: `u${i}`, digest: 'a' }));
  const [changed, copied, , ...rest] = await parseInventory(objectWith(many), location, undefined).entries();
  const added = { kind: 'Secret', name: 'new', uid: undefined, secretAt: ['/a'] };
  const written = [{ ...changed, digest: undefined, left: true }, { ...copied, hook: undefined }, ...rest, added];
  const object = objectWith(written);
  const forWriter = await parseInventory(object, location, undefined, [changed, copied, ...rest], written).entries();
  expect(forWriter).toStrictEqual(await parseInventory(object, location, undefined).entries());
  expect(forWriter[1]).toBe(copied);
});
