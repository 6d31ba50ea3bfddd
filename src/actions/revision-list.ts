import type { AppSource } from '../model/app.js';
import { stringAt } from '../model/json.js';
import type { Identity } from '../model/resource.js';
import { masked } from '../reconcile/index.js';
import { openCatalog } from '../sync/catalog.js';
import type { Session } from '../sync/session.js';
import type { ObjectName } from './object-name.js';
import type { AppObject } from './objects.js';
import { lastSound } from './past.js';
import { containersIn } from './pod-template.js';
import { readLive, templateFaults } from './read-back.js';
import { revisionsOf } from './revisions.js';
import { onlyCluster, type Scope } from './scope.js';
import { findWorkload } from './workload.js';

interface RevisionList {
  cluster: string;
  /** The object that holds the pod template. */
  object: Identity;
  revisions: {
    number: number;
    commit: string;
    author: string;
    time: string;
    subject: string;
    images: string[];
    /** The head of the branch has it. */
    current: boolean;
    /** The cluster has it. Absent when the cluster could not be asked. */
    live?: boolean;
  }[];
}

/** `history APP KIND/NAME`. */
export async function listRevisions(
  session: Session,
  { app, clusters, signal }: Scope & { signal?: AbortSignal },
  wanted: ObjectName,
): Promise<RevisionList> {
  const catalog = await openCatalog(session, { signal });
  const sources = catalog.pick({ apps: [app], clusters });
  const cluster = onlyCluster(sources.map((each) => each.cluster));
  const source = sources[0] as AppSource;
  const context = { session, catalog, signal };
  const { commit: head } = await catalog.tree(source.source, source.ref);
  const { named, holder } = await findWorkload(context, await lastSound(context, source, head), wanted);
  const revisions = await revisionsOf(context, source, head, named);
  const live = await readLive(context, source, holder).catch(() => null);
  // A template that only lacks a variable of the live one fits it too, so it must also lack nothing of those that fit.
  const fitting = revisions
    .map(({ latest }) => latest.holder)
    .filter((each) => live && templateFaults(live, each).length === 0);
  const isLive = (each: AppObject): boolean =>
    !!live &&
    fitting.includes(each) &&
    fitting.every((other) => templateFaults(live, each, other.resource).length === 0);
  const { group, kind, namespace, name } = holder;
  return {
    cluster,
    object: { group, kind, namespace, name },
    revisions: revisions.map(({ number, info: { commit, author, time, subject }, latest, current }) => {
      const shown = masked(latest.holder.resource, latest.holder.secretAt);
      const images = containersIn(shown).flatMap(({ path }) => stringAt(shown, ...path, 'image') ?? []);
      return {
        number,
        commit,
        author,
        time,
        subject,
        images,
        current,
        live: live === null ? undefined : isLive(latest.holder),
      };
    }),
  };
}
