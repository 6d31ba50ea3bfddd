import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createTcpServer } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { Agent, request } from 'undici';
import { listen } from '../../sources/git/support.js';
import { eventually, start, tempDir, unique } from '../../support/index.js';

const ROOT_TOKEN = 'a-made-up-root-token';
const POLICY = ['secret/data/*', 'old/*', 'team/a/*', 'upgraded/*']
  .map((path) => `path "${path}" { capabilities = ["read"] }`)
  .concat('path "secret/data/private" { capabilities = ["deny"] }')
  .join('\n');

async function freePort() {
  const probe = createTcpServer();
  const port = await listen(probe);
  await new Promise((done) => probe.close(done));
  return port;
}

/** A real Vault with TLS. `secret/` is KV 2. */
export async function startVault() {
  const [dir, address] = [tempDir(), `127.0.0.1:${await freePort()}`];
  const flags = [`-dev-tls-cert-dir=${dir}`, `-dev-root-token-id=${ROOT_TOKEN}`, `-dev-listen-address=${address}`];
  const process = start('vault', ['server', '-dev-tls', '-dev-no-store-token', ...flags]);
  const [, unsealKey] = await process.waitForOutput(/Unseal Key: (\S+)\s/);
  const [server, caFile] = [`https://${address}`, join(dir, 'vault-ca.pem')];
  const dispatcher = new Agent({ connect: { ca: readFileSync(caFile) } });

  async function call(path: string, body?: object, method = body ? 'POST' : 'GET') {
    const headers = { 'x-vault-token': ROOT_TOKEN };
    const reply = await request(`${server}/v1/${path}`, { method, headers, body: JSON.stringify(body), dispatcher });
    const answer = await reply.body.text();
    if (reply.statusCode >= 300) throw new Error(`${path}: ${reply.statusCode} ${answer}`);
    return answer && JSON.parse(answer).data;
  }

  await call('sys/policy/reader', { policy: POLICY });
  await call('sys/auth/approle', { type: 'approle' });
  await eventually(() => call('secret/config'));
  return {
    server,
    caFile,
    call,
    put: (path: string, data: object) => call(`secret/data/${path}`, { data }),
    seal: () => call('sys/seal', {}),
    async unseal() {
      await call('sys/unseal', { key: unsealKey });
      await eventually(() => call('secret/config'));
    },

    /** The keys of `[vault]` for a new AppRole. */
    async login(settings = {}) {
      const role = `auth/approle/role/${unique()}`;
      await call(role, { policies: 'reader', ...settings });
      const [{ role_id }, { secret_id }] = [await call(`${role}/role-id`), await call(`${role}/secret-id`, {})];
      return { server, ca_file: caFile, role_id, secret_id };
    },

    /** Lists the requests that pass through it. `intercept` answers first, and returns whether it did. */
    async proxy() {
      const proxy = { server: '', paths: [], token: '', intercept: (_request, _response): unknown => false };
      const front = createServer(async (incoming, outgoing) => {
        const { url, method } = incoming;
        const token = incoming.headers['x-vault-token'];
        proxy.paths.push(url.replace('/v1/', ''));
        proxy.token = token ?? proxy.token;
        if (proxy.intercept(incoming, outgoing)) return;
        const headers = token ? { 'x-vault-token': token } : {};
        const reply = await request(server + url, { method, headers, body: await text(incoming), dispatcher });
        outgoing.writeHead(reply.statusCode).end(await reply.body.text());
      });
      proxy.server = `http://127.0.0.1:${await listen(front)}`;
      return proxy;
    },
  };
}
