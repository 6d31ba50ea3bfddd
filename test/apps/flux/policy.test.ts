import { expect, test } from 'vitest';
import { parseSelector } from '../../../src/model/selector.js';
import { configMap, deployment } from '../../support/index.js';
import { controller, ECHO, errorsOf, fluxTree, helmRelease, kustomization, ownChart, source } from './support.js';

const gatesOf = ({ after }) => after.flatMap(({ name, needs }) => (needs === 'order' ? [] : `${needs} ${name}`)).sort();
const EMPTY = { 'empty/.gitkeep': '' };
const empty = (name: string, spec = {}, metadata = {}) => kustomization(name, { path: 'empty', ...spec }, metadata);

test("a unit has Flux's defaults, and waits for what Flux would wait for", async () => {
  const web = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web', namespace: 'shop' };
  const sameLabel =
    "dep.metadata.labels.v == self.metadata.labels.v && dep.status.conditions.all(c, c.status == 'True')";
  const { apps } = fluxTree({
    ...ECHO,
    ...EMPTY,
    'root/units.yaml': [
      kustomization('flux-system', { path: './root/' }),
      empty('applied', { interval: '1h', prune: false, force: true }, { labels: { v: '1' } }),
      kustomization('waiting', { wait: true, interval: '20s', dependsOn: [{ name: 'applied' }] }),
      empty('checking', {
        healthChecks: [web, { apiVersion: 'helm.toolkit.fluxcd.io/v2', kind: 'HelmRelease', name: 'lax' }],
      }),
      empty('after-waiting', { dependsOn: [{ name: 'waiting' }] }),
      empty('after-checking', { dependsOn: [{ name: 'checking' }, { name: 'nobody', namespace: 'else' }] }),
      ...['1', '2'].map((v) =>
        empty(`expr-${v}`, { dependsOn: [{ name: 'applied', readyExpr: sameLabel }] }, { labels: { v } }),
      ),
      empty('orphaning', { deletionPolicy: 'Orphan' }),
      empty('deleting', { deletionPolicy: 'Delete', prune: false }),
      kustomization('paused', { suspend: true }),
      helmRelease('lax', {
        ...ownChart(),
        ...{
          install: { disableWait: true, crds: 'CreateReplace', disableHooks: true },
          driftDetection: { mode: 'enabled', ignore: [{ paths: ['/spec/replicas'] }] },
        },
        upgrade: { crds: 'CreateReplace', timeout: '9m', remediation: { retries: 3 } },
      }),
    ],
    'waiting/release.yaml': helmRelease('usual', ownChart()),
    'paused/child.yaml': empty('child'),
  });
  const all = await apps();
  expect(errorsOf(all)).toEqual({ 'expr-2': [expect.objectContaining({ code: 'blocked' })] });
  expect([all['flux.lab'].resources, all.applied.parent.name]).toEqual([[], 'flux-system']);
  expect(all.applied.policy).toMatchObject({ prune: false, wait: false, recreate: true, timeoutMs: 3_570_000 });
  expect(all.waiting.policy).toMatchObject({ wait: true, timeoutMs: 30_000 });
  expect(all.checking.policy).toMatchObject({ wait: true, waitFor: [web] });
  expect(all['hr.flux-system.usual'].policy).toMatchObject({
    ...{ wait: true, timeoutMs: 300_000, selfHeal: false, retries: 0, onFailure: 'stop', prune: true },
    helm: { crds: { install: 'create', upgrade: 'skip' }, disableHooks: [] },
  });
  expect(all['hr.flux-system.lax'].policy).toMatchObject({
    ...{ wait: false, timeoutMs: 540_000, selfHeal: true, retries: 3, onFailure: 'rollback' },
    ignore: expect.arrayContaining([expect.objectContaining({ pointers: ['/spec/replicas'], untilChanged: true })]),
    helm: { crds: { install: 'update', upgrade: 'update' }, disableHooks: ['install'] },
  });
  expect(
    ['hr.flux-system.usual', 'expr-1', 'after-waiting', 'after-checking'].map((name) => gatesOf(all[name])),
  ).toEqual([
    ['applied applied'],
    ['applied applied'],
    ['applied applied', 'healthy hr.flux-system.usual', 'healthy waiting'],
    ['applied checking', 'applied else.nobody', 'applied hr.flux-system.lax'],
  ]);
  expect(all['after-checking'].after).toContainEqual(expect.objectContaining({ name: 'checking', objects: [web] }));
  const cascades = (name: string) => all[name].origin.unit.cascade > 0;
  expect(['waiting', 'applied', 'orphaning', 'deleting', 'paused'].map(cascades)).toEqual([
    true,
    false,
    false,
    true,
    false,
  ]);
  expect(all.child.policy.suspendedBy).toBe('Kustomization flux-system/paused in root/units.yaml');
});

