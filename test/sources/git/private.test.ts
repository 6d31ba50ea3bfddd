import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { createRepo, eventually, tempDir, unique } from '../../support/index.js';
import {
  commandLines,
  contents,
  filesUnder,
  fileWith,
  listen,
  open,
  serveHttps,
  serveSsh,
  setEnv,
  sshKey,
} from './support.js';

const repo = createRepo();
const head = repo.commit({ file: 'private' });
const FILES = { file: 'private' };

describe('https', () => {
  test('a token file is read at each use, and a refusal says what to check', async () => {
    const server = await serveHttps(repo, 'x-access-token:first-token');
    const tokenFile = fileWith('first-token\n');
    const repository = open(server.url, { tokenFile });
    expect(await contents(repository.tree())).toEqual(FILES);
    server.login = "x-access-token:it's a $new %s token";
    await expect(repository.fetch()).rejects.toThrow(/Authentication failed.*check token_file/);
    writeFileSync(tokenFile, "it's a $new %s token");
    await repository.fetch();
  });

  test.each(['file', 'URL'])('a token from a %s is in no command line, cache file or error', async (place) => {
    const [token, cacheDir, seen] = [unique('token'), tempDir(), []];
    const server = await serveHttps(repo, `bot:${token}`);
    server.intercept = () => void seen.push(...commandLines(server.origin.slice('https://'.length)));
    const url = server.url.replace('//', place === 'URL' ? `//bot:${token}@` : '//bot@');
    const repository = open(url, place === 'file' ? { tokenFile: fileWith(token) } : {}, { cacheDir });
    expect(await contents(repository.tree())).toEqual(FILES);
    expect(repository.url).toBe(server.url);
    expect(seen.join()).toContain('remote-https');
    server.intercept = (request, response) =>
      request.headers.authorization && response.writeHead(403, { 'content-type': 'text/plain' }).end(`no ${token}`);
    const error = await repository.fetch().catch((refusal) => refusal);
    expect(error.message).toContain('no ***');
    const cached = filesUnder(cacheDir).map((file) => readFileSync(file, 'latin1'));
    expect([...seen, ...cached, error.message].join()).not.toContain(token);
  });

  test("the user's credential helper is asked, and is never handed our own token", async () => {
    const server = await serveHttps(repo, 'me:from-helper');
    const store = fileWith(`${server.origin.replace('//', '//me:from-helper@')}\n`);
    setEnv('GIT_CONFIG_GLOBAL', fileWith(`[credential]\nhelper = store --file ${store}\n`));
    expect(await contents(open(server.url).tree())).toEqual(FILES);
    server.login = 'x-access-token:from-file';
    await open(server.url, { tokenFile: fileWith('from-file') }).fetch();
    expect(readFileSync(store, 'utf8')).not.toContain('from-file');
  });

  test('a token that stands alone before the @ is sent as the user', async () => {
    const server = await serveHttps(repo, 'a-token-of-some-length:');
    expect(await contents(open(server.url.replace('//', '//a-token-of-some-length@')).tree())).toEqual(FILES);
  });

  test('a token does not follow a redirect to another host', async () => {
    const [moved, other] = [await serveHttps(repo), await serveHttps(repo, 'someone:else')];
    moved.intercept = (request, response) => response.writeHead(301, { location: other.origin + request.url }).end();
    await expect(open(moved.url, { tokenFile: fileWith('for-the-first') }).fetch()).rejects.toMatchObject({
      code: 'git-credentials',
    });
    expect(other.logins).toEqual([]);
  });

  test('with no credentials it fails rather than asks', async () => {
    const server = await serveHttps(repo, 'me:password');
    await expect(open(server.url).fetch()).rejects.toThrow(/terminal prompts disabled.*credential helper/);
  });

  test('a token file that is missing or empty is named', async () => {
    const { url } = await serveHttps(repo);
    await expect(open(url, { tokenFile: join(tempDir(), 'gone') }).fetch()).rejects.toThrow(
      /cannot read token_file.*gone/,
    );
    await expect(open(url, { tokenFile: fileWith('\n') }).fetch()).rejects.toThrow(/must hold the token/);
  });
});

