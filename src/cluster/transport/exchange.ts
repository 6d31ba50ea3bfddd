import type { IncomingHttpHeaders } from 'node:http';
import type { Readable } from 'node:stream';
import { gunzipSync } from 'node:zlib';

/** One HTTP request, whatever the protocol's version. */
export interface Exchange {
  method: string;
  path: string;
  headers: Record<string, string | string[]>;
  body?: Buffer;
  /** Called once there is a connection, right before the first byte. It throws to send nothing. */
  onSend(cancel: (reason: Error) => void): void;
}

export interface Response {
  status: number;
  headers: IncomingHttpHeaders;
  body: Readable;
  /** Asked once the body has ended, since Node ends a cancelled stream as if it were whole. */
  truncated(): boolean;
}

/** No answer came. */
export class NetworkError extends Error {
  constructor(
    /** Only after `connect` and `trust` is it certain that the server saw nothing. */
    readonly kind: 'connect' | 'trust' | 'broken' | 'timeout',
    message: string,
  ) {
    super(message);
  }
}

export function connectionClosed(): NetworkError {
  return new NetworkError('broken', 'the connection was closed');
}

export async function readText({ headers, body, truncated }: Response): Promise<string> {
  const bytes = await new Promise<Buffer>((resolve, reject) => {
    const chunks: Buffer[] = [];
    const fail = (): void => reject(body.errored ?? connectionClosed());
    if (body.destroyed) fail();
    body.on('data', (chunk: Buffer) => chunks.push(chunk)).on('error', reject);
    body.on('end', () => (truncated() ? fail() : resolve(Buffer.concat(chunks))));
    body.on('close', () => body.readableEnded || fail());
  });
  // It blocks for less time than the parsing that follows, and the asynchronous form holds on to its output for long.
  return (headers['content-encoding'] === 'gzip' ? gunzipSync(bytes) : bytes).toString();
}
