import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, it, onTestFinished } from 'vitest';
import { dashboardRoutes } from '../../src/daemon/dashboard/index.js';
import { apiRoutes } from '../../src/daemon/http/api.js';
import { admitByToken, refusalOf } from '../../src/daemon/http/guard.js';
import { startServer } from '../../src/daemon/http/server.js';
import { webhookRoute } from '../../src/daemon/http/webhook.js';
import { silentLogger as log } from '../../src/log/logger.js';
import { emptyStore } from './outcomes.js';

const folder = mkdtempSync(join(tmpdir(), 'trueup-http-'));
afterAll(() => rmSync(folder, { recursive: true }));

const SECRET = 'a-webhook-secret';
const mac = (body: string, secret = SECRET) => createHmac('sha256', secret).update(body).digest('hex');

function fileWith(name: string, text: string) {
  writeFileSync(join(folder, name), `${text}\n`);
  return join(folder, name);
}

async function serve({ tokenFile = undefined, secretFile = fileWith('secret', SECRET) } = {}) {
  const pushes = [];
  const sources = [
    { name: 'deploy', url: 'git@git.example.com:Platform/deploy.git' },
    { name: 'other', url: 'https://git.example.com/platform/other' },
  ];
  const webhook = webhookRoute({
    secretFile: () => secretFile,
    sources: () => sources,
    onPush: (names) => pushes.push(names),
    onAnswer: () => {},
  });
  const routes = [...apiRoutes(emptyStore(), () => undefined), ...dashboardRoutes(emptyStore()), webhook];
  const gate = (visit) => admitByToken(visit, tokenFile);
  const server = await startServer({ host: '127.0.0.1', port: 0, routes, gate, log });
  onTestFinished(server.close);
  const status = (path: string, headers = {}, body = undefined) =>
    new Promise((resolve, reject) => {
      const options = { method: body === undefined ? 'GET' : 'POST', headers };
      const sent = request(server.url + path, options, (response) => resolve(response.resume().statusCode));
      sent.on('error', reject).end(body);
    });
  return { server, pushes, status };
}

describe('the API', () => {
  it('answers only loopback Host headers when there is no token', async () => {
    const { status } = await serve();
    const hosts = [
      'localhost:9090',
      '127.0.0.1',
      '[::1]:80',
      'example.com',
      '127.0.0.1.example.com',
      'localhost.example.com',
    ];
    expect(await Promise.all(hosts.map((host) => status('/api/v1/apps', { host })))).toEqual([
      200, 200, 200, 403, 403, 403,
    ]);
    expect(await status('/healthz', { host: 'example.com' })).toBe(200);
  });

  it('is closed off loopback when there is no token, whatever the Host header says', async () => {
    expect(await refusalOf({ host: 'localhost' }, { host: '0.0.0.0' })).toMatchObject({ status: 403 });
  });

  it('wants the token once there is one, as a bearer or a password, and follows its rotation', async () => {
    const { status } = await serve({ tokenFile: fileWith('token', 'first:token') });
    const asking = (authorization: string) => status('/api/v1/apps', { authorization, host: 'example.com' });
    expect(await status('/api/v1/apps')).toBe(401);
    expect(await asking('Bearer first:token')).toBe(200);
    expect(await asking(`Basic ${btoa('anyone:first:token')}`)).toBe(200);
    fileWith('token', 'second-token');
    expect([await asking('Bearer first:token'), await asking('Bearer second-token')]).toEqual([401, 200]);
    fileWith('token', '');
    expect(await asking('Bearer ')).toBe(500);
  });

  it('tells an unknown path from a wrong method', async () => {
    const { status } = await serve();
    expect([await status('/nothing'), await status('//healthz'), await status('/webhook')]).toEqual([404, 404, 405]);
  });

  it('answers a probe however many event streams and silent connections are open', async () => {
    const { server, status } = await serve();
    const sockets = [];
    onTestFinished(() => sockets.forEach((socket) => void socket.destroy()));
    async function open() {
      const socket = connect(Number(new URL(server.url).port), '127.0.0.1').on('error', () => {});
      sockets.push(socket);
      await once(socket, 'connect');
      return socket;
    }
    async function stream() {
      const socket = await open();
      socket.write('GET /dashboard/events HTTP/1.1\r\nHost: localhost\r\n\r\n');
      return String((await once(socket, 'data'))[0]).split(' ')[1];
    }
    for (let i = 0; i < 200; i++) expect(await stream()).toBe('200');
    expect(await stream()).toBe('503');
    sockets[0].destroy();
    await expect.poll(stream).toBe('200');
    for (let i = 0; i < 850; i++) await open();
    expect(await status('/healthz')).toBe(200);
  });

  it('says which address is taken', async () => {
    const { server } = await serve();
    const again = { host: '127.0.0.1', port: Number(new URL(server.url).port), routes: [], gate: admitByToken, log };
    await expect(startServer(again)).rejects.toThrow(`cannot listen on ${new URL(server.url).host}`);
  });
});

