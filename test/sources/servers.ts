// Real places to fetch from, all on loopback: a registry, a Helm repository, and a web server that can misbehave.
import { execFileSync } from 'node:child_process';
import { createHash, sign, X509Certificate } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createHttpsServer } from 'node:https';
import { join } from 'node:path';
import { stringify } from 'smol-toml';
import { Agent, fetch } from 'undici';
import { loadSettings } from '../../src/config/load.js';
import { silentLogger } from '../../src/log/logger.js';
import { Remotes } from '../../src/sources/index.js';
import { mustRun, start, tempDir, writeFiles } from '../support/index.js';
import { listen, selfSigned } from './git/support.js';

export const LOGIN = { username: 'reader', password: 'a-made-up-password' };
export const BASIC = `Basic ${Buffer.from(`${LOGIN.username}:${LOGIN.password}`).toString('base64')}`;

const ECHO = `apiVersion: v1
kind: ConfigMap
metadata: {name: "{{ .Release.Name }}"}
data: {key: "{{ .Chart.Version }} {{ .Values.word }}"}
`;

/** Packs the chart `echo` into a folder. Its one ConfigMap holds its version and its value `word`. */
export async function packChart(version: string, word = 'default', into = tempDir()) {
  const chart = writeFiles(tempDir(), {
    'Chart.yaml': `apiVersion: v2\nname: echo\nversion: ${version}\n`,
    'values.yaml': `word: ${word}\n`,
    'templates/echo.yaml': ECHO,
  });
  await mustRun('helm', ['package', chart, '--destination', into]);
  return join(into, `echo-${version}.tgz`);
}

/** Serves a folder, with ETags. `intercept` answers first, and returns whether it did. */
export async function serveFolder(dir = tempDir(), { needsLogin = false } = {}) {
  const site = { dir, url: '', requests: [], logins: [], intercept: (_request, _response): unknown => false };
  const server = createServer((request, response) => {
    const { authorization } = request.headers;
    const path = decodeURIComponent(new URL(request.url, site.url).pathname);
    response.on('finish', () => site.requests.push(`${response.statusCode} ${path}`));
    if (authorization) site.logins.push(authorization);
    if (site.intercept(request, response)) return;
    if (needsLogin && authorization !== BASIC) return void response.writeHead(401).end();
    if (!existsSync(join(dir, path))) return void response.writeHead(404).end();
    const bytes = readFileSync(join(dir, path));
    const etag = `"${createHash('sha256').update(bytes).digest('hex')}"`;
    response.writeHead(request.headers['if-none-match'] === etag ? 304 : 200, { etag }).end(bytes);
  });
  site.url = `http://127.0.0.1:${await listen(server)}`;
  return site;
}

/** A repository that `helm repo index` keeps. */
export async function helmRepository(options = {}) {
  const site = await serveFolder(tempDir(), options);
  const index = (...flags: string[]) => mustRun('helm', ['repo', 'index', site.dir, ...flags]);
  return Object.assign(site, {
    index,
    async publish(version: string, word?: string) {
      await packChart(version, word, site.dir);
      await index();
    },
  });
}

/** Docker's token protocol: whoever has the login gets what they ask for. */
async function tokenService({ cert, key }) {
  const logins = [];
  const tls = { cert: readFileSync(cert), key: readFileSync(key) };
  const server = createHttpsServer(tls, (request, response) => {
    logins.push(request.headers.authorization);
    if (request.headers.authorization !== BASIC)
      return void response.writeHead(request.method === 'GET' ? 401 : 404).end();
    const scopes = new URL(request.url, 'https://tokens').searchParams.getAll('scope').map((scope) => scope.split(':'));
    const access = scopes.map(([type, name, actions]) => ({ type, name, actions: actions.split(',') }));
    const header = { alg: 'ES256', typ: 'JWT', x5c: [new X509Certificate(tls.cert).raw.toString('base64')] };
    const claims = { iss: 'tests', aud: 'registry', exp: Math.floor(Date.now() / 1000) + 600, access };
    const signed = [header, claims].map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.');
    const signature = sign('sha256', Buffer.from(signed), { key: tls.key, dsaEncoding: 'ieee-p1363' });
    response.end(JSON.stringify({ token: `${signed}.${signature.toString('base64url')}` }));
  });
  return { url: `https://127.0.0.1:${await listen(server)}/token`, logins };
}

