import { setTimeout as sleep } from 'node:timers/promises';
import type { AppSource } from '../../model/app.js';
import { numberAt, stringAt } from '../../model/json.js';
import { groupKind, type Resource } from '../../model/resource.js';
import { targetOf } from '../../reconcile/index.js';
import type { Session } from '../../sync/session.js';
import { knownMembers } from '../details.js';
import type { Post } from './post.js';
import type { Context } from './types.js';

const LOOK_MS = 1000;

/** What tells whether a new commit matters to an app. */
async function inputOf(app: AppSource): Promise<string | undefined> {
  const resolved = await app.resolve({}).catch(() => undefined);
  return resolved?.inputKey ?? resolved?.revision;
}

function isRunning(live: Resource | undefined): boolean {
  if (live?.kind === 'Pod') return stringAt(live, 'status', 'phase') === 'Running';
  // A pod that cannot be scheduled or pulled is active too. Only old servers do not count the ready ones.
  return (numberAt(live, 'status', 'ready') ?? numberAt(live, 'status', 'active') ?? 0) > 0;
}

async function hasRunningHook(session: Session, app: AppSource): Promise<boolean> {
  const members = [...(await knownMembers(session, app)).values()];
  const hooks = members.filter((member) => member.hook && ['Job.batch', 'Pod'].includes(groupKind(member)));
  const client = await session.clientFor(app);
  return (await Promise.all(hooks.map((hook) => client.get(targetOf(hook))))).some(isRunning);
}

/**
 * Ends the waits of a pass whose app a new commit changes. Not while a hook is running, which may be a migration:
 * the next pass would delete it.
 */
export async function preempt(post: Post, running: AppSource, next: AppSource, context: Context): Promise<void> {
  const { name } = running;
  const run = post.runs.get(name);
  const [before, after] = await Promise.all([inputOf(running), inputOf(next)]);
  if (!run || run.outdated || !after || before === after) return;
  run.outdated = true;
  while (post.runs.get(name) === run) {
    const idle = run.phase === 'waiting' && !(await hasRunningHook(context.session, running).catch(() => true));
    if (idle && run.phase === 'waiting' && post.runs.get(name) === run) return post.supersede(name);
    await sleep(LOOK_MS, undefined, { signal: context.signal });
  }
}
