import { createHash } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { httpFetch } from '../net/http.js';
import type { InstallOptions } from './install.js';

/** Gives the file's SHA-512, in hex. */
export async function download(url: string, file: string, { onProgress, signal }: InstallOptions): Promise<string> {
  onProgress?.(`Downloading ${url}`);
  const response = await httpFetch(url, { redirect: 'follow', signal });
  if (!response.ok || !response.body) {
    await response.body?.cancel();
    throw new Error(`HTTP ${response.status}`);
  }
  const total = Number(response.headers.get('content-length'));
  const hash = createHash('sha512');
  let [received, shown] = [0, 0];
  const count = async function* (chunks: AsyncIterable<Uint8Array>): AsyncIterable<Uint8Array> {
    for await (const chunk of chunks) {
      hash.update(chunk);
      received += chunk.length;
      const percent = total ? Math.floor((received / total) * 5) * 20 : 0;
      if (percent > shown) onProgress?.(`Downloaded ${percent}%`);
      shown = percent;
      yield chunk;
    }
  };
  await pipeline(count(response.body), createWriteStream(file));
  return hash.digest('hex');
}
