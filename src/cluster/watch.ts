import { randomInt } from 'node:crypto';
import { objectAt } from '../model/json.js';
import { acceptMetadata } from './list.js';
import { queryPath } from './paths.js';
import { Attempt } from './transport/attempt.js';
import { connectionClosed, NetworkError, readText } from './transport/exchange.js';
import { errorOfReply, errorOfStatus, objectIn } from './transport/reply.js';
import type { Requester } from './transport/requester.js';
import type { ApiRequest } from './transport/round-tripper.js';
import type { ApiType, ClientView, WatchEvent, WatchOptions } from './types.js';

/** The server sends a bookmark about once a minute. */
const SILENCE_MS = 150_000;

function requestOf(type: ApiType, options: WatchOptions): ApiRequest {
  const path = queryPath(type, options, {
    watch: true,
    allowWatchBookmarks: true,
    resourceVersion: options.resourceVersion,
    // Spread out, so that watches which started together do not all end together.
    timeoutSeconds: randomInt(1800, 3600),
  });
  const accept = options.metadataOnly ? acceptMetadata('PartialObjectMetadata') : undefined;
  return { method: 'GET', path, accept, streamed: true };
}

function eventOf(line: string): WatchEvent {
  const event = objectIn(line);
  const object = objectAt(event, 'object');
  if (!event || !object) throw new NetworkError('broken', 'a watch event is not JSON');
  if (event.type === 'ERROR') throw errorOfStatus(object);
  return { type: event.type, object } as WatchEvent;
}

export async function* watch(
  requester: Requester,
  view: ClientView,
  type: ApiType,
  options: WatchOptions,
): AsyncIterable<WatchEvent> {
  const { signal, silenceMs = SILENCE_MS } = options;
  if (signal.aborted) return;
  requester.checkOpen();
  const attempt = new Attempt();
  const stop = (): void => attempt.stop(new Error('the watch is over'));
  signal.addEventListener('abort', stop);
  let open = false;
  try {
    const timeoutMs = view.timeoutMs ?? requester.timing.requestMs;
    const response = await requester.roundTripper.open(requestOf(type, options), view, attempt, timeoutMs);
    if (response.status !== 200) throw errorOfReply(response.status, await attempt.during(readText(response)));
    if (response.headers['content-type']?.includes('html'))
      throw new NetworkError('broken', 'a web page came in place of a watch');
    open = true;
    const chunks: AsyncIterator<string> = response.body.setEncoding('utf8')[Symbol.asyncIterator]();
    options.onOpen?.();
    for (let rest = ''; !signal.aborted; ) {
      attempt.expireIn(silenceMs);
      const chunk = await attempt.during(chunks.next());
      attempt.finish();
      if (chunk.done && response.truncated()) throw connectionClosed();
      if (chunk.done) return;
      const lines = chunk.value.split('\n');
      lines[0] = rest + lines[0];
      rest = lines.pop() ?? '';
      for (const line of lines) if (line && !signal.aborted) yield eventOf(line);
    }
  } catch (error) {
    if (signal.aborted) return;
    if (!(error instanceof NetworkError)) throw error;
    if (!open || error.kind !== 'timeout') throw requester.roundTripper.unreachable(error);
  } finally {
    signal.removeEventListener('abort', stop);
    attempt.finish();
    stop();
  }
}