describe('ssh', () => {
  const key = sshKey({ name: "deploy's 100% key" });

  test('reads and pushes with a key and a known host', async () => {
    const { url, knownHostsFile } = await serveSsh(repo, key);
    const repository = open(url, { sshKeyFile: key.file, knownHostsFile });
    expect(await contents(repository.tree())).toEqual(FILES);
    expect(await repository.author().push(head, 'copy')).toBe(true);
    expect(repo.git('ls-remote', 'origin', 'copy')).toContain(head);
  });

  test('refuses a host whose key differs or is unknown', async () => {
    const { url, knownAs } = await serveSsh(repo, key);
    for (const knownHostsFile of [knownAs(sshKey()), fileWith('')]) {
      await expect(open(url, { sshKeyFile: key.file, knownHostsFile }).fetch()).rejects.toMatchObject({
        code: 'git-host-key',
      });
    }
  });

  test("fails rather than asks for a passphrase, also under the user's own ssh command", async () => {
    const locked = sshKey({ passphrase: 'open sesame' });
    const { url, knownHostsFile } = await serveSsh(repo, locked);
    await expect(open(url, { sshKeyFile: locked.file, knownHostsFile }).fetch()).rejects.toThrow(/no passphrase/);
    setEnv('GIT_SSH_COMMAND', `ssh -F /dev/null -i ${locked.file} -o 'UserKnownHostsFile="${knownHostsFile}"'`);
    await expect(open(url).fetch()).rejects.toMatchObject({ code: 'git-credentials' });
  });
});

describe.each(['https', 'ssh'])('an %s server that never answers', (scheme) => {
  async function mute() {
    const state = { open: 0, url: '' };
    const server = createServer((socket) => {
      state.open++;
      socket.resume().on('close', () => state.open--);
    });
    state.url = `${scheme}://127.0.0.1:${await listen(server)}/repo`;
    return state;
  }

  test('is given up on', async () => {
    const { url } = await mute();
    await expect(open(url, {}, { timeoutMs: 200 }).fetch()).rejects.toThrow(`cannot read ${url}: no answer for 0.2 s`);
  });

  test('is left at once on a signal, with no helper still connected', async () => {
    const [server, stop] = [await mute(), new AbortController()];
    const fetching = open(server.url).fetch(stop.signal);
    await eventually(() => server.open === 1);
    stop.abort();
    await expect(fetching).rejects.toMatchObject({ code: 'interrupted' });
    await eventually(() => server.open === 0, { timeoutMs: 20_000 });
  });
});

describe('allowed_signers_file', () => {
  const [trusted, stranger] = [sshKey(), sshKey()];
  const signed = createRepo();
  const unsigned = signed.commit({ file: 'unsigned' });
  signed.git('config', 'gpg.format', 'ssh');
  signed.git('config', 'commit.gpgSign', 'true');
  const [foreign, good] = [stranger, trusted].map((key) => {
    signed.git('config', 'user.signingKey', key.file);
    return signed.commit();
  });
  const signers = () => fileWith(`ops@example.invalid ${trusted.publicKey}`);

  test('accepts only commits that a listed key signed', async () => {
    const repository = open(signed.remote, { allowedSignersFile: signers() });
    expect((await repository.tree()).commit).toBe(good);
    await expect(repository.tree(unsigned)).rejects.toThrow(/not signed by a key in .*no SSH signature/);
    await expect(repository.tree(foreign)).rejects.toMatchObject({ code: 'git-signature' });
  });

  test('stops accepting a commit once its key leaves the file', async () => {
    const allowedSignersFile = signers();
    const repository = open(signed.remote, { allowedSignersFile });
    await repository.tree();
    writeFileSync(allowedSignersFile, '');
    await expect(repository.tree()).rejects.toMatchObject({ code: 'git-signature' });
  });

  test("takes our own commits when the user's git signs them", async () => {
    setEnv(
      'GIT_CONFIG_GLOBAL',
      fileWith(`[gpg]\nformat = ssh\n[commit]\ngpgSign = true\n[user]\nsigningKey = ${trusted.file}\n`),
    );
    const repository = open(signed.remote, { allowedSignersFile: signers() });
    await repository.tree();
    const commit = await repository.author().commit(good, [{ path: 'file', bytes: Buffer.from('new') }], 'Edit');
    expect(await contents(repository.tree(commit))).toEqual({ file: 'new' });
  });
});
