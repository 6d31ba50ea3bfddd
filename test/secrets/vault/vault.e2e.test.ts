import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test, vi } from 'vitest';
import { resolveVault, vaultSchema } from '../../../src/config/vault.js';
import { redact } from '../../../src/log/secrets.js';
import { textIn } from '../../../src/secrets/store.js';
import { VaultStore } from '../../../src/secrets/vault/index.js';
import { append, edit } from '../../apps/app-interface/fixture.js';
import { codeRepo, lister, saasFile, target, template } from '../../apps/app-interface/saas/support.js';
import { createFixtureSite } from '../../apps/app-interface/site.js';
import { load } from '../../config/support.js';
import { configMap, defer, eventually, rule, sharedCluster, tempDir, writeFiles, writes } from '../../support/index.js';
import { startVault } from './server.js';

let vault: Awaited<ReturnType<typeof startVault>>;

beforeAll(async () => {
  vault = await startVault();
  await vault.put('db', { word: 'first-word' });
  await vault.put('db', { word: 'second-word' });
});

function open(section, folder = '.') {
  const store = new VaultStore(resolveVault(vaultSchema.parse({ timeout: '1m', ...section }), folder));
  const word = async (path, version?) => textIn(await store.read(path, version), 'word');
  return Object.assign(store, { word });
}

async function proxied(role = {}, section = {}) {
  const proxy = await vault.proxy();
  return { proxy, store: open({ ...(await vault.login(role)), server: proxy.server, ...section }) };
}

test('KV 2 gives the version that is asked for, and KV 1 has none', async () => {
  await vault.call('sys/mounts/team/a', { type: 'kv' });
  await vault.call('team/a/a%20b%3F%23', { word: 'plain-word', port: 5432, on: true, none: null });
  const store = open(await vault.login());
  expect([await store.word('secret/db', 1), await store.word('secret/db')]).toEqual(['first-word', 'second-word']);
  expect((await store.read('secret/db')).version).toBe('2');
  const { values, version } = await store.read('team/a/a b?#', 7);
  expect([version, Object.fromEntries([...values].map(([key, value]) => [key, String(value)]))]).toEqual([
    'unversioned',
    { word: 'plain-word', port: '5432', on: 'True', none: '' },
  ]);
  expect([await store.read('secret/absent'), await store.read('team/a/absent')]).toEqual([undefined, undefined]);
  expect(redact('first-word plain-word')).toBe('*** ***');
});

test('what cannot be read is an error, and never an absent or empty secret', async () => {
  for (const word of ['one', 'two', 'three']) await vault.put('gone', { word });
  await vault.call('secret/destroy/gone', { versions: [1] });
  await vault.call('secret/delete/gone', { versions: [3] });
  await vault.put('private', { word: 'x' });
  await vault.put('empty', {});
  await vault.put('nested', { word: { a: 1 } });
  const store = open(await vault.login());
  for (const [path, version, message] of [
    ['secret/gone', 1, 'version 1 of "secret/gone" in Vault has been destroyed'],
    ['secret/gone', undefined, 'version 3 of "secret/gone" in Vault has been deleted'],
    ['secret/gone', 4, 'Vault has no version 4 of "secret/gone"'],
    ['secret/private', 1, 'permission denied (HTTP 403)'],
    ['secret/empty', 1, 'it holds no value'],
    ['secret/nested', 1, 'its key "word" holds a list or a mapping'],
    ['typo/db', 1, 'there is no such mount'],
    ['auth/token/lookup-self', undefined, "not a secret in one of Vault's KV engines"],
    ['secret/../sys/health', undefined, 'is not a path'],
  ])
    await expect(store.read(path, version), path).rejects.toThrow(message);
  expect(await store.word('secret/gone', 2)).toBe('two');
});

test('allow_namespaces is a key, or metadata that binds every version', async () => {
  await vault.put('ruled', { word: 'w' });
  await vault.put('ruled', { word: 'w', allow_namespaces: 'a, dev/b' });
  const store = open(await vault.login());
  const newest = await store.read('secret/ruled');
  expect([newest.allowNamespaces, [...newest.values.keys()]]).toEqual([['a', 'dev/b'], ['word']]);
  await vault.call('secret/metadata/ruled', { custom_metadata: { allow_namespaces: 'c' } });
  expect((await store.read('secret/ruled', 1)).allowNamespaces).toEqual(['c']);
});

