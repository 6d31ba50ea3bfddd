import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterEach, expect, it, vi } from 'vitest';
import { oidcCredential } from '../../src/cluster/access/oidc.js';
import { MASK, redact } from '../../src/log/secrets.js';
import { defer, tempDir, unique } from '../support/scratch.js';

const HOUR_MS = 3_600_000;
const idToken = (exp: number) => `e30.${Buffer.from(JSON.stringify({ exp })).toString('base64url')}.${unique('id')}`;

afterEach(() => vi.useRealTimers());

/** A provider whose refresh tokens are good once, and a way to log in as one of the daemon's connections would. */
async function provider({ readOnly = false, secret = undefined, accepts = (_header, _form) => true } = {}) {
  vi.useFakeTimers({ toFake: ['Date'] });
  const issued = [{ id_token: idToken(1), refresh_token: unique('refresh') }];
  const server = createServer(async (request, response) => {
    if (request.method === 'GET') return response.end(JSON.stringify({ token_endpoint: `${issuer}/token` }));
    const form = new URLSearchParams(await text(request));
    if (!accepts(request.headers.authorization, form)) return response.writeHead(401).end();
    const offered = form.get('refresh_token');
    if (offered !== issued.at(-1).refresh_token) return response.writeHead(400).end();
    issued.push({ id_token: idToken(Math.round((Date.now() + HOUR_MS) / 1000)), refresh_token: unique('refresh') });
    response.end(JSON.stringify(issued.at(-1)));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  defer(() => server.close());
  const issuer = `http://127.0.0.1:${server.address().port}`;
  const tokens = { 'id-token': issued[0].id_token, 'refresh-token': issued[0].refresh_token };
  const original = JSON.stringify({
    'auth-provider': { config: { 'idp-issuer-url': issuer, 'client-id': 'kube', 'client-secret': secret, ...tokens } },
  });
  const file = join(tempDir(), 'kubeconfig');
  writeFileSync(file, original);
  const renewals = new Map();
  const logIn = () =>
    oidcCredential(
      { name: 'person', file, fields: JSON.parse(readOnly ? original : readFileSync(file, 'utf8')) },
      renewals,
    );
  return { issued, logIn };
}

it('hides the OIDC tokens in use, and forgets those long replaced', async () => {
  const { issued, logIn } = await provider();
  for (let round = 0; round < 3; round++) {
    vi.setSystemTime(Date.now() + 3 * HOUR_MS);
    await logIn();
  }
  for (const token of Object.values(issued[1])) expect(redact(token)).toBe(token);
  for (const token of Object.values(issued[3])) expect(redact(token)).toBe(MASK);
});

it.each([false, true])('spends a refresh token once for all connections (read-only file: %s)', async (readOnly) => {
  const { issued, logIn } = await provider({ readOnly });
  for (const round of [1, 2, 3]) {
    vi.setSystemTime(Date.now() + 3 * HOUR_MS);
    const logins = await Promise.all([logIn(), logIn()]);
    for (const { authorization } of logins) expect(authorization).toBe(`Bearer ${issued[round].id_token}`);
  }
});

it.each([
  ['as HTTP Basic', (header, form) => header === `Basic ${btoa('kube:made%3Aup%2B')}` && !form.has('client_secret')],
  ['in the form', (header, form) => !header && form.get('client_secret') === 'made:up+'],
])('refreshes at a provider that takes the client secret only %s', async (_how, accepts) => {
  const { issued, logIn } = await provider({ secret: 'made:up+', accepts });
  expect((await logIn()).authorization).toBe(`Bearer ${issued[1].id_token}`);
});