test('a failed upgrade is retried and rolled back where helm-controller would', async () => {
  const ENDLESS = Number.MAX_SAFE_INTEGER;
  const cases = {
    none: [{}, 0, 'stop'],
    last: [{ remediation: { remediateLastFailure: true } }, 0, 'rollback'],
    kept: [{ remediation: { retries: 2, remediateLastFailure: false } }, 2, 'stop'],
    uninstalled: [{ remediation: { retries: 2, strategy: 'uninstall' } }, 2, 'stop'],
    negative: [{ remediation: { retries: -1 } }, ENDLESS, 'stop'],
    retried: [{ strategy: { name: 'RetryOnFailure' }, remediation: { retries: 2 } }, ENDLESS, 'stop'],
  };
  // The policy does not depend on the chart, so there is none to render.
  const units = Object.entries(cases).map(([name, [upgrade]]) => helmRelease(name, { ...ownChart(), upgrade }));
  const { apps } = await fluxTree({ 'root/units.yaml': units }).list();
  expect(
    apps
      .slice(1)
      .map(({ name, policy }) => [name, policy.retries, policy.onFailure])
      .sort(),
  ).toEqual(
    Object.entries(cases)
      .map(([name, [, ...wanted]]) => [`hr.flux-system.${name}`, ...wanted])
      .sort(),
  );
});

test('a tenant cannot reach past its account', async () => {
  const team = { namespace: 'team' };
  const binding = (namespace: string) => ({
    apiVersion: 'rbac.authorization.k8s.io/v1',
    kind: 'RoleBinding',
    metadata: { name: 'admin', namespace },
    roleRef: { kind: 'ClusterRole', name: 'admin' },
    subjects: [{ kind: 'ServiceAccount', name: 'team', ...team }],
  });
  const { apps, commit } = fluxTree({
    ...EMPTY,
    'root/units.yaml': [
      binding('second'),
      empty('admin', {
        serviceAccountName: 'kustomize-controller',
        postBuild: { substituteFrom: [{ kind: 'ConfigMap', name: 'planted' }] },
      }),
      ...['tenant', 'greedy'].map((name) => kustomization(name, { serviceAccountName: 'team' }, team)),
    ],
    'tenant/all.yaml': [
      configMap('planted', { A: 'b' }, { namespace: 'flux-system' }),
      empty('nameless', {}, team),
      empty('bound', { serviceAccountName: 'other' }, { namespace: 'second' }),
      empty('unbound', { serviceAccountName: 'other' }, team),
      empty('away', { kubeConfig: { secretRef: { name: 'default' } } }, team),
    ],
    'greedy/all.yaml': [binding('flux-system'), empty('escaped')],
  });
  const all = await apps();
  const codes = Object.entries(errorsOf(all)).map(([name, [{ code }]]) => `${name} ${code}`);
  expect(codes.sort()).toEqual([
    expect.stringMatching(/^admin .*-input$/),
    'team.away not-allowed',
    'team.greedy not-allowed',
    'team.unbound not-allowed',
  ]);
  expect(['admin', 'team.nameless', 'second.bound'].map((name) => all[name].policy.serviceAccount)).toEqual([
    undefined,
    'team/team',
    'second/other',
  ]);
  expect(all.escaped).toBeUndefined();

  commit({
    'root/units.yaml': [
      controller(
        'kustomize-controller',
        'v1.9.0',
        '--no-cross-namespace-refs=true',
        '--default-service-account=default',
      ),
      source('GitRepository', 'flux-system', { url: 'ssh://git@git.example.invalid/fleet' }),
      ...[empty('across', {}, team), empty('defaulted')],
    ],
  });
  const locked = await apps();
  expect(errorsOf(locked)).toEqual({ 'team.across': [expect.objectContaining({ code: 'not-allowed' })] });
  expect(locked.defaulted.policy.serviceAccount).toBe('flux-system/default');
});

