import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { createSecureContext, type SecureContext } from 'node:tls';
import pLimit from 'p-limit';
import type { VaultSettings } from '../../config/vault.js';
import { parseJson } from '../../manifest/json.js';
import { isObject, type JsonObject, listAt } from '../../model/json.js';
import { messageOf, TrueupError } from '../../model/problem.js';
import { httpFetch } from '../../net/http.js';
import { systemAuthorities } from '../../net/trust.js';

export interface Reply {
  status: number;
  /** Empty unless the answer is a JSON object, as all of Vault's own are. */
  body: JsonObject;
}

const REQUESTS_AT_ONCE = 10;
const RETRY_AFTER_MS = [100, 400];
// 412 comes from a replica that is behind.
const PASSING = [412, 429, 500, 502, 503, 504];

/** For how long a failure of Vault as a whole is repeated without asking, so that a pass waits once and not once for each app. */
export const FAILURE_KEPT_MS = 3000;

export function urlPath(path: string): string {
  return path.split('/').map(encodeURIComponent).join('/');
}

/** Only Vault's list of errors is quoted, since the rest of a body may hold values. */
export function reasonIn({ status, body }: Reply): string {
  const said = listAt(body, 'errors')
    .join('; ')
    .replace(/^\d+ errors? occurred:|\t\*/g, '');
  return `${said.replace(/\s+/g, ' ').trim() || 'an unexpected answer'} (HTTP ${status})`;
}

function objectIn(text: string): JsonObject {
  try {
    const body = parseJson(text);
    return isObject(body) ? body : {};
  } catch {
    return {};
  }
}

/** Sends requests to one Vault, a few at a time. */
export class VaultHttp {
  private readonly limit = pLimit(REQUESTS_AT_ONCE);
  private trust?: Promise<SecureContext>;
  private outage?: { error: TrueupError; until: number };

  constructor(private readonly settings: VaultSettings) {}

  /** A POST if it has a body. Rejects when Vault is unreachable, slow or sealed. */
  send(path: string, token?: string, body?: JsonObject): Promise<Reply> {
    return this.limit(async () => {
      if (this.outage && performance.now() < this.outage.until) throw this.outage.error;
      const { server, timeoutMs } = this.settings;
      const signal = AbortSignal.timeout(timeoutMs);
      const once = (): Promise<Reply> => this.exchange(path, token, body, signal);
      try {
        for (const pause of RETRY_AFTER_MS) {
          const reply = await once().catch(() => undefined);
          if (reply && !PASSING.includes(reply.status)) return reply;
          await sleep(pause, undefined, { signal });
        }
        const reply = await once();
        if (reply.status === 503) throw new Error(reasonIn(reply));
        return reply;
      } catch (cause) {
        const why = signal.aborted ? `no answer within ${timeoutMs / 1000} s` : messageOf(cause);
        const error = new TrueupError('secret-unreadable', `cannot use Vault at ${server}: ${why}`);
        this.outage = { error, until: performance.now() + FAILURE_KEPT_MS };
        // The authorities may have been replaced.
        this.trust = undefined;
        throw error;
      }
    });
  }

  private async exchange(
    path: string,
    token: string | undefined,
    body: JsonObject | undefined,
    signal: AbortSignal,
  ): Promise<Reply> {
    const { server } = this.settings;
    if (server.startsWith('https:')) this.trust ??= this.readTrust();
    // No redirect is followed, so that the token goes to this server alone.
    const response = await httpFetch(`${server}/v1/${path}`, {
      method: body ? 'POST' : 'GET',
      headers: { 'x-vault-request': 'true', ...(token && { 'x-vault-token': token }) },
      body: body && JSON.stringify(body),
      secureContext: await this.trust,
      signal,
    });
    return { status: response.status, body: objectIn(await response.text()) };
  }

  private async readTrust(): Promise<SecureContext> {
    const { caFile } = this.settings;
    const ca = caFile ? await readFile(caFile, 'utf8') : await systemAuthorities(process.env);
    return createSecureContext({ ca, allowPartialTrustChain: true });
  }
}
