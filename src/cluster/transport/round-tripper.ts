import type { IncomingHttpHeaders } from 'node:http';
import type { JsonObject } from '../../model/json.js';
import { TrueupError } from '../../model/problem.js';
import { VERSION } from '../../model/version.js';
import type { Access } from '../access/types.js';
import { ApiError, type ClientView } from '../types.js';
import type { Attempt } from './attempt.js';
import { CredentialCache } from './credential-cache.js';
import { type NetworkError, type Response, readText } from './exchange.js';
import { Pool } from './pool.js';
import type { Timing } from './timing.js';

export interface ApiRequest {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** With the query. */
  path: string;
  accept?: string;
  contentType?: string;
  /** Called only when the request's turn comes, so that a long queue holds no bodies. */
  body?(): string;
  /** It changes the cluster, so fences apply. */
  real?: boolean;
  /** Not idempotent: it is retried only when the server certainly did not act on it. */
  once?: boolean;
  /** The reply is read as it comes, so it must not be compressed. */
  streamed?: boolean;
}

/** What the API server's own answer to a request looks like. Any other reply counts as no answer. */
export interface Expectation {
  /** A 2xx is plain text, and is given as `{ text }`. */
  isText?: boolean;
  /** For a 2xx. */
  isAnswer(value: JsonObject): boolean;
  /** For a 404. `status` is its body, if that is a Status. */
  isNotFound(status: JsonObject | undefined, headers: IncomingHttpHeaders): Promise<boolean>;
  /** For a 503: whether it comes from an aggregated API that was already known to be down. */
  isApiDown?(): Promise<boolean>;
}

/** Node writes each character of a header as one byte. */
function headerText(text: string): string {
  return /^[ -~]*$/.test(text) ? text : Buffer.from(text.replace(/\p{Cc}/gu, ' ')).toString('latin1');
}

/** Sends one request with its credentials and headers, and logs in again once after a 401. */
export class RoundTripper {
  /** The server's address, without credentials. */
  readonly server: string;
  private readonly prefix: string;
  private readonly pool: Pool;
  private readonly credentials: CredentialCache;

  constructor(
    private readonly access: Access,
    private readonly name: string,
    timing: Timing,
  ) {
    const { url } = access.endpoint;
    this.prefix = url.pathname.replace(/\/+$/, '');
    this.server = url.origin + this.prefix;
    this.pool = new Pool(access.endpoint, timing);
    // Like kubectl, we send no credentials in the clear.
    this.credentials = new CredentialCache(url.protocol === 'https:' ? access.credential : async () => ({}));
  }

  /** Resolves when the reply starts. The deadline does not run while a person logs in, unless the view has its own. */
  async open(call: ApiRequest, view: ClientView, attempt: Attempt, timeoutMs: number): Promise<Response> {
    const body = call.body && Buffer.from(call.body());
    if (view.timeoutMs) attempt.expireIn(timeoutMs);
    for (let renewed = false; ; renewed = true) {
      const credential = await attempt.during(this.credentials.current());
      if (!view.timeoutMs) attempt.expireIn(timeoutMs);
      const headers = this.headersOf(call, view);
      if (credential.authorization) headers.authorization = credential.authorization;
      if (body) headers['content-length'] = String(body.length);
      const exchange = { method: call.method, path: this.prefix + call.path, headers, body, onSend: attempt.onSend };
      const response = await attempt.during(this.pool.send(exchange, credential.certificate));
      if (response.status !== 401) return response;
      await attempt.during(readText(response));
      if (renewed || !(await attempt.during(this.credentials.renew(credential)))) {
        const message = `the cluster "${this.name}" at ${this.server} refused the credentials (401 Unauthorized)`;
        throw new ApiError(401, 'Unauthorized', message);
      }
    }
  }

  unreachable(fault: NetworkError): TrueupError {
    const { proxy } = this.access.endpoint;
    const place = `${this.server}${proxy ? ` through the proxy ${proxy.host}` : ''}`;
    return new TrueupError('unreachable', `cannot reach the cluster "${this.name}" at ${place}: ${fault.message}`);
  }

  close(): void {
    this.pool.close();
  }

  private headersOf(call: ApiRequest, view: ClientView): Record<string, string | string[]> {
    const headers: Record<string, string | string[]> = {
      accept: call.accept ?? 'application/json',
      'user-agent': headerText(`trueup/${VERSION} (${view.agent})`),
    };
    if (call.body) headers['content-type'] = call.contentType ?? 'application/json';
    if (this.access.compress && !call.streamed) headers['accept-encoding'] = 'gzip';
    const impersonate = view.as === undefined ? this.access.impersonate : { 'impersonate-user': view.as };
    for (const [name, value] of Object.entries(impersonate ?? {})) headers[name] = [value].flat().map(headerText);
    return headers;
  }
}
