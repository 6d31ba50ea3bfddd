import { expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { append, FIXTURE } from './fixture.js';
import { createFixtureSite } from './site.js';

const DEV = 'data/clusters/dev.yml';
const RBAC = 'rbac.authorization.k8s.io';

const messages = ({ apps }, key = 'warnings') => apps.flatMap((app) => app[key]).map(({ message }) => message);

test('a group has the members that git gives it, and those whom a broken file may', async () => {
  const site = await createFixtureSite(/clusters\/dev/);
  await site.dev.apply(parseAllDocuments(FIXTURE['crds.yml']).at(-1).toJS());
  const [team, other] = [site.own('team'), site.own('other')];
  const members = async () => (await site.dev.get('Group', team)).users;
  const user = (name, role = 'member') => ({
    [`data/${name}.yml`]: `$schema: /access/user-1.yml\norg_username: ${name}\nroles: [{$ref: /${role}.yml}]\n`,
  });
  const role = (name, groups, more = '') => ({
    [`data/${name}.yml`]: `$schema: /access/role-1.yml\n${more}access:\n${groups.map((group) => `- {cluster: {$ref: /clusters/dev.yml}, group: ${group}}\n`).join('')}`,
  });
  await site.dev.apply({ apiVersion: 'user.openshift.io/v1', kind: 'Group', metadata: { name: team }, users: ['eve'] });
  site.change(
    append(DEV, `managedGroups: [${team}, dedicated-admins]\nocm: {}`, site.files),
    role('member', [team, 'dedicated-admins']),
    role('expired', [team], 'expirationDate: "2020-01-01"\n'),
    ...[user('ann'), user('bob'), user('cy'), user('old', 'expired')],
  );
  expect((await site.converge(['openshift-groups'])).real.actions).toEqual([`adopt Group ${team}`]);
  expect(await members()).toEqual(['ann', 'bob', 'cy']);

  site.change(
    { 'data/bob.yml': `${user('bob')['data/bob.yml']}[`, 'data/cy.yml': null },
    role('member', [team, other]),
  );
  const broken = await site.report(['openshift-groups'], { status: 1 });
  expect(await members()).toEqual(['ann', 'bob']);
  expect(messages(broken)).toContainEqual(expect.stringContaining('bob stays in the group'));
  expect(messages(broken, 'errors')).toEqual([expect.stringContaining('is not among the managedGroups')]);

  site.change({ 'data/ann.yml': user('ann')['data/ann.yml'].replace('user-1', 'person-1'), 'data/bob.yml': null });
  await site.report(['openshift-groups']);
  expect(await members()).toEqual(['ann']);
  site.change({ 'data/ann.yml': null });
  await site.report(['openshift-groups']);
  expect(await members()).toEqual([]);
});

test("a service account's token is asked for, copied to another cluster, and never printed", async () => {
  const site = await createFixtureSite(/clusters|tools/);
  const [tools, edge] = [await site.dev.createNamespace(site.own('tools')), await site.prod.createNamespace()];
  const borrowing = (...accounts) => ({
    'data/edge.yml': `$schema: /openshift/namespace-1.yml\nname: ${edge}\ncluster: {$ref: /clusters/prod.yml}
openshiftServiceAccountTokens: [${accounts.map((name) => `{namespace: {$ref: /services/tools/dev.yml}, serviceAccountName: ${name}}`)}]\n`,
  });
  const run = (options?) => site.report(['openshift-serviceaccount-tokens'], options);
  const copy = () => site.prod.get('Secret', `dev-${tools}-deployer`, edge);
  await site.dev.serviceAccount(tools, 'deployer');
  site.change(borrowing('deployer', 'typo'));
  const first = await run();
  expect(first.actions).toEqual([expect.stringMatching(/^create Secret \S+\/deployer-token-\w{5}$/)]);
  expect(messages(first)).toEqual([expect.stringMatching(/has no token yet/), expect.stringMatching(/does not exist/)]);
  expect(first.apps.find(({ cluster }) => cluster === 'prod')).toMatchObject({
    state: 'out-of-sync',
    reason: `there is no token yet for dev-${tools}-deployer, dev-${tools}-typo`,
  });

  // This server has no token controller.
  const [{ metadata }] = await site.dev.list('Secret', tools);
  const data = { token: btoa('a-made-up-token') };
  await site.dev.patch('Secret', metadata.name, tools, { data }, { manager: 'kube-controller-manager' });
  await site.converge(['openshift-serviceaccount-tokens']);
  expect(await copy()).toMatchObject({ type: 'Opaque', data });
  const { apps } = await site.report(['--cluster', 'prod', 'status']);
  expect(apps, 'one token is still missing').toMatchObject([{ state: 'out-of-sync' }]);
  expect(site.said).not.toMatch(new RegExp(`a-made-up-token|${data.token}`));

  const login = await site.dev.serviceAccount(tools, 'trueup', {
    cluster: [{ verbs: ['*'], resources: ['*'], apiGroups: ['*'] }],
  });
  site.configure({ secrets: { 'clusters/dev': { token: login.token } } });
  site.change(borrowing('deployer', 'trueup'));
  const refused = await site.report(['--cluster', 'prod', 'openshift-serviceaccount-tokens'], { status: 1 });
  expect(messages(refused, 'errors')).toEqual([expect.stringContaining('git may not read')]);

  site.change(borrowing());
  expect((await run()).actions).toEqual([`delete Secret ${edge}/dev-${tools}-deployer`]);
  expect((await site.dev.get('Secret', metadata.name, tools)).data).toEqual(data);
});

test('what qontract-reconcile left is listed, and deleted only on request', async () => {
  const site = await createFixtureSite(/clusters\/prod|limits/);
  const namespace = await site.prod.createNamespace();
  site.change({
    'data/ns.yml': `$schema: /openshift/namespace-1.yml\nname: ${namespace}\ncluster: {$ref: /clusters/prod.yml}
managedRoles: true\nlimitRanges: {$ref: /policy/limits.yml}\n`,
    'data/role.yml': '$schema: /access/role-1.yml\naccess: [{namespace: {$ref: /ns.yml}, role: view}]\n',
    'data/ann.yml':
      '$schema: /access/user-1.yml\norg_username: ann\ngithub_username: ann\nroles: [{$ref: /role.yml}]\n',
  });
  for (const [name, by] of Object.entries({
    ann: 'openshift-rolebindings',
    gone: 'openshift-rolebindings',
    other: 'openshift_resources',
  })) {
    await site.prod.apply({
      apiVersion: `${RBAC}/v1`,
      kind: 'RoleBinding',
      metadata: { name: `view-${name}`, namespace, annotations: { 'qontract.integration': by } },
      roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: 'view' },
      subjects: [{ apiGroup: RBAC, kind: 'User', name }],
    });
  }
  const taken = await site.report(['openshift-rolebindings', '--support-role-ref', 'false']);
  expect(taken.actions).toEqual([`adopt RoleBinding ${namespace}/view-ann`]);
  expect(messages(taken)).toEqual([
    expect.stringMatching(/view-gone was made by qontract-reconcile.*--revoke-leftovers/),
  ]);

  const revoke = ['openshift-rolebindings', '--revoke-leftovers'];
  site.change({ 'data/who.yml': '[' });
  expect(messages(await site.report(revoke, { status: 1 }))).toEqual([
    expect.stringContaining('data/who.yml is broken'),
  ]);
  site.change({ 'data/who.yml': null });
  expect((await site.converge(revoke)).real.actions).toEqual([`delete RoleBinding ${namespace}/view-gone`]);

  await site.prod.apply({ apiVersion: 'v1', kind: 'LimitRange', metadata: { name: 'by-hand', namespace } });
  const { actions } = await site.report(['openshift-limitranges', '--take-over']);
  expect(actions).toContain(`delete LimitRange ${namespace}/by-hand`);
});
