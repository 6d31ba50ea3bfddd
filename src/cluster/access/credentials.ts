import { registerSecret } from '../../log/secrets.js';
import { objectAt, stringAt } from '../../model/json.js';
import { badKubeconfig, type Entry, inlineOrFile, pathIn, readNamed, textAt } from './kubeconfig.js';
import type { ClientCertificate, Credential, CredentialSource } from './types.js';

/** How soon a rotated file is noticed. A 401 has it read at once. */
const REREAD_MS = 60_000;

export function bearer(text: string, origin: string, staleAt?: number): Credential {
  const token = text.trim();
  registerSecret(token, staleAt);
  if (!/^[ -~]+$/.test(token)) throw badKubeconfig(`the token of ${origin} is empty, or is not one line of ASCII`);
  return { authorization: `Bearer ${token}`, ...(staleAt !== undefined && { staleAt }) };
}

export function tokenFile(file: string): CredentialSource {
  return async () => bearer(await readNamed(file, 'token file'), file, Date.now() + REREAD_MS);
}

/** A client certificate goes with any other way of logging in. A plugin is run only when there is nothing else. */
export function credentialOf(user: Entry, cluster: Entry, env: NodeJS.ProcessEnv): CredentialSource {
  const header = headerOf(user);
  return async () => {
    const certificate = await certificateOf(user);
    if (header || certificate || !objectAt(user.fields, 'exec')) {
      return { certificate, ...(certificate && { staleAt: Date.now() + REREAD_MS }), ...(await header?.()) };
    }
    return (await import('./exec-plugin.js')).runExecPlugin(user, cluster, env);
  };
}

function headerOf(user: Entry): CredentialSource | undefined {
  const origin = `the user "${user.name}"`;
  const [token, file, username] = ['token', 'tokenFile', 'username'].map((key) => textAt(user.fields, key));
  if (file) {
    const read = tokenFile(pathIn(user, file));
    return token ? () => read().catch(() => bearer(token, origin)) : read;
  }
  if (token) return async () => bearer(token, origin);
  if (username) {
    const pair = `${username}:${textAt(user.fields, 'password') ?? ''}`;
    registerSecret(pair);
    return async () => ({ authorization: `Basic ${Buffer.from(pair).toString('base64')}` });
  }
  const provider = stringAt(user.fields, 'auth-provider', 'name');
  if (provider === 'oidc') return async () => (await import('./oidc.js')).oidcCredential(user);
  if (provider) {
    const advice = 'which kubectl no longer has either; use its exec plugin';
    throw badKubeconfig(`${origin} logs in with the auth-provider "${provider}", ${advice}`, user.file);
  }
  return undefined;
}

async function certificateOf(user: Entry): Promise<ClientCertificate | undefined> {
  const cert = await inlineOrFile(user, 'client-certificate');
  if (!cert) return undefined;
  const key = await inlineOrFile(user, 'client-key');
  if (!key) throw badKubeconfig(`the user "${user.name}" has a client certificate but no client-key`, user.file);
  registerSecret(key);
  return { cert, key };
}
