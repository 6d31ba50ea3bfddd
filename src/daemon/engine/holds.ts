import type { Hold } from '../../model/outcome.js';
import { readHolds } from '../../sync/holds.js';
import type { Post } from './post.js';
import type { Context } from './types.js';

/** Gives a function to call when the holds may have changed. It wakes the apps concerned, and ends their waits. */
export function followHolds(post: Post, { session }: Context): () => Promise<void> {
  let known: Map<string, Hold> | undefined;
  return async () => {
    const before = known;
    const now = new Map((await readHolds(session, post.cluster)).map((hold) => [JSON.stringify(hold), hold]));
    known = now;
    if (!before) return;
    const changed = [...before, ...now].filter(([key]) => !before.has(key) || !now.has(key));
    for (const [name, slot] of post.slots) {
      if (!changed.some(([, { app = name }]) => app === name)) continue;
      // `resume` usually follows the push of a fix.
      post.provenance.doubt(name);
      post.wake(slot, 'hold');
      post.supersede(name);
      post.refetch(name);
    }
  };
}
