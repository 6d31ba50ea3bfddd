import { join } from 'node:path';
import { stringify } from 'smol-toml';
import { expect, test } from 'vitest';
import { readSessionKey } from '../../../src/daemon/sign-in/cookies.js';
import { load, refusalOf, SOURCE } from '../../config/support.js';
import { tempDir, writeFiles } from '../../support/scratch.js';

const SIGN_IN = {
  issuer: 'https://login.example.com',
  client_id: 'trueup',
  url: 'https://trueup.example.com',
  session_key_file: 'key',
  scrapers: [],
};
const signIn = (keys) => ({ sign_in: { ...SIGN_IN, ...keys } });

test('nothing is allowed by default', async () => {
  const { daemon } = (await load(SOURCE + stringify({ daemon: signIn({}) }))).settings;
  expect(daemon).toMatchObject({ actions: [], signIn: { rights: [], url: 'https://trueup.example.com/' } });
});

test.each([
  [{ actions: ['sync'] }, 'daemon.actions need a person'],
  [{ actions: ['delete'], local_user: 'Ann' }, 'daemon.actions[0] must be "sync" or'],
  [{ local_user: 'Ann', api_token_file: 'token' }, 'daemon.local_user is for loopback'],
  [{ local_user: 'Ann', ...signIn({}) }, 'daemon.local_user is for loopback'],
  [signIn({ issuer: 'http://login.example.com' }), 'issuer must be an https address'],
  [signIn({ url: 'trueup.example.com' }), 'url must be an https address'],
  [signIn({ scrapers: undefined }), 'scrapers is missing'],
  [signIn({ scrapers: ['10.0.0.0/33'] }), 'scrapers[0] must be an IP address'],
  [signIn({ session_length: '8d' }), 'session_length must be at most'],
  [signIn({ rights: [{ groups: ['a'] }] }), 'role is missing'],
  [signIn({ rights: [{ groups: ['a'], role: 'viewer', app: ['shop'] }] }), 'app is not a known key'],
])('%j is refused', async (daemon, message) => {
  expect((await refusalOf(SOURCE + stringify({ daemon }))).join()).toContain(message);
});

test('a short session key is refused', async () => {
  const file = join(writeFiles(tempDir(), { key: 'too-short-a-key' }), 'key');
  await expect(readSessionKey(file)).rejects.toThrow('at least 32 characters');
});
