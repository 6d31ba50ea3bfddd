import { execFileSync, spawn } from 'node:child_process';
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer as createHttpsServer } from 'node:https';
import { createServer } from 'node:net';
import { userInfo } from 'node:os';
import { dirname, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { vi } from 'vitest';
import { silentLogger } from '../../../src/log/logger.js';
import { openRepository } from '../../../src/sources/git/repository.js';
import { defer, tempDir } from '../../support/index.js';

export function open(url, source = {}, options = {}) {
  return openRepository({ name: 'main', url, ...source }, { cacheDir: tempDir(), log: silentLogger, ...options });
}

/** The files at or under a path, as text. */
export async function contents(tree, path = '') {
  const entries = await (await tree).list(path);
  const blobs = await (await tree).read(entries);
  return Object.fromEntries(entries.map((entry, i) => [entry.path, blobs[i].toString()]));
}

export function fileWith(text, name = 'file') {
  const file = join(tempDir(), name);
  writeFileSync(file, text, { mode: 0o600 });
  return file;
}

export function filesUnder(dir) {
  const entries = readdirSync(dir, { recursive: true, withFileTypes: true });
  return entries.filter((entry) => entry.isFile()).map((entry) => join(entry.parentPath, entry.name));
}

export function setEnv(name, value) {
  vi.stubEnv(name, value);
  defer(() => vi.unstubAllEnvs());
}

/** The git subcommands that `work` starts. */
export async function commandsOf(work) {
  const children = [];
  const note = ({ process }) => children.push(process);
  subscribe('child_process', note);
  await work().finally(() => unsubscribe('child_process', note));
  return children.map((child) => child.spawnargs[1]);
}

/** The command lines of the running processes that mention something. */
export function commandLines(mention) {
  const lines = execFileSync('ps', ['-A', '-ww', '-o', 'args='], { encoding: 'utf8' }).split('\n');
  return lines.filter((line) => line.includes(mention));
}

export async function listen(server) {
  const sockets = [];
  server.on('connection', (socket) => sockets.push(socket.on('error', () => {})));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  defer(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  return server.address().port;
}

let certificate: { cert: string; key: string } | undefined;

export function selfSigned() {
  const [cert, key] = [join(tempDir(), 'cert'), join(tempDir(), 'key')];
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=git'.split(' ');
  execFileSync('openssl', [...request, '-addext', 'subjectAltName=IP:127.0.0.1', '-keyout', key, '-out', cert], {
    stdio: 'pipe',
  });
  return { cert, key };
}

/** Serves the folder that holds a remote through `git http-backend`. `login` is `user:password`; without one it is public. */
export async function serveHttps({ remote }, login?: string) {
  certificate ??= selfSigned();
  setEnv('GIT_SSL_CAINFO', certificate.cert);
  const site = { login, logins: [], origin: '', url: '', intercept: (_request, _response) => false };
  const tls = { cert: readFileSync(certificate.cert), key: readFileSync(certificate.key) };
  const server = createHttpsServer(tls, async (request, response) => {
    const given = Buffer.from(request.headers.authorization?.slice('Basic '.length) ?? '', 'base64').toString();
    if (given) site.logins.push(given);
    if (site.intercept(request, response)) return;
    if (site.login && given !== site.login) return void response.writeHead(401, { 'www-authenticate': 'Basic' }).end();
    const { pathname, search } = new URL(request.url, site.origin);
    const env = {
      ...process.env,
      GIT_PROJECT_ROOT: dirname(remote),
      GIT_HTTP_EXPORT_ALL: '1',
      GIT_PROTOCOL: request.headers['git-protocol'],
      REMOTE_USER: 'user',
      PATH_INFO: pathname,
      QUERY_STRING: search.slice(1),
      REQUEST_METHOD: request.method,
      CONTENT_TYPE: request.headers['content-type'],
      HTTP_CONTENT_ENCODING: request.headers['content-encoding'],
    };
    const backend = spawn('git', ['http-backend'], { env, stdio: ['pipe', 'pipe', 'ignore'] });
    request.pipe(backend.stdin.on('error', () => {}));
    const output = await buffer(backend.stdout);
    const split = output.indexOf('\r\n\r\n');
    const headers = Object.fromEntries(
      output
        .toString('latin1', 0, split)
        .split('\r\n')
        .map((line) => line.split(': ')),
    );
    response.writeHead(Number.parseInt(headers.Status ?? '200', 10), headers).end(output.subarray(split + 4));
  });
  site.origin = `https://127.0.0.1:${await listen(server)}`;
  site.url = `${site.origin}/remote.git`;
  return site;
}

export function sshKey({ name = 'key', passphrase = '' } = {}) {
  const file = join(tempDir(), name);
  execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-C', 'test', '-N', passphrase, '-f', file]);
  return { file, publicKey: readFileSync(`${file}.pub`, 'utf8') };
}

/** A real sshd for each connection, which lets in the holders of these keys. */
export async function serveSsh({ remote }, ...keys) {
  // Run as root, sshd insists on the empty folder that its service would make.
  if (process.getuid() === 0) mkdirSync('/run/sshd', { recursive: true });
  setEnv('GIT_SSH_COMMAND', 'ssh -F /dev/null');
  const host = sshKey();
  const authorized = fileWith(keys.map((key) => key.publicKey).join(''));
  const config = fileWith(
    `HostKey ${host.file}\nAuthorizedKeysFile ${authorized}\nStrictModes no\nKexAlgorithms curve25519-sha256\nPasswordAuthentication no\nKbdInteractiveAuthentication no\n`,
  );
  const server = createServer({ pauseOnConnect: true }, (socket) => {
    spawn('/usr/sbin/sshd', ['-i', '-f', config], { stdio: [socket, socket, 'ignore'] }).on('exit', () =>
      socket.destroy(),
    );
  });
  const port = await listen(server);
  const knownAs = (key) => fileWith(`[127.0.0.1]:${port} ${key.publicKey}`, 'known hosts');
  return { url: `ssh://${userInfo().username}@127.0.0.1:${port}${remote}`, knownHostsFile: knownAs(host), knownAs };
}
