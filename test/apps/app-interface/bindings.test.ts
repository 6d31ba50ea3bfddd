import { afterEach, describe, expect, test, vi } from 'vitest';
import { append, edit, FIXTURE, listFixture } from './fixture.js';

const DEV1 = 'data/users/dev1.yml';
const ROLE = 'data/roles/shop-dev.yml';
const SHOP = 'data/services/shop/prod.yml';
// What prod's shop holds after a sync of the fixture.
const LIVE = { 'view-dev1-gh': DEV1, 'view-dev2-gh': 'data/users/dev2.yml', 'admin-ops1-gh': 'data/users/ops1.yml' };
const NO_OPS = { 'data/users/ops1.yml': null };

function revokedBy(app) {
  const wanted = app.resources.map(({ resource }) => resource.metadata.name);
  return Object.keys(LIVE).filter((name) => !wanted.includes(name) && !app.spare({ name, source: LIVE[name] }));
}

afterEach(() => vi.useRealTimers());

describe('a revocation goes through, and nothing else is revoked, beside', () => {
  test.each([
    ['an unrelated file that does not parse', { 'data/notes.yml': '{{{' }],
    ['a user that does not parse', append(DEV1, 'oops: [')],
    ['a user of whom nothing is left', { [DEV1]: '' }],
    ['a user that was moved and broken at once', { [DEV1]: null, 'data/moved.yml': `${FIXTURE[DEV1]}oops: [` }],
    ['a user with a misspelt $schema', edit(DEV1, 'user-1', 'usr-1')],
    ['a user with a misspelt name field', edit(DEV1, 'github_username', 'github_usrname')],
    ['a user with roles given twice', append(DEV1, 'roles: []')],
    ['a user whose roles are no list', edit(DEV1, '- $ref', '  $ref')],
    ['a user with a dangling role', edit(DEV1, 'shop-dev', 'shop-dve')],
    ['a role that does not parse', append(ROLE, 'oops: [')],
    ['a role that is gone while users hold it', { [ROLE]: null }],
    ['a role with a dangling namespace', edit(ROLE, 'shop/prod', 'shop/prd')],
    ['a role with a misspelt field', edit(ROLE, 'role: view', 'rol: view')],
    ['a role with half an item', edit(ROLE, ', role: view', '')],
    ['a role with a bad date', append(ROLE, 'expirationDate: soon')],
    ['another namespace that does not parse', { 'data/services/edge/dev.yml': ':: [' }],
  ])('%s', async (_, breakage) => {
    const { apps } = await listFixture({ ...breakage, ...NO_OPS });
    expect(apps['prod rolebindings/shop'].errors).toEqual([]);
    expect(revokedBy(apps['prod rolebindings/shop'])).toEqual(['admin-ops1-gh']);
  });
});

test('a user who is taken off a broken role loses it', async () => {
  const { apps } = await listFixture({ ...append(ROLE, 'oops: ['), ...edit(DEV1, /roles:.*/s, 'roles: []') });
  expect(revokedBy(apps['prod rolebindings/shop'])).toEqual(['view-dev1-gh']);
});

test("a role's access to one namespace ends while another of its namespaces does not parse", async () => {
  const changes = { 'data/services/shop/dev.yml': 'a: [', ...edit(ROLE, /role: edit.*/s, 'role: view}\n') };
  expect(revokedBy((await listFixture(changes)).apps['prod rolebindings/shop'])).toEqual([
    'view-dev1-gh',
    'view-dev2-gh',
  ]);
});

test('access ends as the UTC day of its expiry starts, with no new commit', async () => {
  const app = (await listFixture()).apps['prod rolebindings/shop'];
  const revokedAt = async (now) => {
    vi.useFakeTimers({ now: new Date(now), toFake: ['Date'] });
    return revokedBy(await (await app.resolve({})).render());
  };
  expect(await revokedAt('2098-12-31T23:59:59Z')).toEqual([]);
  expect(await revokedAt('2099-01-01T00:00:00Z')).toEqual(['admin-ops1-gh']);
});

test('with support_role_ref, role means a Role and clusterRole still a ClusterRole', async () => {
  const { apps } = await listFixture(edit(ROLE, 'role: view', 'clusterRole: view'), {
    section: { support_role_ref: true },
  });
  const kinds = apps['prod rolebindings/shop'].resources.map(({ resource }) => resource.roleRef.kind);
  expect(kinds).toEqual(['ClusterRole', 'ClusterRole', 'Role']);
});

test('one binding that two roles give is made once, and two that would share a name are an error', async () => {
  const twice = await listFixture(append(DEV1, '- $ref: /roles/deploy.yml'));
  expect(twice.apps['dev rolebindings/shop'].names).toEqual(['edit-dev1', 'edit-dev2', 'edit-tools-deployer']);
  const clash = await listFixture(edit(DEV1, 'org_username: dev1', 'org_username: tools-deployer'));
  expect(clash.errors).toEqual([expect.stringContaining('is also named "edit-tools-deployer"')]);
});

describe("when a namespace's app is no longer listed", () => {
  const unreferenced = {
    ...edit(ROLE, /- .*shop\/prod.*\n/, ''),
    ...edit('data/roles/on-call.yml', /- .*shop\/prod.*\n/, ''),
  };
  async function retirement(changes, integration = 'openshift-rolebindings') {
    const { listing, url } = await listFixture({ ...unreferenced, ...changes });
    const app = listing.retire({
      name: `${integration}/shop`,
      cluster: 'prod',
      integration,
      origin: { url, path: SHOP },
    });
    return app ? revokedBy(await (await app.resolve({})).render()) : [];
  }

  test('its bindings go if its file went, whatever else is broken, and its resources stay', async () => {
    expect(await retirement({ [SHOP]: null, 'data/notes.yml': '{{{' })).toEqual(Object.keys(LIVE));
    expect(await retirement({ [SHOP]: null }, 'openshift-resources')).toEqual([]);
  });

  test.each([
    ['its file does not parse', { [SHOP]: '{{{' }],
    ['its file was moved and broken at once', { [SHOP]: null, 'data/moved.yml': `${FIXTURE[SHOP]}oops: [` }],
    ['its $schema is misspelt', edit(SHOP, 'namespace-1', 'namspace-1')],
    ['its cluster does not parse', { 'data/clusters/prod.yml': '{{{' }],
    ['its roles are no longer managed', edit(SHOP, 'managedRoles: true', 'managedRoles: false')],
  ])('its bindings stay if %s', async (_, changes) => {
    expect(await retirement(changes)).toEqual([]);
  });
});
