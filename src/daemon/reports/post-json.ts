import { setTimeout as sleep } from 'node:timers/promises';
import { VERSION } from '../../model/version.js';
import { httpFetch } from '../../net/http.js';

const ATTEMPTS = 4;
const TIMEOUT_MS = 10_000;
const LONGEST_PAUSE_MS = 30_000;

async function postOnce(url: string, body: string): Promise<Response> {
  const headers = { 'content-type': 'application/json', 'user-agent': `trueup/${VERSION} (daemon)` };
  const response = await httpFetch(url, { method: 'POST', headers, body, signal: AbortSignal.timeout(TIMEOUT_MS) });
  await response.body?.cancel();
  return response;
}

/** Retries a network error, a 429 or a 5xx, and follows no redirect. */
export async function postJson(url: string, body: string): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    const answer = await postOnce(url, body).catch((error: unknown) => {
      if (attempt === ATTEMPTS) throw error;
    });
    const status = answer?.status ?? 503;
    if (status < 300) return;
    if (attempt === ATTEMPTS || (status < 500 && status !== 429)) throw new Error(`it answered ${status}`);
    await sleep(Math.min(Number(answer?.headers.get('retry-after')) * 1000 || 250 * 2 ** attempt, LONGEST_PAUSE_MS));
  }
}
