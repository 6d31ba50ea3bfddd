import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { tempDir, writeFiles } from '../../support/index.js';
import { append, edit, listFixture, SECRETS } from './fixture.js';

const SHOP = 'data/services/shop/dev.yml';
const DEV = 'data/clusters/dev.yml';
const TOKEN = { server: 'https://api.dev.example.com:6443', token: 'dev-cluster-token' };
const PASSWORD = "vault('shop/dev/db', 'password')";

const store = (more) => ({ config: { secrets: { ...SECRETS, ...more } } });
const reading = (path) => edit(SHOP, 'shop/dev/db', path);

function template(body) {
  return {
    ...append(SHOP, '- {provider: resource-template, path: /t.j2}'),
    'resources/t.j2': `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: t}\ndata:\n  plain: text\n${body}\n`,
  };
}

describe("a cluster's token", () => {
  const dev = async (changes, entry) => {
    const { listing } = await listFixture(changes, store({ 'clusters/dev': entry }));
    return { ...listing.clusters.find(({ name }) => name === 'dev'), problem: listing.unreachable.get('dev') };
  };

  test('is used for the server that the store names, and git cannot turn off a CA that it holds', async () => {
    const { direct } = await dev(append(DEV, 'insecureSkipTLSVerify: true'), { ...TOKEN, ca: 'a CA certificate' });
    expect(direct).toEqual({ ...TOKEN, ca: 'a CA certificate', insecureSkipTlsVerify: false });
  });

  test.each([
    ['another server', edit(DEV, 'example.com', 'example.org'), TOKEN, 'so the token is not sent'],
    ['an entry that names no server', {}, { token: TOKEN.token }, 'must hold "server"'],
    ['an entry that namespaces may read', {}, { ...TOKEN, allow_namespaces: ['*'] }, 'no cluster token'],
  ])('is withheld for %s', async (_, changes, entry, message) => {
    const { direct, problem } = await dev(changes, entry);
    expect(direct).toBeUndefined();
    expect(problem).toMatchObject({ message: expect.stringContaining(message), source: expect.stringContaining(DEV) });
  });

  test.each([
    ['vault-secret', reading('clusters/dev')],
    ['vault()', template("  t: {{ vault('clusters/dev', 'token') }}")],
    ['a commit that also drops its use', { ...reading('clusters/dev'), ...edit(DEV, /automationToken.*/, '') }],
  ])('cannot be read through %s', async (_, changes) => {
    const { errors } = await listFixture(changes, store({ 'clusters/dev': TOKEN }));
    expect(errors).toEqual([expect.stringContaining('git may not read')]);
  });
});

test('an entry serves only the namespaces that it names', async () => {
  const { failed, errors } = await listFixture(
    {},
    store({
      'shop/dev/db': { password: 'dev-password-1', allow_namespaces: ['prod/shop', 'edge'] },
      'shop/prod/db': { server: 'https://db.example.com', allow_namespaces: ['sh*'] },
    }),
  );
  expect(failed).toEqual(['dev vault-secrets/shop']);
  expect(errors[0]).toContain('leave out dev/shop');
});

describe('a store on disk', () => {
  function mounted() {
    const dir = writeFiles(tempDir(), {
      'store/db/..2030/blob': Buffer.from([0, 255, 10]),
      'store/db/allow_namespaces': 'edge\nshop\n',
      'outside/key': 'not in the store',
    });
    symlinkSync('..2030', join(dir, 'store/db/..data'));
    symlinkSync('..data/blob', join(dir, 'store/db/blob'));
    return { section: { secrets_dir: join(dir, 'store') } };
  }

  test('is read byte for byte, as a mounted Secret lays it out', async () => {
    const { apps } = await listFixture(reading('db'), mounted());
    expect(apps['dev vault-secrets/shop'].resources[0].resource.data).toEqual({ blob: 'AP8K' });
  });

  test.each(['../outside', 'db/..data', 'db/.', '/db'])('has no path %s', async (path) => {
    expect((await listFixture(reading(path), mounted())).errors).toEqual([expect.stringContaining('is not a path')]);
  });
});

