import { readFile } from 'node:fs/promises';
import type { Credential, VaultSettings } from '../../config/vault.js';
import { registerSecret } from '../../log/secrets.js';
import { decodeText } from '../../manifest/text.js';
import { type JsonObject, numberAt, stringAt } from '../../model/json.js';
import { messageOf, TrueupError } from '../../model/problem.js';
import { FAILURE_KEPT_MS, type Reply, reasonIn, urlPath, VaultHttp } from './http.js';

interface Token {
  value: string;
  /** Half way through its lease. */
  renewAt: number;
}

function tokenIn({ body }: Reply): Token | undefined {
  const value = stringAt(body, 'auth', 'client_token');
  if (!value) return undefined;
  const leaseMs = (numberAt(body, 'auth', 'lease_duration') || Number.POSITIVE_INFINITY) * 1000;
  registerSecret(value, Date.now() + leaseMs);
  return { value, renewAt: Date.now() + leaseMs / 2 };
}

async function textOf(credential: Credential): Promise<string> {
  if (typeof credential === 'string') return credential;
  try {
    const value = decodeText(await readFile(credential.file), credential.file).trim();
    registerSecret(value);
    return value;
  } catch (error) {
    throw new TrueupError('secret-unreadable', `cannot log in to Vault: ${messageOf(error)}`);
  }
}

/** Reads from Vault with a token that it obtains, renews and replaces as the reads need it. */
export class VaultClient {
  private readonly http: VaultHttp;
  private token?: Token;
  private refreshing?: Promise<Token>;
  private refusal?: { error: TrueupError; until: number };

  constructor(private readonly settings: VaultSettings) {
    this.http = new VaultHttp(settings);
  }

  async get(path: string): Promise<Reply> {
    const { value } = await this.currentToken();
    const reply = await this.http.send(path, value);
    // Vault answers 403 both to a dead token and to a path that the policy leaves out.
    if (reply.status !== 403 || (await this.http.send('auth/token/lookup-self', value)).status === 200) return reply;
    if (this.token?.value === value) this.token = undefined;
    return this.http.send(path, (await this.currentToken()).value);
  }

  private async currentToken(): Promise<Token> {
    if (this.token && Date.now() < this.token.renewAt) return this.token;
    this.refreshing ??= this.refresh().finally(() => {
      this.refreshing = undefined;
    });
    return this.refreshing;
  }

  private async refresh(): Promise<Token> {
    const renewed = this.token && tokenIn(await this.http.send('auth/token/renew-self', this.token.value, {}));
    this.token = renewed ?? (await this.logIn());
    return this.token;
  }

  private async logIn(): Promise<Token> {
    // Vault locks a role out after a few failed logins, so the apps of a pass share one.
    if (this.refusal && performance.now() < this.refusal.until) throw this.refusal.error;
    const { server, login } = this.settings;
    const body: JsonObject = {};
    for (const [name, credential] of Object.entries(login.fields)) body[name] = await textOf(credential);
    const reply = await this.http.send(`auth/${urlPath(login.mount)}/login`, undefined, body);
    const token = tokenIn(reply);
    if (token) return token;
    const message = `cannot log in to Vault at ${server} through auth/${login.mount}: ${reasonIn(reply)}`;
    this.refusal = { error: new TrueupError('secret-unreadable', message), until: performance.now() + FAILURE_KEPT_MS };
    throw this.refusal.error;
  }
}
