// Logging in as a kubeconfig's user.
//
// @kubernetes/client-node logs in with client certificates and passwords. Importing it takes longer than a whole quiet
// sync (see docs/connecting.md), so a bearer token, which is only a header, does not load it. In the following,
// version 1.4 differs from kubectl, so the files beside this one do the work:
// - Loading files: the last current-context wins, a repeated name or a missing file throws, no config at all means
//   localhost:8080, and `tokenFile`, `as-uid`, `as-groups` and `as-user-extra` are dropped.
// - Exec plugins: no timeout, no terminal, no KUBERNETES_EXEC_INFO, and neither exit status nor expiry is handed back.
// - OIDC: the refresh sends no client secret, ignores the provider's authority and does not store the new tokens.
// Its object API is not used either: it drops fields that it does not know, and even a NetworkPolicy's `from`.
import type { RequestOptions } from 'node:https';
import type { User } from '@kubernetes/client-node';
import type { Logger } from '../../log/logger.js';
import { registerSecret } from '../../log/secrets.js';
import { objectAt, stringAt } from '../../model/json.js';
import { runExecPlugin } from './exec-plugin.js';
import { badKubeconfig, type Entry, pathIn, textAt, unreadable } from './kubeconfig.js';
import { type OidcRenewals, oidcCredential } from './oidc.js';
import { bearer, REREAD_MS, tokenFile } from './token.js';
import type { Credential, CredentialSource } from './types.js';

export interface LoginOptions {
  env: NodeJS.ProcessEnv;
  oidcRenewals: OidcRenewals;
  log?: Logger;
}

/** A client certificate is sent along with any token or password. An exec plugin runs only when there is none of them. */
export function credentialOf(user: Entry, cluster: Entry, login: LoginOptions): CredentialSource {
  const header = authorizationOf(user, login.oidcRenewals);
  const certificate = certificateOf(user);
  if (!header && !certificate && objectAt(user.fields, 'exec')) return () => runExecPlugin(user, cluster, login);
  return async () => ({ ...(await certificate?.()), ...(await header?.()) });
}

function authorizationOf(user: Entry, oidcRenewals: OidcRenewals): CredentialSource | undefined {
  const origin = `the user "${user.name}"`;
  const [token, file, username] = ['token', 'tokenFile', 'username'].map((key) => textAt(user.fields, key));
  if (file) {
    const read = tokenFile(pathIn(user, file));
    return token ? () => read().catch(() => bearer(token, origin)) : read;
  }
  if (token) return async () => bearer(token, origin);
  if (username) {
    const password = textAt(user.fields, 'password') ?? '';
    registerSecret(`${username}:${password}`);
    return () => logIn({ name: user.name, username, password });
  }
  const provider = stringAt(user.fields, 'auth-provider', 'name');
  if (provider === 'oidc') return () => oidcCredential(user, oidcRenewals);
  if (provider) {
    const advice = 'which kubectl no longer has either; use its exec plugin';
    throw badKubeconfig(`${origin} logs in with the auth-provider "${provider}", ${advice}`, user.file);
  }
  return undefined;
}

/** The `-data` form wins over the file. */
function dataOrFile(user: Entry, key: string): [data?: string, file?: string] {
  const [data, path] = [stringAt(user.fields, `${key}-data`), stringAt(user.fields, key)];
  return data ? [data] : [undefined, path && pathIn(user, path)];
}

function certificateOf(user: Entry): CredentialSource | undefined {
  const [certData, certFile] = dataOrFile(user, 'client-certificate');
  const [keyData, keyFile] = dataOrFile(user, 'client-key');
  if (!certData && !certFile) return undefined;
  return async () => {
    const { certificate } = await logIn({ name: user.name, certData, certFile, keyData, keyFile }).catch(
      (error: NodeJS.ErrnoException) => {
        if (!error.syscall) throw error;
        const what = error.path && error.path === keyFile ? 'client-key' : 'client-certificate';
        throw unreadable(what, error.path ?? [certFile, keyFile].filter(Boolean).join(' or '), error);
      },
    );
    if (certificate && !certificate.key) {
      throw badKubeconfig(`the user "${user.name}" has a client certificate but no client-key`, user.file);
    }
    return { certificate, staleAt: Date.now() + REREAD_MS };
  };
}

/** Asks client-node what it would send for this user. Nothing is sent. */
async function logIn(user: User): Promise<Credential> {
  const { KubeConfig } = await import('@kubernetes/client-node');
  const config = new KubeConfig();
  config.loadFromOptions({
    clusters: [],
    users: [user],
    contexts: [{ name: 'login', user: user.name }],
    currentContext: 'login',
  });
  const options: RequestOptions = {};
  await config.applyToHTTPSOptions(options);
  if (options.auth) return { authorization: `Basic ${Buffer.from(options.auth).toString('base64')}` };
  const [cert, key] = [String(options.cert ?? ''), String(options.key ?? '')];
  registerSecret(key);
  return cert ? { certificate: { cert, key } } : {};
}
