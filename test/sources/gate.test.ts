// The gate as a function. Nothing here is dialled.
import { describe, expect, test } from 'vitest';
import { addressName } from '../../src/config/address.js';
import { addressOf, Gate } from '../../src/sources/remotes/gate.js';
import { isPublicAddress, publicAddressesOf } from '../../src/sources/remotes/public-address.js';
import { load } from '../config/support.js';

async function gateOf(entries: string, allow: string[] = []) {
  const { settings } = await load(`remotes = [${entries}]`);
  const gate = new Gate(settings.remotes, allow);
  const dialled = (url: string) => {
    const route = gate.find(addressOf(url));
    return route && (route.folder ?? addressName(route.address));
  };
  return { gate, dialled };
}

describe('a prefix', () => {
  test.each([
    ['https://git.example.com/acme/deploy', true],
    ['HTTPS://Git.Example.COM:443/acme', true],
    ['https://someone:secret-word@git.example.com/acme/x', true],
    ['https://git.example.com/other/../acme/x', true],
    ['https://git.example.com/acme.git', true],
    ['https://git.example.com/acme/group%2Fproject', true],
    ['https://git.example.com/acme-other/x', false],
    ['https://git.example.com/Acme/x', false],
    ['https://git.example.com/acme/../other', false],
    ['https://git.example.com/acme/%2e%2E/other', false],
    ['https://git.example.com.other.example/acme/x', false],
    ['https://git.example.com@other.example/acme/x', false],
    ['https://git.example.com:8443/acme/x', false],
    ['http://git.example.com/acme/x', false],
    ['git@git.example.com:acme/x', false],
    ['git@ssh.example.com:acme/x.git', true],
    ['ssh://git@ssh.example.com:22/acme/x', true],
    ['ssh://git@ssh.example.com:443/acme/x', false],
  ])('covers %s: %s', async (url, covered) => {
    const { dialled } = await gateOf(
      '{ url = "https://git.example.com/acme/" }, { url = "ssh://git@ssh.example.com/acme" }',
    );
    expect(dialled(url) !== undefined).toBe(covered);
  });

  test.each([
    'https://git.example.com/acme/..%2Fother',
    'https://git.example.com/acme/..;/other',
    'https://git.example.com\\@other.example/',
    'file:///srv/git',
    '/srv/git',
    'git://git.example.com/acme',
    'https://user:secret-word@bad host/',
  ])('is never asked about %s', (url) => {
    expect(() => addressOf(url)).toThrow(/^(?!.*secret-word).* is not an https/);
  });

  test('gives way to a longer one, and is replaced by its mirror', async () => {
    const { gate, dialled } =
      await gateOf(`{ url = "https://" }, { url = "oci://", mirror = "oci://cache.example.com/all" },
      { url = "oci://ghcr.example/acme", mirror = "oci://cache.example.com/acme/" }, { url = "https://git.example.com", mirror = "/srv/git" }`);
    expect(dialled('oci://ghcr.example/acme/web')).toBe('oci://cache.example.com/acme/web');
    expect(dialled('oci://ghcr.example/other/web')).toBe('oci://cache.example.com/all/ghcr.example/other/web');
    expect(dialled('https://git.example.com/a/../../b.git')).toBe('/srv/git/b.git');
    expect(gate.route(addressOf('https://any.example/')).publicOnly).toBe(true);
    expect(() => gate.route(addressOf('http://user:secret-word@any.example/x?token=1'))).toThrow(
      /\[\[remotes\]\]\nurl = "http:\/\/any.example\/x"$/,
    );
  });

  test('in helm.repositories may lead on to any public host, and to no other', async () => {
    const { gate } = await gateOf('', ['https://charts.example.com/stable/']);
    const home = gate.route(addressOf('https://charts.example.com/stable'));
    expect(gate.onward(addressOf('https://charts.example.com/files/a.tgz'), home).publicOnly).toBe(false);
    expect(gate.onward(addressOf('https://downloads.example.com/a.tgz'), home).publicOnly).toBe(true);
    expect(gate.find(addressOf('https://charts.example.com/other'))).toBeUndefined();
  });
});

test('a public host is one whose every address is public', async () => {
  const inner = `127.0.0.1 0.0.0.0 10.1.2.3 172.31.0.1 192.168.0.1 169.254.1.1 100.64.0.1 224.0.0.1 255.255.255.255
    ::1 :: fe80::1 fd00::1 ff02::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1::1 not-an-address`;
  expect(inner.split(/\s+/).filter(isPublicAddress)).toEqual([]);
  expect(['1.2.3.4', '172.32.0.1', '2a00::1', '64:ff9b::102:304'].every(isPublicAddress)).toBe(true);
  const answering = (...addresses: string[]) =>
    publicAddressesOf('host', async () => addresses.map((address) => ({ address, family: 4 })));
  expect(await answering('1.2.3.4')).toHaveLength(1);
  await expect(answering('1.2.3.4', '10.0.0.1')).rejects.toThrow('host is 10.0.0.1, which is not a public address');
  expect(addressOf('https://0x7f.1/').host).toBe('127.0.0.1');
});

test.each([
  ['remotes = [{ url = "ghcr.example/acme" }]', 'must be the start of'],
  ['remotes = [{ url = "https://*.example.com" }]', 'wildcard'],
  ['remotes = [{ url = "https://me:secret@example.com" }]', 'no login'],
  ['remotes = [{ url = "https://", password_file = "p" }]', 'would be sent to any host'],
  ['remotes = [{ url = "https://a.example" }, { url = "https://A.example/" }]', 'listed twice'],
  ['remotes = [{ url = "oci://a.example", mirror = "folder" }]', 'must be an oci address'],
  ['remotes = [{ url = "https://a.example", plain_http = true }]', 'only for an oci address'],
  ['[sources.a]\nurl = "repo"\ncosign_key_file = "k"', 'only for an oci address'],
  ['[sources.a]\nurl = "oci://a.example/b"\nallowed_signers_file = "k"', 'only for git'],
  ['[apps.a]\nhelm = { chart = "web" }', 'needs helm.repository'],
  ['[apps.a]\nhelm = { chart = "oci://a.example/web:1.0.0" }', 'with no tag'],
  ['[apps.a]\nhelm = { chart = "oci://a.example/web", values = ["v.yaml"] }', 'has no source'],
])('the config %j is refused', async (text, message) => {
  await expect(load(text)).rejects.toThrow(message);
});
