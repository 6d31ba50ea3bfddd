import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { SignJWT } from 'jose';
import Provider from 'oidc-provider';
import { defer } from '../../support/index.js';

export const CLIENT_SECRET = 'the-secret-of-the-client';
export const SESSION_KEY = 'a-session-key-of-more-than-32-characters';

const PEOPLE = {
  ann: { name: 'Ann', email: 'ann@example.invalid', groups: ['shop-team', 'unrelated'] },
  bob: { name: 'Bob', email: 'bob@example.invalid', email_verified: false, groups: 'shop-viewers' },
  root: { name: 'Root', email: 'root@example.invalid', groups: ['platform'] },
  eve: { name: '<img src=x> "Eve" &amp;\n', groups: ['unrelated'] },
};

export const RIGHTS = [
  { groups: ['shop-team'], role: 'operator', apps: ['shop*'], clusters: ['l*'], logs: true },
  { groups: ['shop-team'], role: 'viewer', apps: ['docs'] },
  { groups: ['shop-team'], role: 'operator', clusters: ['elsewhere'] },
  { groups: ['shop-viewers'], role: 'viewer', apps: ['shop'] },
  { groups: ['platform'], role: 'viewer' },
];

/** A real OpenID provider, whose login page asks only for a name from `PEOPLE`. */
export async function startProvider(home: string) {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  defer(() => server.close().closeAllConnections());
  const issuer = `http://127.0.0.1:${server.address().port}`;
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const provider = new Provider(issuer, {
    clients: [{ client_id: 'trueup', client_secret: CLIENT_SECRET, redirect_uris: [`${home}/auth/callback`] }],
    jwks: { keys: [privateKey.export({ format: 'jwk' })] },
    cookies: { keys: ['for-the-provider'] },
    pkce: { required: () => true },
    claims: { profile: ['name'], email: ['email', 'email_verified'], groups: ['groups'] },
    features: { devInteractions: { enabled: false } },
    ttl: { Interaction: 600, Session: 600, Grant: 600, AccessToken: 600, IdToken: 600 },
    findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...PEOPLE[sub] }) }),
  });
  const answer = provider.callback();
  server.on('request', async (request, response) => {
    response.setHeader('connection', 'close');
    const { pathname, searchParams } = new URL(request.url, issuer);
    if (!pathname.startsWith('/interaction/')) return answer(request, response);
    const accountId = searchParams.get('user');
    if (!accountId)
      return response.setHeader('content-type', 'text/html').end('<form><input name="user" aria-label="User"></form>');
    const grant = new provider.Grant({ accountId, clientId: 'trueup' });
    grant.addOIDCScope('openid profile email groups');
    const granted = { login: { accountId }, consent: { grantId: await grant.save() } };
    await provider.interactionFinished(request, response, accountId in PEOPLE ? granted : { error: 'access_denied' });
  });
  return {
    issuer,
    /** The keys of `[daemon.sign_in]`. */
    settings: {
      issuer,
      client_id: 'trueup',
      client_secret_file: 'client-secret',
      url: home,
      session_key_file: 'session-key',
      scrapers: ['127.0.0.0/8'],
      rights: RIGHTS,
    },
    files: { 'client-secret': CLIENT_SECRET, 'session-key': SESSION_KEY },
    idToken: (sub: string, claims = {}, key = privateKey) =>
      new SignJWT({
        iss: issuer,
        aud: 'trueup',
        sub,
        exp: Math.floor(Date.now() / 1000) + 600,
        ...PEOPLE[sub],
        ...claims,
      })
        .setProtectedHeader({ alg: 'RS256' })
        .sign(key),
  };
}
