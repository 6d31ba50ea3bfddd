import { describe, expect, test } from 'vitest';
import { retryWindowMs } from '../../../src/reconcile/apply/apply-change.js';
import { entryFor, plannedPrune } from '../../../src/reconcile/plan/change.js';
import { checkCrdNames } from '../../../src/reconcile/plan/checks/crd-names.js';
import { deferValidation } from '../../../src/reconcile/plan/checks/deferred-validation.js';
import { markStaleDryRuns } from '../../../src/reconcile/plan/checks/stale-dry-runs.js';
import { hookEventOf } from '../../../src/reconcile/plan/hook-runs.js';
import { compareRanks, inOrder } from '../../../src/reconcile/plan/order.js';
import { incomingCrd, indexPending, isNewNamespace } from '../../../src/reconcile/plan/pending.js';
import { configMap, deployment, job, namespace, service, widget } from '../../support/manifests.js';
import { binding, COLOUR, claim, object, role, SIZE, widgets, withMetadata, workload } from '../cases/objects.js';
import { inputOf, itemOf, planned } from './fixtures.js';

const ENFORCE = 'pod-security.kubernetes.io/enforce';
const TIMEOUT_MS = 600_000;
const PRE_SYNC = { phase: 'pre-sync', wave: 0, tier: 3 };
const POD = workload('Pod');
const ACCOUNT = object('v1', 'ServiceAccount', 'bot');
const LIMITS = object('v1', 'LimitRange', 'limits');
const inWave = (wave, resource) =>
  withMetadata(resource, { annotations: { 'argocd.argoproj.io/sync-wave': `${wave}` } });
const relabelled = (from, to) =>
  planned(namespace('shop', { labels: to }), { live: namespace('shop', { labels: from }) });

describe('a refused dry run', () => {
  /** What becomes of the refusal in a plan that also has `other`. */
  async function beside(other, cause, resource = POD) {
    const refused = planned(resource, {
      failure: { causes: [cause] },
      change: { error: { code: 'forbidden', message: '' } },
    });
    return (await deferValidation([other, refused], []))[1];
  }
  const noAccount = { type: 'missing-service-account', name: 'bot' };
  const restricted = { type: 'pod-security', level: 'restricted' };
  const denied = { type: 'webhook-denied', webhook: 'gate' };
  const strict = { [ENFORCE]: 'restricted' };

  test.each([
    ['its ServiceAccount', planned(ACCOUNT), noAccount],
    ['its role', planned(role('reader')), { type: 'rbac-escalation' }, binding('b', 'reader')],
    [
      'its class',
      planned(object('node.k8s.io/v1', 'RuntimeClass', 'kata')),
      { type: 'missing-class', kind: 'RuntimeClass', name: 'kata' },
    ],
    ['the quota', planned(object('v1', 'ResourceQuota', 'cap')), { type: 'quota-exceeded', quota: 'cap' }],
    ['default limits', planned(LIMITS), { type: 'quota-unmet', quota: 'cap' }],
    ['a binding of rights', planned(binding('b', 'admin')), { type: 'may-not-create', inNewNamespace: true }],
    ['an earlier wave, which a webhook may read', planned(inWave(-1, configMap('a'))), denied],
    ['a hook that may make its kind', planned(job('setup'), { rank: PRE_SYNC }), { type: 'unknown-kind' }],
    ['a looser level', relabelled(strict, { [ENFORCE]: 'baseline' }), restricted],
    ['the removal of the level', relabelled(strict, {}), restricted],
    ['another version of the level', relabelled(strict, { ...strict, [`${ENFORCE}-version`]: 'v1.22' }), restricted],
  ])('is deferred until after %s', async (_, cure, cause, resource?) => {
    const deferred = await beside(cure, cause, resource);
    expect(deferred).toMatchObject({ deferred: true, change: { error: undefined, verified: 'none' } });
    expect(compareRanks(deferred.rank, cure.rank)).toBeGreaterThan(0);
  });

  test.each([
    ['another account', planned(withMetadata(ACCOUNT, { name: 'other' })), noAccount],
    ['an account in another namespace', planned(withMetadata(ACCOUNT, { namespace: 'blog' })), noAccount],
    ['an account in a later wave', planned(inWave(1, ACCOUNT)), noAccount],
    ['a LimitRange that only gains our marks', planned(LIMITS, { changedPaths: [] }), { type: 'limit-range' }],
    ['an unrelated label', relabelled(strict, { ...strict, team: 'pod-security' }), restricted],
    ['a ConfigMap that a Pod of the same wave only mounts', planned(configMap('main')), denied],
    [
      'a hook that runs with every change',
      planned(job('migrate'), { rank: PRE_SYNC, change: { action: 'hook' } }),
      denied,
    ],
    ['anything, if the object itself is invalid', planned(inWave(-1, ACCOUNT)), { type: 'immutable' }],
    ['a stricter level', relabelled({ [ENFORCE]: 'baseline' }, strict), { type: 'pod-security', level: 'baseline' }],
  ])('stands beside %s', async (_, other, cause) => {
    expect((await beside(other, cause)).change.error).toBeDefined();
  });

  test("waits as long as the app allows for a webhook's pods", async () => {
    const cause = { type: 'webhook-failed', webhook: 'w', service: 'hook', namespace: 'shop' };
    expect((await beside(planned(deployment('hook')), cause, configMap('a'))).deferred).toBe(true);
  });
});