test('a pinned version is read once, and the newest each time', async () => {
  const { proxy, store } = await proxied();
  await Promise.all([store.read('secret/db', 1), store.read('secret/db', 1)]);
  for (const version of [1, undefined, 1, undefined]) await store.read('secret/db', version);
  expect(proxy.paths).toEqual([
    'auth/approle/login',
    'sys/internal/ui/mounts/secret/db',
    ...[1, 0, 0].map((version) => `secret/data/db?version=${version}`),
  ]);
});

test('a mount that is upgraded to KV 2 is followed', async () => {
  await vault.call('sys/mounts/upgraded', { type: 'kv' });
  await vault.call('upgraded/db', { word: 'kept-word' });
  const store = open(await vault.login());
  expect((await store.read('upgraded/db')).version).toBe('unversioned');
  await vault.call('sys/mounts/upgraded/tune', { options: { version: '2' } });
  await eventually(() => vault.call('upgraded/data/db'));
  expect((await store.read('upgraded/db')).version).toBe('1');
});

test('the token is renewed half way through its lease, and replaced once it is revoked', async () => {
  const { proxy, store } = await proxied({ token_ttl: '1h' });
  const logins = () => proxy.paths.filter((path) => /login|renew/.test(path));
  await store.read('secret/db');
  await store.read('secret/private').catch(() => {});
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 31 * 60_000 });
  defer(() => vi.useRealTimers());
  await store.read('secret/db');
  expect(logins()).toEqual(['auth/approle/login', 'auth/token/renew-self']);
  expect(redact(proxy.token)).toBe('***');
  await vault.call('auth/token/revoke', { token: proxy.token });
  expect(await store.word('secret/db')).toBe('second-word');
  expect(logins().slice(2)).toEqual(['auth/approle/login']);
});

test('a refused login is tried once for many secrets, and a mended file is read again', async () => {
  const [proxy, { role_id, secret_id }] = [await vault.proxy(), await vault.login()];
  const dir = writeFiles(tempDir(), { role: `${role_id}\n`, secret: 'a-wrong-secret-id' });
  const store = open({ server: proxy.server, role_id_file: 'role', secret_id_file: 'secret' }, dir);
  for (const path of ['secret/a', 'secret/b']) await expect(store.read(path)).rejects.toThrow('cannot log in to Vault');
  expect(proxy.paths).toEqual(['auth/approle/login']);
  writeFiles(dir, { secret: `\ufeff${secret_id}\r\n` });
  expect(await eventually(() => store.word('secret/db'))).toBe('second-word');
});

test("Kubernetes login takes a service account's token", async () => {
  const cluster = sharedCluster();
  const namespace = await cluster.createNamespace();
  const { token } = await cluster.serviceAccount(namespace, 'trueup');
  await vault.call('sys/auth/lab', { type: 'kubernetes' });
  await vault.call('auth/lab/config', {
    kubernetes_host: cluster.server,
    kubernetes_ca_cert: readFileSync(cluster.info.caFile, 'utf8'),
    token_reviewer_jwt: (
      await cluster.serviceAccount(namespace, 'reviewer', {
        cluster: [rule(['create'], ['tokenreviews'])],
      })
    ).token,
    disable_local_ca_jwt: true,
  });
  const bound = { bound_service_account_names: 'trueup', bound_service_account_namespaces: namespace };
  await vault.call('auth/lab/role/reader', { ...bound, policies: 'reader' });
  const login = { kube_auth_role: 'reader', kube_auth_mount: 'lab', kube_token_file: 'token' };
  const store = open({ server: vault.server, ca_file: vault.caFile, ...login }, writeFiles(tempDir(), { token }));
  expect(await store.word('secret/db')).toBe('second-word');
});

test('a certificate that is not trusted, silence and a gateway are errors, and a hiccup is not', async () => {
  const untrusting = open({ ...(await vault.login()), ca_file: sharedCluster().info.caFile });
  await expect(untrusting.read('secret/db')).rejects.toThrow(/cannot use Vault at https:.*certificate/);

  const slow = await proxied({}, { timeout: '1s' });
  slow.proxy.intercept = () => true;
  for (const path of ['secret/a', 'secret/b'])
    await expect(slow.store.read(path)).rejects.toThrow('no answer within 1 s');
  expect(slow.proxy.paths.length).toBeLessThan(2);

  const { proxy, store } = await proxied();
  for (const status of [404, 200, 307]) {
    proxy.intercept = ({ url }, response) => url.includes('/data/') && response.writeHead(status).end('<html>');
    await expect(store.read('secret/db')).rejects.toThrow(`an unexpected answer (HTTP ${status})`);
  }
  const faults = [(response) => response.writeHead(502).end(), (response) => response.destroy()];
  proxy.intercept = (_, response) => faults.pop()?.(response);
  expect(await store.word('secret/db')).toBe('second-word');
});

