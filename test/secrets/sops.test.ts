import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { redact, redactAll, redactedFor } from '../../src/log/secrets.js';
import { parseDocuments } from '../../src/manifest/parse.js';
import { ScratchFolders } from '../../src/programs/scratch.js';
import { openEncrypted } from '../../src/secrets/sops/open.js';
import { ageKey, countingPath, type Files, project, sops } from '../render/project.js';

const [mine, theirs] = [await ageKey(), await ageKey()];
const forMe = `--age=${mine.recipient}`;
const DATA_ONLY = '--encrypted-regex=^(data|stringData)$';
const SECRET = 'apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\nstringData:\n  password: correct-horse\n';
const encrypted = sops('a.yaml', SECRET, forMe, DATA_ONLY);

function withKey(files: Files, keys = 'sops_key_file = "key.txt"') {
  const made = project(files, `[apps.app]\npath = "app"\n${keys}`);
  writeFileSync(join(made.home, 'key.txt'), `# created by age-keygen\r\n${mine.identity}\r\n`);
  for (const name of ['SOPS_AGE_KEY', 'SOPS_AGE_KEY_FILE']) vi.stubEnv(name, undefined);
  vi.stubEnv('XDG_CONFIG_HOME', made.home);
  return made;
}

async function opened(name: string, text: string) {
  vi.stubEnv('SOPS_AGE_KEY', mine.identity);
  onTestFinished(() => void vi.unstubAllEnvs());
  return (
    await openEncrypted(Buffer.from(text), name, {
      app: { name: 'app' },
      keys: { use: 'ambient' },
      scratch: new ScratchFolders(),
    })
  ).bytes;
}

describe('what the real sops encrypted', () => {
  const awkward = `# a comment
"2": two
"1": one
text: ["yes", "0644", "1e3", "", " padded ", "a: b #c", "é😀\\u2028\\u0085", "ENC[", null]
numbers: [0, -7, 9007199254740993, 1.5, 1.0e-9, 1.0e+22, true, false]
block: |
  two
  lines
list:
  # a comment in a list
  - {a: 1, empty: {}}
  - [[deep]]
open_unencrypted: {"10": 1.25, "9": true, tiny: 1.0e-9, long: 9007199254740993, text: "x\\ny"}
---
second: document
`;
  const values = async (text: string) => (await parseDocuments(text, '')).documents.map(({ value }) => value);

  test.each(
    [[], ['--mac-only-encrypted'], ['--encrypted-regex=^block$'], [`--age=${theirs.recipient},${mine.recipient}`]].map(
      (flags) => [flags],
    ),
  )('comes back from YAML with every value as it was (%#)', async (flags) => {
    const plain = await opened('a.yaml', sops('a.yaml', awkward, forMe, ...flags));
    expect(await values(plain.toString())).toEqual(await values(awkward));
  });

  test('comes back from a file that was saved again as UTF-16 with CRLF', async () => {
    const bytes = Buffer.from(`\ufeff${encrypted.replaceAll('\n', '\r\n')}`, 'utf16le');
    for (const content of [bytes, Buffer.from(bytes).swap16()]) {
      expect((await withKey({ 'app/a.yaml': content }).render()).object('db').stringData.password).toBe(
        'correct-horse',
      );
    }
  });

  test('comes back with its merge keys, and with a comment on an empty mapping', async () => {
    const text = 'db: &db\n  user: me\nworker:\n  <<: *db\n  resources: {} # none\n  queue: q\n';
    const plain = await opened('a.yaml', sops('a.yaml', text, forMe));
    expect(await values(plain.toString())).toEqual(await values(text));
  });

  test('comes back from JSON', async () => {
    const value = { b: [1, 2.5, true, null, 'é"\n'], 1: { data: '' }, z_unencrypted: 3 };
    expect(JSON.parse(String(await opened('a.json', sops('a.json', JSON.stringify(value), forMe))))).toEqual(value);
  });

  test.each([
    ['a.env', 'USER=admin\nEMPTY=\nURL=a=b#c\\nd\nX_unencrypted=open\n'],
    ['a.ini', '[db]\nuser = admin\npass = `a#b`\n'],
    ['a.yaml', '#cloud-config\nword: made-up # rotate in May\n'],
    ['a.der', Buffer.from([0, 255, 10, 13, 128])],
  ])('comes back from %s byte for byte', async (name, content) => {
    expect((await opened(name, sops(name, content, forMe))).toString('latin1')).toBe(content.toString('latin1'));
  });
});

