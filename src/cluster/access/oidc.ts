import { readFile, writeFile } from 'node:fs/promises';
import pLimit from 'p-limit';
import { registerSecret } from '../../log/secrets.js';
import { type Json, objectAt, stringAt } from '../../model/json.js';
import { remember } from '../../model/memo.js';
import { messageOf, TrueupError } from '../../model/problem.js';
import { type HttpOptions, httpFetch } from '../../net/http.js';
import { type Entry, inlineOrFile, textAt } from './kubeconfig.js';
import { bearer } from './token.js';
import type { Credential } from './types.js';

const EXPIRY_MARGIN_MS = 10_000;

interface Renewal {
  oneAtATime: ReturnType<typeof pLimit>;
  /** The newest tokens, and the kubeconfig's refresh token that they replace. */
  last?: { from: Json | undefined; tokens: Record<string, string> };
}

/** By kubeconfig file and user. A refresh token may work only once, so connections that share a user share this too. */
export type OidcRenewals = Map<string, Renewal>;

function staleAt(token: string): number {
  try {
    const claims = JSON.parse(Buffer.from(token.split('.')[1] ?? '', 'base64url').toString());
    return claims.exp * 1000 - EXPIRY_MARGIN_MS;
  } catch {
    return 0;
  }
}

/** kubectl's `oidc` auth-provider: the stored id-token, refreshed when it runs out. */
export async function oidcCredential(user: Entry, renewals: OidcRenewals): Promise<Credential> {
  const config: Entry = { ...user, fields: { ...objectAt(user.fields, 'auth-provider', 'config') } };
  if (staleAt(idTokenOf(config)) <= Date.now()) {
    const renewal = remember(renewals, `${user.file}\n${user.name}`, () => ({ oneAtATime: pLimit(1) }));
    await renewal.oneAtATime(renew, config, renewal).catch((error: unknown) => {
      const cause = messageOf(error instanceof Error && error.cause ? error.cause : error);
      const message = `the id-token of the user "${user.name}" has expired and could not be refreshed: ${cause}`;
      throw new TrueupError('unauthorized', message, user.file);
    });
  }
  return bearer(idTokenOf(config), `the user "${user.name}"`, staleAt(idTokenOf(config)) || undefined);
}

function idTokenOf({ fields }: Entry): string {
  return textAt(fields, 'id-token') ?? '';
}

async function renew(config: Entry, renewal: Renewal): Promise<void> {
  const from = config.fields['refresh-token'];
  if (from && renewal.last?.from === from) Object.assign(config.fields, renewal.last.tokens);
  if (staleAt(idTokenOf(config)) > Date.now()) return;
  await refresh(config);
  const tokens = { 'id-token': idTokenOf(config), 'refresh-token': textAt(config.fields, 'refresh-token') ?? '' };
  renewal.last = { from, tokens };
}

async function refresh(config: Entry): Promise<void> {
  const setting = (key: string): string => textAt(config.fields, key) ?? '';
  const missing = ['idp-issuer-url', 'client-id', 'refresh-token'].find((key) => !setting(key));
  if (missing) throw new Error(`it has no ${missing}`);
  registerSecret(setting('client-secret'));
  registerSecret(setting('refresh-token'), Date.now());

  const ca = await inlineOrFile(config, 'idp-certificate-authority');
  const send = (url: string, options: HttpOptions): Promise<Response> =>
    httpFetch(url, { ...options, ca, redirect: 'follow', signal: AbortSignal.timeout(30_000) });
  const discovery = `${setting('idp-issuer-url').replace(/\/$/, '')}/.well-known/openid-configuration`;
  const endpoint = stringAt(await jsonOf(await send(discovery, {}), discovery), 'token_endpoint');
  if (!endpoint) throw new Error(`${discovery} names no token_endpoint`);
  const post = (fields: object, headers?: object): Promise<Response> =>
    send(endpoint, {
      method: 'POST',
      headers: { 'content-type': 'application/x-www-form-urlencoded', accept: 'application/json', ...headers },
      body: String(
        new URLSearchParams({ grant_type: 'refresh_token', refresh_token: setting('refresh-token'), ...fields }),
      ),
    });

  // As kubectl does: the secret goes as HTTP Basic, which RFC 6749 makes every provider take, and failing that in the form.
  const [id, secret] = [setting('client-id'), setting('client-secret')];
  const login = `${encodeURIComponent(id)}:${encodeURIComponent(secret)}`;
  if (secret) registerSecret(login);
  const basic = { authorization: `Basic ${Buffer.from(login).toString('base64')}` };
  let response = await (secret ? post({}, basic) : post({ client_id: id }));
  if (!response.ok) {
    await response.body?.cancel();
    response = await (secret ? post({ client_id: id, client_secret: secret }) : post({}, basic));
  }
  const tokens = await jsonOf(response, endpoint);
  if (!stringAt(tokens, 'id_token')) throw new Error('the provider sent no id_token');
  await store(config, { 'id-token': stringAt(tokens, 'id_token'), 'refresh-token': stringAt(tokens, 'refresh_token') });
}

async function jsonOf(response: Response, url: string): Promise<Json> {
  const body = (await response.json().catch(() => undefined)) as Json | undefined;
  if (!response.ok) throw new Error(`${url} answered ${response.status}`);
  if (body === undefined) throw new Error(`${url} did not answer in JSON`);
  return body;
}

/** A refresh token may be good only once, so kubectl must find the new one in the file. */
async function store({ file, fields }: Entry, tokens: Record<string, string | undefined>): Promise<void> {
  let text = await readFile(file, 'utf8');
  const usedUntil = Math.max(staleAt(tokens['id-token'] ?? ''), Date.now());
  for (const [key, value] of Object.entries(tokens)) {
    if (!value) continue;
    registerSecret(value, usedUntil);
    const old = textAt(fields, key);
    if (old && /^[\w.~+/=-]+$/.test(value)) text = text.replaceAll(old, value);
    fields[key] = value;
  }
  // The file may be read-only. The new tokens then live only in memory.
  await writeFile(file, text).catch(() => {});
}
