import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import { connect } from 'node:net';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { dial } from '../../src/cluster/transport/dial.js';
import { httpFetch } from '../../src/net/http.js';
import { defer, tempDir } from '../support/scratch.js';

async function listen(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  defer(() => server.close());
  return server.address().port;
}

/** An https server whose certificate comes from an intermediate authority. */
async function chainedServer() {
  const dir = tempDir();
  const issue = (name, by, extension) => {
    const key = `-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout ${name}.key`;
    const signer = by ? ` -CA ${by}.crt -CAkey ${by}.key` : '';
    const args = `req -x509 ${key} -subj /CN=${name} -addext ${extension} -out ${name}.crt${signer}`;
    execFileSync('openssl', args.split(' '), { cwd: dir, stdio: 'pipe' });
    return readFileSync(join(dir, `${name}.crt`), 'utf8');
  };
  const root = issue('root', undefined, 'keyUsage=keyCertSign');
  const other = issue('other', 'root', 'keyUsage=keyCertSign');
  const middle = issue('middle', 'root', 'keyUsage=keyCertSign');
  const leaf = issue('leaf', 'middle', 'subjectAltName=IP:127.0.0.1,DNS:forge.invalid');
  const key = readFileSync(join(dir, 'leaf.key'));
  const port = await listen(createSecureServer({ cert: leaf + middle, key }, (_, response) => response.end('hello')));
  return { dir, root, middle, other, port, url: `https://127.0.0.1:${port}` };
}

const text = async (url, options) => (await httpFetch(url, options)).text();

it("trusts the system's authorities, or only the given one, which may be an intermediate", async () => {
  const { dir, root, middle, other, url } = await chainedServer();
  mkdirSync(join(dir, 'store'));
  writeFileSync(join(dir, 'store/company.pem'), `# Company\r\n${root.replaceAll('\n', '\r\n')}`);
  const file = join(dir, 'root.crt');
  for (const env of [{ SSL_CERT_FILE: file }, { SSL_CERT_DIR: join(dir, 'store') }, { NODE_EXTRA_CA_CERTS: file }]) {
    expect(await text(url, { env })).toBe('hello');
  }
  expect(await text(url, { ca: middle })).toBe('hello');
  await expect(text(url, { env: {} })).rejects.toThrow(/issuer/);
  await expect(text(url, { ca: other, env: { SSL_CERT_FILE: file } })).rejects.toThrow(/issuer/);

  const toCluster = (ca) => dial({ url: new URL(url), ca: async () => ca }, { protocols: [], timeoutMs: 60_000 });
  (await toCluster(middle)).destroy();
  await expect(toCluster(other)).rejects.toThrow(/not trusted/);
});

it('forwards http and tunnels https through a proxy, by the rules of kubectl', async () => {
  const { root, port } = await chainedServer();
  const asked = [];
  const note = ({ method, url, headers }) => asked.push([method, url, headers['proxy-authorization']]);
  const proxy = createServer((request, response) => response.end(note(request) && 'forwarded'));
  proxy.on('connect', (request, socket) => {
    note(request);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    const far = connect(port, '127.0.0.1').on('error', () => {});
    socket
      .on('error', () => {})
      .pipe(far)
      .pipe(socket);
  });
  const address = `me:p%40ss@127.0.0.1:${await listen(proxy)}`;
  const env = { HTTPS_PROXY: address, http_proxy: `http://${address}`, NO_PROXY: '10.0.0.0/8' };
  expect(await text('http://forge.invalid:10080/a?b', { env })).toBe('forwarded');
  expect(await text('https://forge.invalid/', { env, ca: root })).toBe('hello');
  expect(await text(`https://127.0.0.1:${port}`, { env, ca: root })).toBe('hello');
  const login = `Basic ${btoa('me:p@ss')}`;
  expect(asked).toEqual([
    ['GET', 'http://forge.invalid:10080/a?b', login],
    ['CONNECT', 'forge.invalid:443', login],
  ]);
});

it('follows a redirect only when asked, and takes no credentials to another origin', async () => {
  const echo = (request, response) => response.end(request.headers.authorization ?? 'anonymous');
  const elsewhere = `http://127.0.0.1:${await listen(createServer(echo))}`;
  const targets = { '/near': '/', '/far': elsewhere, '/loop': '/loop' };
  const server = createServer((request, response) => {
    const location = targets[request.url];
    return location ? response.writeHead(307, { location }).end('moved') : echo(request, response);
  });
  const url = `http://127.0.0.1:${await listen(server)}`;
  const options = { headers: { authorization: 'Bearer made-up' }, redirect: 'follow' };
  expect(await text(`${url}/near`)).toBe('moved');
  expect(await text(`${url}/near`, { ...options, method: 'POST' })).toBe('moved');
  expect(await text(`${url}/near`, options)).toBe('Bearer made-up');
  expect(await text(`${url}/far`, options)).toBe('anonymous');
  await expect(text(`${url}/loop`, options)).rejects.toThrow('redirects more than 10 times');
  await expect.poll(() => new Promise((done) => server.getConnections((_, count) => done(count)))).toBe(0);
});

it('gives up on a body that stalls when its signal ends', async () => {
  const port = await listen(createServer((_, response) => response.write('half')));
  const controller = new AbortController();
  const response = await httpFetch(`http://127.0.0.1:${port}`, { signal: controller.signal });
  controller.abort();
  await expect(response.text()).rejects.toThrow(/abort/i);
});
