import { TrueupError } from '../../model/problem.js';
import type { CommitRequest } from './download.js';
import type { Mirror } from './mirror.js';
import { checkRefName, FULL_ID, findTip, listRefs, type Refs, SHORT_ID, type Tip, unknownRef } from './refs.js';
import { unlessRefused } from './run.js';

/** Resolves refs to commits, from the remote's ref list as of the last refresh. */
export interface Resolver {
  refresh(signal?: AbortSignal): Promise<void>;
  current(signal?: AbortSignal): Promise<Refs>;
  /** Undefined when no ref has that name. */
  tip(name: string, signal?: AbortSignal): Promise<Tip | undefined>;
  /** A name or a commit id, whole or short, with any `~N` and `^N` after it. */
  resolve(ref: string, signal?: AbortSignal): Promise<CommitRequest>;
}

export function openResolver(mirror: Mirror, ownRef: string): Resolver {
  const { url } = mirror.remote.address;
  let complete = /^HEAD\b|^refs\/(?!heads\/|tags\/)/.test(ownRef);
  let known: Refs | undefined;
  let running: Promise<Refs> | undefined;
  let queued: Promise<Refs> | undefined;

  /** Callers share an ls-remote only if it starts after their call. An older one could miss a push that they know of. */
  function relist(signal?: AbortSignal): Promise<Refs> {
    queued ??= Promise.allSettled([running]).then(async () => {
      running = listRefs(mirror.remote, complete, signal);
      queued = undefined;
      try {
        known = await running;
        return known;
      } finally {
        running = undefined;
      }
    });
    return queued;
  }

  const current = async (signal?: AbortSignal): Promise<Refs> => known ?? running ?? relist(signal);

  async function tip(name: string, signal?: AbortSignal): Promise<Tip | undefined> {
    checkRefName(name);
    complete ||= name === 'HEAD';
    const refs = await current(signal);
    const found = findTip(refs, name, url);
    if (found || refs.complete || SHORT_ID.test(name.toLowerCase())) return found;
    complete = true;
    return findTip(await relist(signal), name, url);
  }

  async function byId(id: string, signal?: AbortSignal): Promise<CommitRequest> {
    const peel = (): Promise<string> => mirror.run(['rev-parse', '--verify', `${id}^{commit}`]);
    return { commit: (await mirror.withCommit({ commit: id, signal }, peel)).trim(), signal };
  }

  async function byName(name: string, signal?: AbortSignal): Promise<CommitRequest> {
    const id = name.toLowerCase();
    if (FULL_ID.test(id)) return byId(id, signal);
    const found = await tip(name, signal);
    if (found) return { ...found, signal };
    if (SHORT_ID.test(id)) return byId(id, signal);
    throw unknownRef(await current(signal), name, url);
  }

  async function resolve(ref: string, signal?: AbortSignal): Promise<CommitRequest> {
    const steps = /(?<=.)([~^]\d*)*$/.exec(ref)?.[0] ?? '';
    const start = await byName(ref.slice(0, ref.length - steps.length), signal);
    if (!steps) return start;
    await mirror.withCommit(start, () => mirror.run(['cat-file', '-e', start.commit]));
    const walk = (): Promise<string | undefined> =>
      mirror.run(['rev-parse', '--verify', start.commit + steps]).catch(unlessRefused);
    const commit = (await walk()) ?? (await mirror.deepen(signal).then(walk));
    if (!commit) throw new TrueupError('git-ref', `the history of ${url} does not reach "${ref}"`);
    return { ...start, commit: commit.trim() };
  }

  return {
    async refresh(signal) {
      await relist(signal);
    },
    current,
    tip,
    resolve,
  };
}