/** Debian's docker-registry, with TLS and a token login. */
export async function ociRegistry() {
  const { cert, key } = selfSigned();
  const tokens = await tokenService({ cert, key });
  const config = {
    version: '0.1',
    storage: { inmemory: {} },
    http: { addr: '127.0.0.1:0', secret: 'none', tls: { certificate: cert, key } },
    auth: { token: { realm: tokens.url, service: 'registry', issuer: 'tests', rootcertbundle: cert } },
  };
  const home = writeFiles(tempDir(), { 'config.yml': config, password: `${LOGIN.password}\n` });
  const server = start('docker-registry', ['serve', join(home, 'config.yml')]);
  const [, host] = await server.waitForOutput(/listening on (127\.0\.0\.1:\d+)/);
  writeFiles(home, { 'docker/config.json': { auths: { [host]: { auth: BASIC.slice('Basic '.length) } } } });
  const env = {
    HOME: home,
    SSL_CERT_FILE: cert,
    DOCKER_CONFIG: join(home, 'docker'),
    HELM_REGISTRY_CONFIG: join(home, 'docker/config.json'),
    COSIGN_PASSWORD: '',
  };
  const login = { username: LOGIN.username, password_file: join(home, 'password') };
  return {
    host,
    url: `oci://${host}`,
    tokens,
    stop: server.stop,
    dockerConfig: env.DOCKER_CONFIG,
    /** `[[remotes]]` that allow it, with a login or without. */
    remotes: (withLogin = true) => [
      { url: `oci://${host}/`, ca_file: cert, ...(withLogin && login) },
      { url: tokens.url, ca_file: cert },
    ],

    async pushChart(version: string, word?: string) {
      await mustRun('helm', ['push', await packChart(version, word), `oci://${host}/charts`], { env });
    },

    /** Gives the digest. */
    async pushArtifact(name: string, tag: string, files: Record<string, unknown>) {
      const path = writeFiles(tempDir(), files);
      const flags = [`--path=${path}`, '--source=tests', `--revision=${tag}`, '--output=json'];
      return JSON.parse(await mustRun('flux', ['push', 'artifact', `oci://${host}/${name}:${tag}`, ...flags], { env }))
        .digest;
    },

    /** An artifact of several layers, each a media type with the files of its archive. */
    async pushLayers(name: string, tag: string, layers: Record<string, Record<string, unknown>>) {
      const dispatcher = new Agent({ connect: { ca: readFileSync(cert) } });
      const asked = `${tokens.url}?scope=repository:${name}:pull,push`;
      const { token } = await (await fetch(asked, { dispatcher, headers: { authorization: BASIC } })).json();
      const send = async (method: string, url: string, body?, type = 'application/octet-stream') => {
        const headers = { authorization: `Bearer ${token}`, 'content-type': type };
        const response = await fetch(new URL(url, `https://${host}/v2/${name}/`), {
          method,
          body,
          headers,
          dispatcher,
        });
        const said = await response.text();
        if (!response.ok) throw new Error(`${method} ${url}: ${said}`);
        return response.headers.get('location');
      };
      const blob = async (mediaType: string, bytes: Buffer) => {
        const digest = `sha256:${createHash('sha256').update(bytes).digest('hex')}`;
        await send('PUT', `${await send('POST', 'blobs/uploads/')}&digest=${digest}`, bytes);
        return { mediaType, digest, size: bytes.length };
      };
      const packed = (files) =>
        execFileSync('tar', ['czf', '-', ...Object.keys(files)], { cwd: writeFiles(tempDir(), files) });
      const mediaType = 'application/vnd.oci.image.manifest.v1+json';
      const manifest = {
        schemaVersion: 2,
        mediaType,
        config: await blob('application/vnd.oci.empty.v1+json', Buffer.from('{}')),
        layers: await Promise.all(Object.entries(layers).map(([type, files]) => blob(type, packed(files)))),
      };
      await send('PUT', `manifests/${tag}`, JSON.stringify(manifest), mediaType);
      await dispatcher.close();
    },

    /** A key pair of cosign's own making. It signs with no transparency log, and so dials nothing else. */
    async cosignKey() {
      const cwd = writeFiles(tempDir(), {
        'root.json': { mediaType: 'application/vnd.dev.sigstore.trustedroot+json;version=0.1' },
      });
      await mustRun('cosign', ['generate-key-pair'], { cwd, env });
      const flags = [
        '--yes',
        '--key=cosign.key',
        '--use-signing-config=false',
        '--tlog-upload=false',
        '--trusted-root=root.json',
      ];
      return {
        file: join(cwd, 'cosign.pub'),
        pem: readFileSync(join(cwd, 'cosign.pub'), 'utf8'),
        sign: (name: string, digest: string, asBundle = true) =>
          mustRun('cosign', ['sign', ...flags, `--new-bundle-format=${asBundle}`, `${host}/${name}@${digest}`], {
            cwd,
            env,
          }),
      };
    },
  };
}

/** Gives a function that starts a pass, as a new command would: only the cache on disk is shared. */
export async function passesWith(remotes: object[], config = {}) {
  const home = writeFiles(tempDir(), { 'config.toml': stringify({ cache_dir: 'cache', remotes, ...config }) });
  const settings = await loadSettings(join(home, 'config.toml'));
  return Object.assign(() => new Remotes(settings, silentLogger).forPass({}), { cacheDir: settings.cacheDir });
}
