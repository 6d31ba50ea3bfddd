import { createHmac } from 'node:crypto';
import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import type { SourceSettings } from '../../config/settings.js';
import { readSecret, sameSecret } from '../secret-file.js';
import { sourcesNamedBy } from './payload.js';
import { type Route, sendText } from './route.js';

interface WebhookOptions {
  secretFile(): string | undefined;
  sources(): SourceSettings[];
  /** Must be cheap, and merge bursts. */
  onPush(sources: string[]): void;
  onAnswer(status: number): void;
}

const MOST_BYTES = 5 * 1024 * 1024;
/** A longer body is only hashed. Its push then fetches every source. */
const KEPT_BYTES = 64 * 1024;
const BURST = 60;
const PER_SECOND = 10;

type Answer = [status: number, message: string];

function rateLimit(): () => boolean {
  let [left, at] = [BURST, performance.now()];
  return () => {
    const now = performance.now();
    [left, at] = [Math.min(BURST, left + ((now - at) / 1000) * PER_SECOND), now];
    if (left < 1) return false;
    left--;
    return true;
  };
}

async function readBody(request: IncomingMessage, secret: string): Promise<{ mac: string; text: string } | undefined> {
  const mac = createHmac('sha256', secret);
  const kept: Buffer[] = [];
  let size = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > MOST_BYTES) return undefined;
    mac.update(chunk);
    if (size <= KEPT_BYTES) kept.push(chunk);
  }
  return { mac: mac.digest('hex'), text: size <= KEPT_BYTES ? Buffer.concat(kept).toString() : '' };
}

function isGenuine(headers: IncomingHttpHeaders, secret: string, mac: string): boolean {
  const proofs = {
    'x-hub-signature-256': `sha256=${mac}`,
    // Bitbucket's. GitHub sends a SHA-1 under this name, which never matches.
    'x-hub-signature': `sha256=${mac}`,
    'x-gitea-signature': mac,
    'x-gitlab-token': secret,
    // Registries sign nothing, and send a header of the user's choice.
    authorization: `Bearer ${secret}`,
  };
  return Object.entries(proofs).some(([header, expected]) => sameSecret(String(headers[header] ?? ''), expected));
}

export function webhookRoute(options: WebhookOptions): Route {
  // Apart, so that strangers cannot use up the forge's allowance.
  const [mayRefuse, mayAccept] = [rateLimit(), rateLimit()];

  async function answer(request: IncomingMessage): Promise<Answer> {
    const file = options.secretFile();
    if (!file) return [404, 'there is no webhook without daemon.webhook_secret_file'];
    const secret = await readSecret(file);
    const body = Number(request.headers['content-length']) > MOST_BYTES ? undefined : await readBody(request, secret);
    if (!body) return [413, `the body may hold at most ${MOST_BYTES} bytes`];
    if (!isGenuine(request.headers, secret, body.mac)) {
      return mayRefuse() ? [401, 'the signature or token is missing or wrong'] : [429, 'too many requests'];
    }
    if (request.headers['x-github-event'] === 'ping' || request.headers['x-event-key'] === 'diagnostics:ping')
      return [200, 'pong'];
    // Forges do not send again, and the last push of a flood is the one that counts.
    options.onPush(sourcesNamedBy(body.text, options.sources()));
    return mayAccept() ? [202, 'a fetch is due'] : [429, 'too many requests'];
  }

  return {
    method: 'POST',
    path: '/webhook',
    access: 'open',
    async handle({ request, response }) {
      const [status, message] = await answer(request);
      // Dropped unread: hanging up on a sender in mid-body would lose it the answer. The request timeout bounds this.
      request.resume();
      if (status === 429) response.setHeader('retry-after', '1');
      options.onAnswer(status);
      sendText(response, status, message);
    },
  };
}
