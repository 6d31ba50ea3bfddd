import { once } from 'node:events';
import { createServer as httpServer } from 'node:http';
import { connect, createServer as tcpServer } from 'node:net';
import { expect, test } from 'vitest';
import { connectTo, defer, eventually, sharedCluster, start } from '../support/index.js';

const cluster = sharedCluster();
const { port } = new URL(cluster.server);

async function listen(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  defer(() => server.close());
  return `127.0.0.1:${server.address().port}`;
}

/** Whatever the client asked for, it gets the test's API server. */
function join(near) {
  const far = connect(Number(port), '127.0.0.1');
  near.on('error', () => far.destroy()).pipe(far);
  far.on('error', () => near.destroy()).pipe(near);
}

function reach(fields, options = {}) {
  const kubeconfig = cluster.writeKubeconfig({ cluster: fields, user: { token: cluster.superuser().token } });
  return connectTo(kubeconfig, { timing: { backoffMs: 1, ...options.timing }, env: options.env });
}

async function connectProxy() {
  const asked = [];
  const server = httpServer().on('connect', ({ url, headers }, socket) => {
    if (headers['proxy-authorization'] !== `Basic ${btoa('me:p@ss word')}`)
      return socket.end('HTTP/1.1 407 Who\r\n\r\n');
    asked.push(url);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    join(socket);
  });
  const address = await listen(server);
  return { asked, address, url: `http://me:p%40ss%20word@${address}` };
}

test('proxy-url tunnels through an HTTP proxy, and its refusal is named without the password', async () => {
  const { asked, address, url } = await connectProxy();
  expect(await (await reach({ 'proxy-url': url })).serverVersion()).toMatch(/^v1/);
  expect(asked).toEqual([`127.0.0.1:${port}`]);
  await expect((await reach({ 'proxy-url': `http://me:wrong@${address}` })).serverVersion()).rejects.toThrow(
    `at ${cluster.server} through the proxy ${address}: the proxy answered 407 Who`,
  );
});

test('HTTPS_PROXY is followed, and it is the proxy that looks up the name', async () => {
  const { asked, url } = await connectProxy();
  const client = await reach(
    { server: 'https://api.invalid', 'tls-server-name': 'kubernetes' },
    { env: { HTTPS_PROXY: url } },
  );
  expect(await client.serverVersion()).toMatch(/^v1/);
  expect(asked).toEqual(['api.invalid:443']);
});

test('proxy-url tunnels through SOCKS5', async () => {
  const asked = [];
  const socks = tcpServer(async (socket) => {
    await once(socket, 'data');
    socket.write(Buffer.from([5, 0]));
    const [request] = await once(socket, 'data');
    asked.push(request.readUInt16BE(request.length - 2));
    socket.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
    join(socket);
  });
  expect(await (await reach({ 'proxy-url': `socks5://${await listen(socks)}` })).serverVersion()).toMatch(/^v1/);
  expect(asked).toEqual([Number(port)]);
});

test('a plain-HTTP server under a path, as kubectl proxy makes, works and is sent no token', async () => {
  const kubectl = start('kubectl', [
    '--kubeconfig',
    cluster.superuser().kubeconfig,
    'proxy',
    '--port=0',
    '--api-prefix=/k8s/',
  ]);
  const [address] = await kubectl.waitForOutput(/127\.0\.0\.1:\d+/);
  // kubectl would pass this token on, and the server would refuse it.
  const kubeconfig = cluster.writeKubeconfig({
    cluster: { server: `http://${address}/k8s/` },
    user: { token: 'wrong' },
  });
  expect((await (await connectTo(kubeconfig)).discover()).lookup('cm').kind).toBe('ConfigMap');
});

test('a server that accepts and says nothing is given up after one try', async () => {
  const sockets = [];
  const server = `https://${await listen(tcpServer((socket) => sockets.push(socket.resume())))}`;
  await expect((await reach({ server }, { timing: { connectMs: 200 } })).discover()).rejects.toThrow(
    'no connection within 0.2 s',
  );
  await eventually(() => sockets[0]?.closed);
  expect(sockets).toHaveLength(1);
});
