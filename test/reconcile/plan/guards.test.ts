import { describe, expect, test } from 'vitest';
import { INSTANCE_LABEL, MARK, OPTION } from '../../../src/model/marks.js';
import { entryFor } from '../../../src/reconcile/plan/change.js';
import { emptyAppError, massDeleteError, pruneSkipFor } from '../../../src/reconcile/plan/guards.js';
import { configMap, job, namespace } from '../../support/manifests.js';
import { claim, SIZE, widgets } from '../cases/objects.js';
import { inputOf, itemOf } from './fixtures.js';

const entryOf = (resource) => ({ ...entryFor(itemOf(resource)), uid: 'uid' });
const NOBODY = {
  nextOwner: async () => undefined,
  possibleHeir: async () => undefined,
  occupant: async () => undefined,
};
const PRUNE = { [OPTION.prune]: 'true' };

/** What the guards say of an object that the app applied and git has dropped. */
function skipFor({
  resource = configMap('a'),
  annotations = {},
  metadata = {},
  stored = {},
  staying = [],
  others = {},
  ...app
}) {
  const entry = { ...entryOf(resource), ...stored };
  const marks = { labels: { [INSTANCE_LABEL]: 'default' }, annotations: { [MARK.app]: 'shop', ...annotations } };
  const live = { ...resource, metadata: { ...resource.metadata, uid: 'uid', ...marks, ...metadata } };
  return pruneSkipFor({ entry, live, staying }, inputOf({ ...app, entries: [entry] }), { ...NOBODY, ...others });
}

describe('an object that left git', () => {
  test.each([
    ['nothing speaks against it', {}],
    ['it bears a previous name of the app', { annotations: { [MARK.app]: 'old' }, policy: { previousNames: ['old'] } }],
    ['it holds data and is marked for pruning', { resource: claim('data'), annotations: PRUNE }],
    ['it is an unused namespace marked for pruning', { resource: namespace('shop'), annotations: PRUNE }],
    [
      'it grants access, although another app is broken',
      { policy: { revokes: true }, others: { possibleHeir: async () => ({ name: 'b' }) } },
    ],
  ])('is deleted when %s', async (_, given) => {
    expect(await skipFor(given)).toBeUndefined();
  });

  test.each([
    ['Helm manages it now', { annotations: { 'meta.helm.sh/release-name': 'web' } }],
    ['someone deleted it and made a copy', { metadata: { uid: 'other' } }],
    ['its marks name another app', { annotations: { [MARK.app]: 'blog' } }],
    ['it belongs to another instance', { metadata: { labels: { [INSTANCE_LABEL]: 'other' } } }],
    ['a controller owns it', { metadata: { ownerReferences: [{ controller: true, kind: 'Widget', name: 'w' }] } }],
  ])('is forgotten when %s', async (_, given) => {
    expect(await skipFor(given)).toMatchObject({ code: 'not-ours', forget: true });
  });

  const doomed = { resource: namespace('shop'), annotations: PRUNE };
  test.each([
    ['it is being deleted', { metadata: { deletionTimestamp: 'now', finalizers: ['a/b'] } }, 'terminating', 'a/b'],
    ['another app wants it', { others: { nextOwner: async () => 'blog' } }, 'handed-over', '"blog"'],
    ['a broken app may want it', { others: { possibleHeir: async () => ({ name: 'b' }) } }, 'prune-delayed', '"b"'],
    ['pruning is off', { policy: { prune: false } }, 'not-pruned', 'off'],
    ['git had marked it to be kept', { stored: { prune: false } }, 'kept', 'marked'],
    ['its prune mark is not a plain yes', { annotations: { [OPTION.prune]: 'ture' } }, 'kept', 'marked'],
    ['it is marked to be ignored', { annotations: { [OPTION.ignore]: 'true' } }, 'kept', 'marked'],
    ['it is a claim', { resource: claim('data') }, 'kept', 'data'],
    ['it is the state namespace', { ...doomed, resource: namespace('trueup') }, 'kept', 'state'],
    ['a kept object is in it', { ...doomed, staying: [entryOf(claim('data'))] }, 'kept', 'shop/data'],
    ['git still wants an object in it', { ...doomed, items: [itemOf(configMap('a'))] }, 'kept', 'app "shop"'],
    [
      'another app has objects of its kind',
      { ...doomed, resource: widgets('example.com', { v1: SIZE }), others: { occupant: async () => 'blog' } },
      'kept',
      'app "blog"',
    ],
  ])('stays in the inventory when %s', async (_, given, code, why) => {
    const skip = await skipFor(given);
    expect(skip).toMatchObject({ code, why: expect.stringContaining(why) });
    expect(skip.forget).toBeUndefined();
  });
});

test.each([
  [20, 20, {}, false],
  [21, 41, {}, true],
  [21, 42, {}, false],
  [21, 21, { allowMassDelete: true }, false],
  [1, 50, { maxDeletes: 0 }, true],
  [30, 30, { maxDeletes: 30 }, false],
])('deleting %i of %i objects under %o is refused: %s', (deletes, total, policy, refused) => {
  const entries = Array.from({ length: total }, (_, i) => entryOf(configMap(`c${i}`)));
  expect(massDeleteError(inputOf({ policy, entries }), deletes)?.code).toBe(refused ? 'mass-delete' : undefined);
});

test('an app that renders to nothing, or to nothing but hooks where it had more, is refused', () => {
  const hook = itemOf(job('migrate', {}, { annotations: { 'helm.sh/hook': 'pre-install' } }));
  const hooksOnly = { items: [hook], resources: [hook.desired] };
  expect(emptyAppError(inputOf())?.code).toBe('empty');
  expect(emptyAppError(inputOf({ policy: { allowEmpty: true } }))).toBeUndefined();
  expect(emptyAppError(inputOf(hooksOnly))).toBeUndefined();
  expect(emptyAppError(inputOf({ ...hooksOnly, entries: [entryOf(configMap('a'))] }))?.message).toContain('but hooks');
});
