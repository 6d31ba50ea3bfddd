// All that is said to the OpenID provider.
import { createRemoteJWKSet, type JWTVerifyGetKey, customFetch as joseFetch, jwtVerify } from 'jose';
import * as oidc from 'openid-client';
import type { SignInSettings } from '../../config/daemon-sign-in.js';
import { messageOf, TrueupError } from '../../model/problem.js';
import { httpFetch } from '../../net/http.js';
import { readSecret } from '../secret-file.js';

export type Claims = Record<string, unknown> & { sub: string };

/** What ties the provider's answer to the browser that asked. */
export interface Attempt {
  state: string;
  nonce: string;
  verifier: string;
}

interface Discovered {
  config: oidc.Configuration;
  keys: JWTVerifyGetKey;
}

const DISCOVERY_LASTS_MS = 600_000;
const TIMEOUT_SECONDS = 10;

const send: oidc.CustomFetch = (url, { method, headers, body, signal }) =>
  httpFetch(url, { method, headers, body: body ? String(body) : undefined, signal });

/** The library's own message is a general one. The reason is in the provider's answer, or in the cause. */
export function explain(error: unknown): string {
  if (error instanceof oidc.AuthorizationResponseError || error instanceof oidc.ResponseBodyError)
    return `the provider answered ${[error.error, error.error_description].filter(Boolean).join(': ')}`;
  if (error instanceof oidc.WWWAuthenticateChallengeError)
    return `the provider answered ${error.cause[0]?.parameters.error ?? error.status}`;
  const cause = error instanceof Error && error.cause instanceof Error ? `: ${error.cause.message}` : '';
  return messageOf(error) + cause;
}

export class Provider {
  private discovered?: { value: Promise<Discovered>; until: number };

  constructor(private readonly settings: SignInSettings) {}

  /** Gives the address to send the browser to. */
  async begin(): Promise<{ address: URL; attempt: Attempt }> {
    const { config } = await this.discover();
    const [state, nonce, verifier] = [oidc.randomState(), oidc.randomNonce(), oidc.randomPKCECodeVerifier()];
    const address = oidc.buildAuthorizationUrl(config, {
      redirect_uri: this.redirectUri(),
      scope: [...new Set(['openid', ...this.settings.scopes])].join(' '),
      code_challenge: await oidc.calculatePKCECodeChallenge(verifier),
      code_challenge_method: 'S256',
      state,
      nonce,
    });
    return { address, attempt: { state, nonce, verifier } };
  }

  /** `query` is that of the callback. */
  async finish(query: string, { state, nonce, verifier }: Attempt): Promise<Claims> {
    const { config } = await this.discover();
    const checks = { expectedState: state, expectedNonce: nonce, pkceCodeVerifier: verifier };
    const tokens = await oidc.authorizationCodeGrant(config, new URL(this.redirectUri() + query), checks);
    const claims = tokens.claims() as Claims;
    // A provider may keep the ID token small, and give the rest at its UserInfo endpoint.
    const isWhole = [this.settings.groupsClaim, 'name', 'email'].every((claim) => claim in claims);
    if (isWhole || !config.serverMetadata().userinfo_endpoint) return claims;
    return { ...(await oidc.fetchUserInfo(config, tokens.access_token, claims.sub)), ...claims };
  }

  /** For a script, which sends an ID token that was issued to trueup's client. */
  async verify(idToken: string): Promise<Claims & { exp: number }> {
    const { config, keys } = await this.discover();
    const expected = { issuer: config.serverMetadata().issuer, audience: this.settings.clientId };
    return (await jwtVerify<Claims & { exp: number }>(idToken, keys, { ...expected, requiredClaims: ['sub', 'exp'] }))
      .payload;
  }

  /** From the config, since behind a proxy the request's own scheme and host are not the public ones. */
  private redirectUri(): string {
    return `${this.settings.url}auth/callback`;
  }

  private discover(): Promise<Discovered> {
    if (this.discovered && this.discovered.until > performance.now()) return this.discovered.value;
    const value = this.discoverNow().catch((error: unknown) => {
      this.discovered = undefined;
      throw new TrueupError('sign-in', `cannot read the settings of ${this.settings.issuer}: ${explain(error)}`);
    });
    this.discovered = { value, until: performance.now() + DISCOVERY_LASTS_MS };
    return value;
  }

  private async discoverNow(): Promise<Discovered> {
    const { issuer, clientId, clientSecretFile } = this.settings;
    const authenticate: oidc.ClientAuth = async (server, ...request) => {
      if (!clientSecretFile) return oidc.None()(server, ...request);
      // Basic is the standard's default, but providers disagree on how it is encoded.
      const takesPost = server.token_endpoint_auth_methods_supported?.includes('client_secret_post');
      const method = takesPost ? oidc.ClientSecretPost : oidc.ClientSecretBasic;
      return method(await readSecret(clientSecretFile))(server, ...request);
    };
    const address = new URL(issuer);
    const config = await oidc.discovery(address, clientId, undefined, authenticate, {
      [oidc.customFetch]: send,
      timeout: TIMEOUT_SECONDS,
      execute: [oidc.enableNonRepudiationChecks, ...(address.protocol === 'http:' ? [oidc.allowInsecureRequests] : [])],
    });
    const keys = createRemoteJWKSet(new URL(config.serverMetadata().jwks_uri ?? ''), {
      [joseFetch]: (url, { headers, signal }) => httpFetch(url, { headers: Object.fromEntries(headers), signal }),
    });
    return { config, keys };
  }
}