test.each([
  ['a Pod after a stricter level', relabelled({}, { [ENFORCE]: 'baseline' }), POD, 'none'],
  ['a Pod after an unrelated label', relabelled({}, { team: 'a' }), POD, 'server'],
  ['a claim after a new LimitRange', planned(LIMITS), claim('data'), 'none'],
  ['a claim before a new LimitRange', planned(inWave(1, LIMITS)), claim('data'), 'server'],
  ['a ConfigMap after a new LimitRange', planned(LIMITS), configMap('a'), 'server'],
])('the dry run of %s', (_, rule, resource, verified) => {
  expect(markStaleDryRuns([rule, planned(resource)], [])[1].change.verified).toBe(verified);
});

test('changes run by wave and kind, a namespace before its first use, and prunes last in reverse', () => {
  const prune = (resource) => plannedPrune(entryFor(itemOf(resource)), 'delete', {});
  const changes = [
    prune(configMap('old')),
    prune(service('old')),
    ...[inWave(1, configMap('late')), deployment('web'), configMap('early'), inWave(5, namespace('shop'))].map((each) =>
      planned(each),
    ),
  ];
  expect(inOrder(changes).map(({ change }) => `${change.kind} ${change.name}`)).toEqual([
    'Namespace shop',
    'ConfigMap early',
    'Deployment web',
    'ConfigMap late',
    'Service old',
    'ConfigMap old',
  ]);
});

test('a CRD may not take the kind of another', () => {
  const served = { group: 'example.com', kind: 'Widget', plural: 'gadgets' };
  const errorAmong = (types) =>
    checkCrdNames([planned(widgets('example.com', { v1: SIZE }))], { types })[0].change.error;
  expect(errorAmong([served]).message).toContain('taken by gadgets.example.com');
  expect(errorAmong([{ ...served, plural: 'widgets' }])).toBeUndefined();
});

test('a namespace or a schema is pending only if the server lacks it', () => {
  const [old, wider] = [SIZE, { ...SIZE, ...COLOUR }].map((v1) => widgets('example.com', { v1 }));
  const incoming = (change) => incomingCrd(indexPending([change]), itemOf(widget('example.com', 'w')))?.isNew;
  expect([planned(old), planned(wider, { live: old }), planned(old, { live: old })].map(incoming)).toEqual([
    true,
    false,
    undefined,
  ]);
  expect(isNewNamespace(indexPending([planned(namespace('shop'))]), 'shop')).toBe(true);
  expect(isNewNamespace(indexPending([relabelled({}, { a: 'b' })]), 'shop')).toBe(false);
});

test("hooks run for a change from git, and not for drift or for trueup's own marks", () => {
  const hook = itemOf(job('migrate', {}, { annotations: { 'helm.sh/hook': 'pre-install,pre-upgrade' } }));
  const input = inputOf({ items: [hook], entries: [{ ...entryFor(hook), digest: hook.digest }] });
  const eventFor = (details) => hookEventOf(input, [{ planned: planned(configMap('a'), details) }]);
  const live = configMap('a');
  expect(eventFor({})).toBe('install');
  expect(eventFor({ live })).toBe('upgrade');
  expect(eventFor({ live, change: { cause: 'drift' } })).toBeUndefined();
  expect(eventFor({ live, changedPaths: [] })).toBeUndefined();
});

test.each([
  ['a change that the server had verified', {}, 403, 'quota-not-ready', 0],
  ['a quota in a new namespace', { change: { verified: 'stand-in' } }, 403, 'quota-not-ready', TIMEOUT_MS],
  ['Pod Security in a new namespace', { change: { verified: 'stand-in' } }, 403, 'pod-security', 0],
  ['a deferred change that a policy denies', { deferred: true }, 422, 'policy-denied', 20_000],
  ['a deferred change that is invalid', { deferred: true }, 422, 'immutable', 20_000],
  ['a kind that is not served yet', { deferred: true }, 404, undefined, TIMEOUT_MS],
  ['a webhook that is still starting', { deferred: true }, 500, 'webhook-failed', TIMEOUT_MS],
])('how long a refusal is retried: %s', (_, details, status, type, ms) => {
  expect(retryWindowMs(planned(POD, details), { code: 'rejected' }, { status, causes: [{ type }] }, TIMEOUT_MS)).toBe(
    ms,
  );
});
