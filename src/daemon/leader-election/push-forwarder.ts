import { type Client, hasStatus, type Target } from '../../cluster/types.js';
import { createWatchCache } from '../../cluster/watch-cache.js';
import type { Logger } from '../../log/logger.js';
import { FIELD_MANAGER } from '../../model/marks.js';
import { messageOf } from '../../model/problem.js';

/** For each source, a token that is new with each push. */
export type Pushes = Record<string, string>;

export interface PushForwarder {
  /** Starts the watch on our own Lease. It makes no request when the watch is running. */
  listen(): void;
  send(lease: Target, pushes: Pushes): Promise<boolean>;
  close(): void;
}

const PREFIX = 'push.trueup.dev/';

/** False unless the Lease was there and took the annotation. */
export async function sendPush(client: Client, target: Target, pushes: Pushes, log: Logger): Promise<boolean> {
  const annotations = Object.fromEntries(Object.entries(pushes).map(([source, token]) => [PREFIX + source, token]));
  try {
    await client.send({ verb: 'merge-patch', target, body: { metadata: { annotations } }, manager: FIELD_MANAGER });
    return true;
  } catch (error) {
    // A shard with no Lease has never run, and will fetch when it starts.
    if (!hasStatus(error, 404)) log.warn({ to: target.name, error: messageOf(error) }, 'could not pass a push on');
    return false;
  }
}

/** A webhook reaches one replica of one shard. It tells the others by annotating their Leases, which they watch. */
export function startPushForwarder(
  client: Client,
  own: Target,
  { onPush, onChange, log }: { onPush(pushes: Pushes): void; onChange(): void; log: Logger },
): PushForwarder {
  const cache = createWatchCache(client, {
    log,
    keep: (_type, { resourceVersion = '', annotations = {} }) => ({ resourceVersion, annotations }),
    onChange({ before, after }) {
      const pushes = Object.entries(after?.annotations ?? {})
        .filter(([key, token]) => key.startsWith(PREFIX) && before?.annotations[key] !== token)
        .map(([key, token]) => [key.slice(PREFIX.length), token]);
      if (pushes.length > 0) onPush(Object.fromEntries(pushes));
      onChange();
    },
  });
  let listed = false;
  return {
    listen() {
      cache.read(own.type, { namespace: own.namespace, fieldSelector: `metadata.name=${own.name}` }).then(
        () => {
          // The Lease may have been released just before the watch began.
          if (!listed) onChange();
          listed = true;
        },
        (error) => log.debug({ error: messageOf(error) }, 'cannot watch the Lease'),
      );
    },
    send: (target, pushes) => sendPush(client, target, pushes, log),
    close: cache.close,
  };
}