test.each([
  ['', 'vault has no login'],
  ['role_id = "r"', 'vault.role_id needs secret_id'],
  ['role_id = "r"\nsecret_id = "s"\nsecret_id_file = "f"', 'vault.secret_id_file cannot be given with secret_id'],
])('[vault] with %j is refused', async (keys, message) => {
  const config = `[sources.main]\nurl = "."\n[app_interface]\n[vault]\nserver = "${vault.server}"\n${keys}`;
  await expect(load(config)).rejects.toThrow(message);
});

test("Vault serves the cluster's token, vault-secret and vault(), and while it is sealed nothing changes", async () => {
  const TOOLS = 'data/services/tools/dev.yml';
  const site = await createFixtureSite(/clusters\/dev|tools/);
  const tools = await site.dev.createNamespace(site.own('tools'));
  const ca = readFileSync(site.dev.info.caFile, 'utf8');
  await vault.put('clusters/dev', { server: site.dev.server, token: site.logins.dev.token, ca });
  await vault.put('clusters/dev', { server: site.dev.server, token: 'not-yet-valid', ca });
  site.configure({ secrets: undefined, vault: { ...(await vault.login()), timeout: '1m' } });
  const entries =
    '- {provider: vault-secret, path: secret/db, version: 1}\n- {provider: resource-template, path: /t.j2}';
  site.change(
    edit('data/clusters/dev.yml', 'path: clusters/dev', 'version: 1, path: secret/clusters/dev', site.files),
    edit(TOOLS, '[ServiceAccount', '[ConfigMap, ServiceAccount', append(TOOLS, entries, site.files)),
    {
      'resources/t.j2': `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: t}\ndata:
        old: {{ vault('secret/db', 'word', 1) }}
        new: {{ vault('secret/db', 'word', allow_not_found=True) }}`,
    },
  );
  await site.report(['--log-level', 'debug', 'sync']);
  const live = async () => [
    (await site.dev.get('Secret', 'db', tools)).data,
    (await site.dev.get('ConfigMap', 't', tools)).data,
  ];
  const wanted = [{ word: btoa('first-word') }, { old: 'first-word', new: 'second-word' }];
  expect(await live()).toEqual(wanted);

  site.configure({
    clusters: { dev: { kubeconfig: site.logins.dev.kubeconfig, state_namespace: site.stateNamespace } },
  });
  await vault.seal();
  defer(vault.unseal);
  const { apps, events } = await site.report(['sync'], { status: 1 });
  const failed = apps.filter(({ errors }) => errors.length > 0);
  expect(failed.map(({ name }) => name.split('/')[0]).sort()).toEqual([
    'openshift-resources',
    'openshift-vault-secrets',
  ]);
  for (const { errors } of failed) expect(errors[0].message).toContain('Vault is sealed');
  expect(writes(events).filter((event) => JSON.stringify(event).includes(`namespaces/${tools}/`))).toEqual([]);
  expect(await live()).toEqual(wanted);

  const cache = join(site.dir, 'cache');
  const files = readdirSync(cache, { recursive: true }).map((path) => join(cache, path));
  const cached = files.filter((file) => statSync(file).isFile()).map((file) => readFileSync(file, 'latin1'));
  const stored = JSON.stringify(await site.dev.list('ConfigMap', site.stateNamespace));
  for (const value of ['first-word', btoa('first-word'), 'second-word', site.logins.dev.token])
    expect([site.said, stored, ...cached].join()).not.toContain(value);
});

test("Vault serves a saas target's secretParameters, each at its version", async () => {
  const code = codeRepo({ 'web.yml': template([configMap('web', { old: '${OLD}', new: '${NEW}' })], ['OLD', 'NEW']) });
  const list = await lister({ remotes: code.remotes, vault: await vault.login() });
  const reading = (path) => {
    const secretParameters = [
      { name: 'OLD', secret: { path, field: 'word', version: 1 } },
      { name: 'NEW', secret: { path, field: 'word' } },
    ];
    return list({ 'data/saas.yml': saasFile([target('stage', { secretParameters })]) });
  };
  const { app, errors } = await reading('secret/db');
  expect([errors, app.objects.web.data]).toEqual([[], { old: 'first-word', new: 'second-word' }]);
  expect(app.resources[0].secretAt.sort()).toEqual(['/data/new', '/data/old']);
  expect(app.pins.filter(({ kind }) => kind === 'secret').map(({ version }) => version)).toEqual(['1', '2']);
  expect((await reading('secret/private')).errors).toEqual([expect.stringMatching(/saas.yml:\d+ .*permission denied/)]);
});
