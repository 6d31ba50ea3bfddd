import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { endpointOf } from '../../src/cluster/access/endpoint.js';
import { resolveAccess } from '../../src/cluster/access/index.js';
import { mustRun, tempDir, writeFiles } from '../support/index.js';

const config = (name, { server = `https://${name}.invalid`, user = {}, cluster = {} } = {}) => ({
  apiVersion: 'v1',
  kind: 'Config',
  'current-context': name,
  clusters: [{ name, cluster: { server, ...cluster } }],
  users: [{ name, user }],
  contexts: [{ name, context: { cluster: name, user: name, namespace: `in-${name}` } }],
});

function resolve(files, { env = {}, ...settings } = {}) {
  const dir = writeFiles(tempDir(), files);
  const KUBECONFIG = ['missing', ...Object.keys(files)].map((file) => join(dir, file)).join(':');
  const surroundings = { env: { KUBECONFIG, HOME: dir, ...env }, serviceAccountDir: dir };
  return Object.assign(resolveAccess({ name: 'lab', ...settings }, false, surroundings), { KUBECONFIG });
}

describe('finding the cluster', () => {
  test('files merge as kubectl merges them', async () => {
    const resolving = resolve({
      empty: '',
      first: 'current-context: b\nclusters:\n- name: b\n  cluster: {server: "https://first.invalid"}\n',
      second: config('a'),
      third: config('b'),
    });
    const access = await resolving;
    const view = ['config', 'view', '--minify', '-o', 'jsonpath={..server} {..namespace}'];
    const kubectl = await mustRun('kubectl', view, { env: { KUBECONFIG: resolving.KUBECONFIG } });
    expect(`${access.endpoint.url.origin} ${access.namespace}`).toBe(kubectl);
    expect(kubectl).toBe('https://first.invalid in-b');
  });

  test('a named context beats the current one, and ~/.kube/config is the last resort', async () => {
    expect((await resolve({ a: config('a'), b: config('b') }, { context: 'b' })).namespace).toBe('in-b');
    expect((await resolve({ '.kube/config': config('home') }, { env: { KUBECONFIG: '' } })).namespace).toBe('in-home');
  });

  test('a pod uses its ServiceAccount, but never in place of a file or context that was named', async () => {
    const pod = { token: 'pod-token\n', namespace: 'ops' };
    const env = { KUBECONFIG: '', KUBERNETES_SERVICE_HOST: '::1', KUBERNETES_SERVICE_PORT: '6443' };
    const access = await resolve(pod, { env });
    expect([access.endpoint.url.href, access.namespace]).toEqual(['https://[::1]:6443/', 'ops']);
    expect((await access.credential()).authorization).toBe('Bearer pod-token');
    await expect(resolve(pod, { env, context: 'prod' })).rejects.toThrow('no context "prod"');
    await expect(resolve(pod, { env, kubeconfig: join(tempDir(), 'gone') })).rejects.toThrow('no such file');
  });

  test.each([
    ['no config at all', {}, 'no kubeconfig for the cluster "lab"'],
    ['no current context', { a: { ...config('a'), 'current-context': '' } }, 'name one of these: a'],
    ['a misspelt context', { a: { ...config('prod'), 'current-context': 'prd' } }, 'did you mean "prod"'],
    ['no server', { a: config('a', { server: '' }) }, 'has no server'],
    ['a bad server', { a: config('a', { server: 'ftp://u:p@a' }) }, 'the server "ftp://a" is not a valid'],
    ['a missing user', { a: { ...config('a'), users: [] } }, 'no user "a"'],
    ['a missing authority', { a: config('a', { cluster: { 'certificate-authority': 'ca' } }) }, 'ca: no such file'],
    ['a retired provider', { a: config('a', { user: { 'auth-provider': { name: 'gcp' } } }) }, 'use its exec plugin'],
    ['a manifest', { a: { kind: 'Pod' } }, 'this is no kubeconfig'],
  ])('%s is a clear error', async (_, files, message) => {
    await expect(resolve(files)).rejects.toMatchObject({
      code: 'kubeconfig',
      message: expect.stringContaining(message),
    });
  });

  test('broken YAML is placed and not quoted', async () => {
    await expect(resolve({ a: 'users:\n- token: *hush-hush\n' })).rejects.toMatchObject({
      message: 'the kubeconfig is not valid YAML',
      source: expect.stringMatching(/\/a:2$/),
    });
  });
});

describe('logging in with client-node', () => {
  const base64 = (text) => Buffer.from(text).toString('base64');
  const credentialOf = async (user) => (await resolve({ a: config('a', { user }) })).credential();

  test('a certificate goes along with a password, and its data form wins over a file', async () => {
    const pair = { 'client-certificate-data': base64('the cert'), 'client-key-data': base64('the key') };
    const user = { ...pair, 'client-certificate': 'gone', username: 'zoë', password: 1234 };
    expect(await credentialOf(user)).toMatchObject({
      authorization: `Basic ${base64('zoë:1234')}`,
      certificate: { cert: 'the cert', key: 'the key' },
    });
  });

  test.each([
    [{ 'client-certificate': 'gone', 'client-key': 'a' }, /cannot read the client-certificate .*gone: no such file/],
    [{ 'client-certificate': 'a', 'client-key': 'gone' }, /cannot read the client-key .*gone: no such file/],
    [{ 'client-certificate': 'a' }, /has a client certificate but no client-key/],
  ])('%j is a clear error', async (user, message) => {
    await expect(credentialOf(user)).rejects.toMatchObject({
      code: 'kubeconfig',
      message: expect.stringMatching(message),
    });
  });
});

test.each([
  ['https://api.corp.invalid', '', true],
  ['https://localhost:6443', '', false],
  ['https://127.0.0.2', '', false],
  ['https://[::1]', '', false],
  ['http://api.corp.invalid', '', false],
  ['https://api.corp.invalid', '*', false],
  ['https://api.corp.invalid', 'other, CORP.invalid', false],
  ['https://corp.invalid', '.corp.invalid', true],
  ['https://api.corp.invalid', '*.corp.invalid', false],
  ['https://mycorp.invalid', 'corp.invalid', true],
  ['https://corp.invalid:6443', 'corp.invalid:443', true],
  ['https://corp.invalid', 'corp.invalid:443', false],
  ['https://192.0.2.9', '192.0.2.0/24', false],
  ['https://192.0.2.9', '192.0.2.1,192.0.2.0/99,2001:db8::/32', true],
  ['https://[2001:db8::1]', '2001:db8::/32', false],
])('with HTTPS_PROXY, %s and NO_PROXY=%j: proxied is %s', (server, NO_PROXY, proxied) => {
  const { proxy } = endpointOf({ server }, { HTTPS_PROXY: 'proxy.invalid:3128', NO_PROXY });
  expect(proxy?.href).toBe(proxied ? 'http://proxy.invalid:3128/' : undefined);
});