test.each([
  [{}, 'shop/dev/other', 'has nothing at'],
  [{ bad: { key_qb64: 'not base64!' } }, 'bad', 'is not base64'],
  [{ bad: { 'a key': 'some value' } }, 'bad', 'must be made of'],
])('an entry that makes no Secret is an error: %j', async (more, path, message) => {
  const { errors } = await listFixture(reading(path), store(more));
  expect(errors).toEqual([expect.stringMatching(`^${SHOP}:27 .*${message}`)]);
});

describe("a template's secrets are masked by place", () => {
  test.each([
    [
      'transformed',
      `  a: x{{ ${PASSWORD} | reverse }}\n  b: {% b64encode %}{{ ${PASSWORD}[:2] }}{% endb64encode %}`,
      ['/data/a', '/data/b'],
    ],
    ['in a block', `  file: |\n    one\n    {{ ${PASSWORD} | upper }}`, ['/data/file']],
    ['as a key', `  {{ ${PASSWORD} }}: b`, ['/data']],
    ['steering', `{% if ${PASSWORD} %}  a: b{% endif %}`, ['']],
  ])('%s', async (_, body, pointers) => {
    const { apps } = await listFixture(template(body));
    expect(apps['dev resources/shop'].resources.find(({ source }) => source === 'resources/t.j2').secretAt).toEqual(
      pointers,
    );
  });

  test.each([
    ['printed', `{{ ${PASSWORD} | reverse }}`],
    ['beside a test of it', `{% if ${PASSWORD} %}{{ ${PASSWORD} }}{% endif %}`],
    ['through a loop', `{% for part in ${PASSWORD}.split('-') %}{{ part }}{% endfor %}`],
    ['through a list', `{% set all = [] %}{% set _ = all.append(${PASSWORD}) %}{{ all[0] }}`],
  ])("and refused in an object's name: %s", async (_, name) => {
    const changes = template('');
    changes['resources/t.j2'] = changes['resources/t.j2'].replace('name: t', `name: "${name}"`);
    expect((await listFixture(changes)).errors).toEqual([expect.stringContaining("part of an object's name")]);
  });
});

test("a Route's TLS comes from the store, and its certificate must be for its host", async () => {
  const changes = edit(
    'data/services/shop/prod.yml',
    '/shop/route.yml',
    '/shop/route.yml\n  vault_tls_secret_path: tls',
  );
  const { apps } = await listFixture(
    changes,
    store({ tls: { termination: 'edge', key: 'a private key', other: 'x' } }),
  );
  expect(apps['prod routes/shop'].resources[0]).toMatchObject({
    resource: { spec: { tls: { termination: 'edge', key: 'a private key' } } },
    secretAt: ['/spec/tls/termination', '/spec/tls/key'],
  });
  expect((await listFixture(changes, store({ tls: { certificate: 'for nobody' } }))).errors[0]).toContain(
    'not one for shop.example.com',
  );
});

test('stand-ins take the place of secrets only where nothing is applied', async () => {
  const secret = ({ apps }) => apps['dev vault-secrets/shop'];
  const storeless = { config: { secrets: {} } };
  expect(secret(await listFixture({}, storeless))).toMatchObject({
    errors: [],
    warnings: [{ code: 'no-secret-store' }],
  });
  expect(secret(await listFixture({}, { request: { sealed: true } })).resources[0].resource.data).not.toHaveProperty(
    'password',
  );
  const parsing = await listFixture(template(`  a: {{ (${PASSWORD} | json_to_dict).a }}`), storeless);
  expect(parsing.apps['dev resources/shop']).toMatchObject({ errors: [], warnings: [{ code: 'template-secret' }, {}] });
  const online = { config: { secrets: {} }, request: { capabilities: async () => ({}) } };
  expect(secret(await listFixture({}, online)).errors).toMatchObject([{ code: 'secret-missing' }]);
});
