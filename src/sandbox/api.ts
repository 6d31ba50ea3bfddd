import { readFile } from 'node:fs/promises';
import type { IncomingMessage } from 'node:http';
import { Agent, request } from 'node:https';
import { createInterface } from 'node:readline';
import { finished } from 'node:stream/promises';
import type { Json } from '../model/json.js';

export interface Address {
  port: number;
  caFile: string;
  token: string;
}

const REQUEST_TIMEOUT_MS = 10_000;

/** The sandbox's own requests to its API server, as the administrator. */
export class AdminApi {
  private readonly agent = new Agent({ keepAlive: true, maxSockets: 8 });

  constructor(private readonly address: Address) {}

  /** Gives the HTTP status. A PATCH is a merge patch. */
  async send(method: 'GET' | 'POST' | 'PATCH', path: string, body?: Json): Promise<number> {
    const response = await this.open(method, path, AbortSignal.timeout(REQUEST_TIMEOUT_MS), body);
    await finished(response.resume());
    return response.statusCode ?? 0;
  }

  /** The events of a watch, a line of JSON each. */
  async watch(path: string, signal: AbortSignal): Promise<AsyncIterable<string>> {
    return createInterface({ input: await this.open('GET', `${path}?watch=1&resourceVersion=0`, signal) });
  }

  close(): void {
    this.agent.destroy();
  }

  private async open(method: string, path: string, signal: AbortSignal, body?: Json): Promise<IncomingMessage> {
    const { port, caFile, token } = this.address;
    // The server writes this file as it starts.
    const ca = await readFile(caFile);
    const headers = {
      authorization: `Bearer ${token}`,
      'content-type': method === 'PATCH' ? 'application/merge-patch+json' : 'application/json',
      'user-agent': 'kubelet',
    };
    return new Promise((resolve, reject) => {
      request({ host: '127.0.0.1', port, method, path, ca, headers, agent: this.agent, signal }, resolve)
        .on('error', reject)
        .end(body === undefined ? undefined : JSON.stringify(body));
    });
  }
}
