import { once } from 'node:events';
import { chmodSync, readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { describe, expect, test } from 'vitest';
import { silentLogger } from '../../src/log/logger.js';
import { redact } from '../../src/log/secrets.js';
import { connectTo, defer, eventually, faultProxy, sharedCluster, tempDir, writeFiles } from '../support/index.js';
import { times } from './fixtures.js';

const REVIEWS = { group: 'authentication.k8s.io', version: 'v1', plural: 'selfsubjectreviews', namespaced: false };

async function whoAmI(client) {
  const body = { apiVersion: 'authentication.k8s.io/v1', kind: 'SelfSubjectReview', metadata: {} };
  return (await client.send({ verb: 'create', target: { type: REVIEWS }, body })).object.status.userInfo;
}

const cluster = sharedCluster();
const base64 = (file) => readFileSync(file, 'base64');

/** A client whose kubeconfig lies in `dir`. */
function logIn(user, { dir = tempDir(), log = silentLogger, ...server } = {}) {
  const file = cluster.writeKubeconfig({ user, cluster: server }, join(dir, 'kubeconfig'));
  return connectTo(file, { timing: { backoffMs: 1 }, log });
}

test('a token logs in, and is redacted from then on', async () => {
  const { name, token } = cluster.superuser();
  expect((await whoAmI(await logIn({ token }))).username).toBe(name);
  expect(redact(`it is ${token}`)).toBe('it is ***');
});

test('a refused token is one clear error', async () => {
  await expect((await logIn({ token: 'not-a-token' })).discover()).rejects.toMatchObject({
    code: 'unauthorized',
    message: `the cluster "lab" at ${cluster.server} refused the credentials (401 Unauthorized)`,
  });
});

test('a token file is found beside the kubeconfig, and read again when the server refuses it', async () => {
  const dir = writeFiles(tempDir(), { token: 'expired\n' });
  const { name, token } = cluster.superuser();
  const proxy = await faultProxy(cluster, () => void writeFiles(dir, { token }));
  expect((await whoAmI(await logIn({ tokenFile: 'token' }, { dir, server: proxy.server }))).username).toBe(name);
  expect(proxy.requests.map(({ headers }) => headers.authorization)).toEqual(['Bearer expired', `Bearer ${token}`]);
});

test('a token that is replaced in the kubeconfig is picked up, unless it is meant for another server', async () => {
  const { name, token } = cluster.superuser();
  const proxy = await faultProxy(cluster);
  const [dir, otherDir] = [tempDir(), tempDir()];
  const rotated = await logIn({ token: 'revoked' }, { dir, server: proxy.server });
  const moved = await logIn({ token: 'revoked' }, { dir: otherDir, server: proxy.server });
  await logIn({ token }, { dir: otherDir });
  await expect(whoAmI(moved)).rejects.toMatchObject({ status: 401 });
  await expect(whoAmI(rotated)).rejects.toMatchObject({ status: 401 });
  await logIn({ token }, { dir, server: proxy.server });
  expect((await eventually(() => whoAmI(rotated))).username).toBe(name);
});

test('a client certificate logs in, from files or inline', async () => {
  const { cert, key } = cluster.info.client;
  for (const user of [
    { 'client-certificate': cert, 'client-key': key },
    { 'client-certificate-data': base64(cert), 'client-key-data': base64(key) },
  ]) {
    expect((await whoAmI(await logIn(user))).username).toBe('certified');
  }
  await expect(whoAmI(await logIn({ 'client-certificate': cert, 'client-key': cert }))).rejects.toThrow(
    'key is unusable',
  );
});

test("the kubeconfig's impersonation counts, and a view's replaces all of it", async () => {
  const as = { as: 'zoë', 'as-uid': '7', 'as-groups': ['a', 'b'], 'as-user-extra': { 'example.com/team': ['x'] } };
  const client = await logIn({ token: cluster.superuser().token, ...as });
  const groups = ['a', 'b', 'system:authenticated'];
  expect(await whoAmI(client)).toEqual({ username: 'zoë', uid: '7', groups, extra: as['as-user-extra'] });
  expect(await whoAmI(client.view({ as: 'other' }))).toEqual({ username: 'other', groups: ['system:authenticated'] });
});

test('a pod logs in as its ServiceAccount', async () => {
  const { name, token } = await cluster.serviceAccount(await cluster.createNamespace(), 'pod');
  const serviceAccountDir = writeFiles(tempDir(), { token, 'ca.crt': readFileSync(cluster.info.caFile) });
  const { hostname, port } = new URL(cluster.server);
  const env = { HOME: tempDir(), KUBERNETES_SERVICE_HOST: hostname, KUBERNETES_SERVICE_PORT: port };
  expect((await whoAmI(await connectTo({}, { env, serviceAccountDir }))).username).toBe(name);
});

test('a cluster described without a kubeconfig has two tokens', async () => {
  const [usual, admin] = [cluster.superuser(), cluster.superuser()];
  const ca = readFileSync(cluster.info.caFile, 'utf8');
  const direct = { server: cluster.server, ca, token: usual.token, adminToken: admin.token };
  expect((await whoAmI(await connectTo({ direct }))).username).toBe(usual.name);
  expect((await whoAmI(await connectTo({ direct }, { admin: true }))).username).toBe(admin.name);
  await expect(connectTo({ direct: { ...direct, adminToken: undefined } }, { admin: true })).rejects.toThrow(
    'no admin token',
  );
});

test("the server's certificate is checked, against tls-server-name if there is one", async () => {
  const version = async (server) => (await logIn({}, server)).serverVersion();
  await expect(version({ 'certificate-authority': undefined })).rejects.toThrow('its certificate is not trusted');
  await expect(version({ 'tls-server-name': 'other.invalid' })).rejects.toThrow('its certificate is not trusted');
  expect(await version({ 'tls-server-name': 'kubernetes.default' })).toMatch(/^v1/);
  expect(await version({ 'certificate-authority': undefined, 'insecure-skip-tls-verify': true })).toMatch(/^v1/);
});

describe('an exec plugin', () => {
  async function withPlugin(script, status = {}, exec = {}) {
    const dir = tempDir();
    const plugin = `#!/bin/sh\ncd "$1"\necho "$KUBERNETES_EXEC_INFO" >> runs\n${script}\n`;
    writeFiles(dir, { plugin, answer: { kind: 'ExecCredential', status } });
    chmodSync(join(dir, 'plugin'), 0o755);
    const apiVersion = 'client.authentication.k8s.io/v1';
    const env = [{ name: 'FILE', value: 'answer' }];
    const said = [];
    const log = { ...silentLogger, warn: ({ text }) => said.push(text) };
    const client = await logIn({ exec: { apiVersion, command: './plugin', args: [dir], env, ...exec } }, { dir, log });
    return {
      client,
      dir,
      said,
      runs: () => readFileSync(join(dir, 'runs'), 'utf8').trim().split('\n').map(JSON.parse),
    };
  }

  test('runs once for many requests, and is told of the cluster', async () => {
    const { name, token } = cluster.superuser();
    const { client, runs } = await withPlugin('cat $FILE', { token }, { provideClusterInfo: true });
    for (const { username } of await Promise.all(times(20, () => whoAmI(client)))) expect(username).toBe(name);
    expect(runs()).toMatchObject([
      { kind: 'ExecCredential', spec: { interactive: false, cluster: { server: cluster.server } } },
    ]);
  });

  test('has its prompt shown while it waits, and is done when it exits, though a child keeps its pipes', async () => {
    const { name, token } = cluster.superuser();
    const until = (file) => `while [ -e "$1/plugin" -a ! -e "$1/${file}" ]; do sleep 0.1; done`;
    const script = `printf 'Enter WXYZ-1234' >&2\n${until('entered')}\n(${until('never')}) &\ncat $FILE`;
    const { client, dir, said } = await withPlugin(script, { token });
    const asking = whoAmI(client);
    await eventually(() => said.includes('Enter WXYZ-1234'));
    writeFiles(dir, { entered: '' });
    expect((await asking).username).toBe(name);
  });

  test('runs again when its credential expires, and may switch to a certificate', async () => {
    const { name, token } = cluster.superuser();
    const { client, dir } = await withPlugin('cat $FILE', { token, expirationTimestamp: new Date().toISOString() });
    expect((await whoAmI(client)).username).toBe(name);
    const [clientCertificateData, clientKeyData] = Object.values(cluster.info.client).map((file) =>
      readFileSync(file, 'utf8'),
    );
    writeFiles(dir, { answer: { status: { clientCertificateData, clientKeyData } } });
    await eventually(async () => (await whoAmI(client)).username === 'certified');
  });

  test.each([
    ['echo "please log in" >&2; exit 3', {}, 'failed (exit status 3): please log in'],
    ['echo hush-hush', {}, 'printed no ExecCredential with a token or a client certificate'],
    ['', { command: 'no-such-plugin', installHint: 'Ask ops.' }, 'is not installed. Ask ops.'],
    ['', { interactiveMode: 'Always' }, 'needs a terminal'],
  ])('that does %j with %j is explained', async (script, exec, message) => {
    const { client } = await withPlugin(script, {}, exec);
    await expect(client.discover()).rejects.toMatchObject({
      code: 'credential-plugin',
      message: expect.stringContaining(message),
    });
  });
});

test('an expired OIDC token is refreshed once, and the new tokens are left for kubectl', async () => {
  // Any JWT that the API server accepts will do for the new id-token.
  const { name, token } = await cluster.serviceAccount(await cluster.createNamespace(), 'person');
  const { caFile } = cluster.info;
  const grants = [];
  const tls = { cert: readFileSync(caFile), key: readFileSync(caFile.replace(/crt$/, 'key')) };
  const provider = createServer(tls, async (request, response) => {
    if (request.method === 'GET') return response.end(JSON.stringify({ token_endpoint: `${issuer}/token` }));
    grants.push({
      ...Object.fromEntries(new URLSearchParams(await text(request))),
      login: request.headers.authorization,
    });
    response.end(JSON.stringify({ id_token: token, refresh_token: 'second-refresh' }));
  });
  await once(provider.listen(0, '127.0.0.1'), 'listening');
  defer(() => provider.close());
  const issuer = `https://127.0.0.1:${provider.address().port}`;
  const config = {
    'idp-issuer-url': issuer,
    'idp-certificate-authority': caFile,
    'client-id': 'kube',
    'client-secret': 'kube-secret',
    'id-token': `e30.${Buffer.from('{"exp":1}').toString('base64url')}.signature`,
    'refresh-token': 'first-refresh',
  };
  const dir = tempDir();
  const client = await logIn({ 'auth-provider': { name: 'oidc', config } }, { dir });
  for (const { username } of await Promise.all(times(3, () => whoAmI(client)))) expect(username).toBe(name);
  expect(grants).toEqual([
    { grant_type: 'refresh_token', refresh_token: 'first-refresh', login: `Basic ${btoa('kube:kube-secret')}` },
  ]);
  const [{ user }] = JSON.parse(readFileSync(join(dir, 'kubeconfig'), 'utf8')).users;
  expect(user['auth-provider'].config).toEqual({ ...config, 'id-token': token, 'refresh-token': 'second-refresh' });
});