describe('an encrypted manifest', () => {
  test('is decrypted with no sops program, and its values are hidden from logs', async () => {
    const { render, home } = withKey({ 'app/a.yaml': encrypted, 'app/.sops.yaml': 'creation_rules: []' });
    const { PATH, starts } = await countingPath(home, 'sops');
    vi.stubEnv('PATH', PATH);
    const { resources, errors } = await render();
    expect([errors, starts()]).toEqual([[], []]);
    expect(resources).toEqual([
      {
        resource: {
          apiVersion: 'v1',
          kind: 'Secret',
          metadata: { name: 'db' },
          stringData: { password: 'correct-horse' },
        },
        source: 'app/a.yaml',
        line: 1,
      },
    ]);
    const said = 'it is correct-horse';
    expect([redactAll(said), redactedFor('app', said)]).toEqual(['it is ***', 'it is ***']);
    expect([redact(said), redactedFor('other', said)]).toEqual([said, said]);
  });

  test("says where values outside a Secret's data are, and does not take its own name for a secret", async () => {
    const text =
      'apiVersion: example.com/v1\nkind: Database\nmetadata: {name: orders-db}\nspec: {pin: 42, users: [{token: abc}]}';
    const { find } = await withKey({ 'app/a.yaml': sops('a.yaml', text, forMe) }).render();
    expect(find('orders-db').secretAt).toEqual(['/spec/pin', '/spec/users/0/token']);
    expect(redactAll('Database orders-db')).toBe('Database orders-db');
  });

  test.each([
    ['a plain value is changed', (text) => text.replace('name: db', 'name: stolen')],
    ['a value is moved', (text) => text.replace('password:', 'other:')],
    ['a value is removed', (text) => text.replace(/ +password:.*\n/, '')],
    ['a value is added', (text) => text.replace('stringData:', 'stringData:\n    extra: x')],
    ['its MAC is told to cover less', (text) => text.replace('sops:\n', 'sops:\n    mac_only_encrypted: true\n')],
  ])('is refused when %s', async (_, change) => {
    const { errors, resources } = await withKey({ 'app/a.yaml': change(encrypted) }).render();
    expect([errors, resources]).toMatchObject([[{ code: 'sops-tampered', source: 'app/a.yaml' }], []]);
  });

  test('is refused when its sops section is gone', async () => {
    const { errors } = await withKey({ 'app/a.yaml': encrypted.replace(/^sops:.*/ms, '') }).render();
    expect(errors).toMatchObject([{ code: 'encrypted' }]);
  });

  test('gives stand-ins when sealed, with no key at all', async () => {
    const { render, commit } = withKey(
      { 'app/a.yaml': encrypted, 'app/whole.yaml': sops('a.yaml', SECRET, forMe) },
      '',
    );
    const before = await render('app', { sealed: true });
    expect([before.errors, before.names]).toEqual([[], ['db', 'app.whole.yaml']]);
    commit({ 'app/a.yaml': sops('a.yaml', SECRET.replace('horse', 'mule'), forMe, DATA_ONLY) });
    const after = await render('app', { sealed: true });
    expect(after.object('db')).not.toEqual(before.object('db'));
    expect(after.object('app.whole.yaml')).toEqual(before.object('app.whole.yaml'));
  });
});

describe('keys', () => {
  test.each([
    ['an app with no key file uses those of the environment', '', undefined],
    ['an app with a key file uses no other', 'sops_key_file = "key.txt"', "no key in this app's sops_key_file fits"],
    ['an app with a service account never uses those of the environment', 'service_account = "a/b"', "a tenant's app"],
    ['nor does an app that is confined to namespaces', 'allow_namespaces = ["a"]', "a tenant's app"],
    ['a missing key file is named', 'sops_key_file = "none.txt"', 'none.txt'],
  ])('%s', async (_, keys, says) => {
    const { render } = withKey({ 'app/a.yaml': sops('a.yaml', SECRET, `--age=${theirs.recipient}`) }, keys);
    vi.stubEnv('SOPS_AGE_KEY', theirs.identity);
    const { errors, names } = await render();
    expect(errors.map(({ message }) => message)).toEqual(says ? [expect.stringContaining(says)] : []);
    expect(names).toEqual(says ? [] : ['db']);
  });

  test('of other kinds go through the sops program', async () => {
    const { render, commit, home } = withKey({}, '');
    mkdirSync(join(home, 'gpg'), { mode: 0o700 });
    vi.stubEnv('GNUPGHOME', join(home, 'gpg'));
    const env = { ...process.env };
    onTestFinished(() => void execFileSync('gpgconf', ['--kill', 'gpg-agent'], { env }));
    const gpg = (...args) => execFileSync('gpg', ['--batch', '--quiet', ...args], { encoding: 'utf8', stdio: 'pipe' });
    gpg('--passphrase=', '--quick-generate-key', 'test@example.com', 'future-default', 'default');
    const [, fingerprint] = /^fpr:+(\w+)/m.exec(gpg('--with-colons', '--list-keys'));
    const text = 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {token: from-pgp}';
    commit({ 'app/a.yaml': sops('a.yaml', text, `--pgp=${fingerprint}`, DATA_ONLY) });
    expect((await render()).find('a')).toMatchObject({
      resource: { data: { token: 'from-pgp' } },
      secretAt: ['/data/token'],
    });
    vi.stubEnv('GNUPGHOME', home);
    expect((await render()).errors).toMatchObject([{ code: 'sops-key', source: 'app/a.yaml' }]);
  });

  test('are not sent to a Vault that the file chooses', async () => {
    const text = encrypted.replace('sops:\n', 'sops:\n    hc_vault: [{vault_address: "not-our-vault", enc: x}]\n');
    const { render, home } = withKey({ 'app/a.yaml': text }, '');
    const { PATH, starts } = await countingPath(home, 'sops');
    vi.stubEnv('PATH', PATH);
    expect((await render()).errors[0].message).toContain('only VAULT_ADDR is trusted');
    expect(starts()).toEqual([]);
  });
});
