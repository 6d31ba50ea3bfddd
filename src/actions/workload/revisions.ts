import type { AppSource } from '../../model/app.js';
import { remember } from '../../model/memo.js';
import { TrueupError } from '../../model/problem.js';
import { describe, type Identity } from '../../model/resource.js';
import type { CommitInfo } from '../../sources/git/types.js';
import type { ActionContext } from '../context.js';
import { walkHistory } from '../repository/commits.js';
import type { AppObject } from '../repository/objects.js';
import { workloadIn } from './find.js';
import { templateDigest } from './pod-template.js';

/** A pod template as one commit had it. */
interface Appearance {
  info: CommitInfo;
  templateOwner: AppObject;
  digest: string;
}

/** A distinct pod template. One that comes back keeps its number. */
interface Revision {
  number: number;
  /** The commit that first brought it. */
  info: CommitInfo;
  /** Its last appearance. */
  latest: Appearance;
  current: boolean;
}

async function* appearancesOf(
  context: ActionContext,
  source: AppSource,
  head: string,
  object: Identity,
): AsyncGenerator<Appearance> {
  for await (const { info, app } of walkHistory(context, source, head)) {
    const templateOwner = app && workloadIn(app, object)?.templateOwner;
    if (templateOwner) yield { info, templateOwner, digest: templateDigest(templateOwner) };
  }
}

/** Oldest first, from 1. */
export async function revisionsOf(
  context: ActionContext,
  source: AppSource,
  head: string,
  object: Identity,
): Promise<Revision[]> {
  const appearances: Appearance[] = [];
  for await (const appearance of appearancesOf(context, source, head, object)) appearances.push(appearance);
  const revisions = new Map<string, Revision>();
  for (const latest of appearances.toReversed()) {
    const current = latest.digest === appearances[0]?.digest;
    remember(revisions, latest.digest, () => ({
      number: revisions.size + 1,
      info: latest.info,
      latest,
      current,
    })).latest = latest;
  }
  return [...revisions.values()];
}

export async function revisionNumbered(
  context: ActionContext,
  source: AppSource,
  head: string,
  object: Identity,
  number: number,
): Promise<Appearance> {
  const revisions = await revisionsOf(context, source, head, object);
  const wanted = revisions[number - 1];
  if (wanted) return wanted.latest;
  const known = revisions.map(
    (each) => `${each.number} (${each.info.commit.slice(0, 7)}${each.current ? ', current' : ''})`,
  );
  throw new TrueupError(
    'unknown-revision',
    `${describe(object)} has no revision ${number}; it has ${known.join(', ')}`,
  );
}