describe('the webhook', () => {
  const push = JSON.stringify({ repository: { clone_url: 'https://git.example.com/platform/deploy.git' } });
  const bitbucket = JSON.stringify({
    repository: { links: { html: { href: 'https://git.example.com/platform/other' } } },
  });
  const gitlab = JSON.stringify({ project: { git_ssh_url: 'ssh://git@git.example.com:2222/platform/other.git' } });

  it.each([
    ['GitHub', { 'x-hub-signature-256': `sha256=${mac(push)}` }, push, 'deploy'],
    ['Bitbucket', { 'x-hub-signature': `sha256=${mac(bitbucket)}` }, bitbucket, 'other'],
    ['Gitea', { 'x-gitea-signature': mac(push) }, push, 'deploy'],
    ['GitLab', { 'x-gitlab-token': SECRET }, gitlab, 'other'],
  ])('takes a push from %s, and fetches the source that it names', async (_forge, headers, body, source) => {
    const { status, pushes } = await serve();
    expect(await status('/webhook', headers, body)).toBe(202);
    expect(pushes).toEqual([[source]]);
  });

  it.each([
    ['no proof', {}],
    ['another secret', { 'x-hub-signature-256': `sha256=${mac(push, 'another')}` }],
    ["another body's signature", { 'x-gitea-signature': mac(gitlab) }],
    ["Bitbucket's with another secret", { 'x-hub-signature': `sha256=${mac(push, 'another')}` }],
    ['a shorter token', { 'x-gitlab-token': SECRET.slice(1) }],
  ])('refuses %s', async (_what, headers) => {
    const { status, pushes } = await serve();
    expect(await status('/webhook', headers, push)).toBe(401);
    expect(pushes).toEqual([]);
  });

  it('fetches only configured sources, whatever the payload holds', async () => {
    const { status, pushes } = await serve();
    for (const body of [push.replace('deploy', 'unknown'), 'not JSON', push + ' '.repeat(200_000)]) {
      expect(await status('/webhook', { 'x-gitea-signature': mac(body) }, body)).toBe(202);
    }
    expect(pushes).toEqual(Array(3).fill(['deploy', 'other']));
  });

  it('refuses a huge body, with or without a declared length', async () => {
    const { status, pushes } = await serve();
    const [headers, body] = [{ 'x-gitlab-token': SECRET }, Buffer.alloc(6 * 1024 * 1024)];
    expect(await status('/webhook', headers, body)).toBe(413);
    expect(await status('/webhook', { ...headers, 'transfer-encoding': 'chunked' }, body)).toBe(413);
    expect(pushes).toEqual([]);
  });

  it('slows a flood of wrong tokens, and still takes the real push', async () => {
    const { status } = await serve();
    const flood = await Promise.all(
      Array.from({ length: 200 }, () => status('/webhook', { 'x-gitlab-token': 'no' }, push)),
    );
    expect(new Set(flood)).toEqual(new Set([401, 429]));
    expect(await status('/webhook', { 'x-gitlab-token': SECRET }, push)).toBe(202);
  });

  it('does not exist without a secret', async () => {
    const { status } = await serve({ secretFile: '' });
    expect(await status('/webhook', { 'x-gitlab-token': '' }, push)).toBe(404);
  });
});
