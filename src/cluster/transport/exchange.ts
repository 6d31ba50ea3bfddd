import type { IncomingHttpHeaders } from 'node:http';
import type { Readable } from 'node:stream';
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';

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
  /** It fails, and does not end, when the reply is cut short. */
  body: Readable;
}

/** No answer came. */
export class NetworkFault extends Error {
  constructor(
    /** Only after `connect` and `trust` is it certain that the server saw nothing. */
    readonly kind: 'connect' | 'trust' | 'broken' | 'timeout',
    message: string,
  ) {
    super(message);
  }
}

export async function readText({ headers, body }: Response): Promise<string> {
  const bytes = await new Promise<Buffer>((resolve, reject) => {
    const chunks: Buffer[] = [];
    const cutShort = (): void => reject(body.errored ?? new NetworkFault('broken', 'the reply was cut short'));
    if (body.destroyed) cutShort();
    body.on('data', (chunk: Buffer) => chunks.push(chunk)).on('error', reject);
    body.on('end', () => resolve(Buffer.concat(chunks))).on('close', () => body.readableEnded || cutShort());
  });
  return (headers['content-encoding'] === 'gzip' ? await promisify(gunzip)(bytes) : bytes).toString();
}