test.each([
  [{ kind: 'Deploy.*', group: 'apps', name: 'web|db' }, true],
  [{ name: 'we' }, false],
  [{ labelSelector: 'tier in (a, b),!old,size>1,tier!=c' }, true],
  [{ labelSelector: 'tier notin (a)' }, false],
  [{ annotationSelector: 'tier' }, false],
  [{ labelSelector: 'tier in a' }, undefined],
  [{ name: '(' }, undefined],
])('the target %j selects: %s', (target, selects) => {
  expect(parseSelector(target)?.(deployment('web', {}, { labels: { tier: 'a', size: '2' } }))).toBe(selects);
});

const adding = (kind: string, field: string, value: unknown = {}) => ({
  target: { kind },
  patch: JSON.stringify([{ op: 'add', path: `/spec/${field}`, value }]),
});
const withInstance = (...patches: object[]) => ({
  'root/units.yaml': kustomization('operator'),
  'operator/instance.yaml': {
    apiVersion: 'fluxcd.controlplane.io/v1',
    kind: 'FluxInstance',
    metadata: { name: 'flux', namespace: 'flux-system' },
    spec: { sync: { kind: 'GitRepository', path: 'root' }, kustomize: { patches } },
  },
});

test("a FluxInstance's patch of its sync objects is an error where it would change the result", async () => {
  const { apps, commit } = fluxTree(
    withInstance(
      adding('Deployment', 'template'),
      adding('Kustomization', 'decryption'),
      adding('(GitRepository|OCIRepository)', 'verify'),
      { patch: JSON.stringify({ kind: 'Kustomization', metadata: { name: 'flux-system' }, spec: { postBuild: {} } }) },
    ),
  );
  const said = async () => (await apps()).operator.errors.map(({ message }) => /patches.*? of \w+/.exec(message)?.[0]);
  const verify = 'patches[2] sets spec.verify of GitRepository';
  expect(await said()).toEqual([verify, 'patches[3] sets spec.postBuild of Kustomization']);
  commit({ 'root/self.yaml': kustomization('flux-system', { path: 'root' }) });
  expect(await said()).toEqual([verify]);
});

test("a FluxInstance's patch counts when its target has only a name, and when it sets the whole spec", async () => {
  const { apps } = fluxTree(
    withInstance(
      { ...adding('', 'postBuild'), target: { name: 'flux-system' } },
      {
        target: { kind: 'Kustomization' },
        patch: JSON.stringify([{ op: 'add', path: '/spec', value: { images: [] } }]),
      },
    ),
  );
  expect((await apps()).operator.errors).toMatchObject([
    { message: expect.stringContaining('patches[0] sets spec.postBuild of Kustomization') },
    { message: expect.stringContaining('patches[1] sets spec.images of Kustomization') },
  ]);
});

test('the ignore that a FluxInstance gives its GitRepository holds for the units, and may not reach the top', async () => {
  const { apps, commit } = fluxTree({
    ...withInstance(adding('GitRepository', 'ignore', 'draft.yaml')),
    'operator/draft.yaml': configMap('draft'),
  });
  expect((await apps()).operator).toMatchObject({ resources: [], errors: [] });
  commit({ 'root/draft.yaml': configMap('top') });
  expect((await apps()).operator.errors).toMatchObject([{ message: expect.stringContaining('sets spec.ignore') }]);
});

test('the Kustomization for the top of the tree is no tenant, though its account is bound outside git', async () => {
  const account = { serviceAccountName: 'automation' };
  const { apps } = fluxTree({
    ...EMPTY,
    'root/units.yaml': [
      kustomization('top', { path: 'root', ...account }),
      kustomization('team', account, { namespace: 'team' }),
    ],
    'team/units.yaml': empty('stray'),
  });
  const all = await apps();
  expect(all.top.policy.serviceAccount).toBe('flux-system/automation');
  expect(errorsOf(all)).toEqual({ 'team.team': [expect.objectContaining({ code: 'not-allowed' })] });
});
