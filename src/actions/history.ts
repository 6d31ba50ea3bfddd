import type { AppRef, AppSource } from '../model/app.js';
import { stringAt } from '../model/json.js';
import type { ActionEntry, HistoryEntry } from '../model/outcome.js';
import type { Identity, Resource } from '../model/resource.js';
import { masked } from '../reconcile/index.js';
import type { Session } from '../sync/session.js';
import { readActions, readHistory } from '../sync/status.js';
import { openContext } from './context.js';
import { readLive } from './edit/verify.js';
import type { ObjectName } from './object-name.js';
import { lastRenderable } from './repository/commits.js';
import type { AppObject } from './repository/objects.js';
import { locateApp, onlyCluster, type Scope } from './scope.js';
import { templateDifferences } from './workload/compare.js';
import { findWorkload } from './workload/find.js';
import { containersIn } from './workload/pod-template.js';
import { revisionsOf } from './workload/revisions.js';

interface HistoryRequest extends Omit<Scope, 'all'> {
  signal?: AbortSignal;
}

export type SyncEntry = HistoryEntry & { cluster: string };

export type ListedAction = Pick<ActionEntry, 'time' | 'action' | 'by' | 'summary' | 'revision' | 'from'> & {
  cluster: string;
};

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

/** `history APP`: the syncs and the actions that the app's clusters have recorded, each newest first. */
export async function appHistory(
  session: Session,
  request: HistoryRequest,
): Promise<{ history: SyncEntry[]; actions: ListedAction[] }> {
  const apps = await locateApp(session, { ...request, all: true });
  const gather = async <T extends { time: string }>(
    read: (session: Session, app: AppRef) => Promise<T[]>,
  ): Promise<(T & { cluster: string })[]> => {
    const lists = await Promise.all(
      apps.map(async (app) => (await read(session, app)).map((entry) => ({ cluster: app.cluster, ...entry }))),
    );
    return lists.flat().sort((a, b) => b.time.localeCompare(a.time));
  };
  const history = await gather(readHistory);
  const actions = (await gather(readActions)).map(({ cluster, time, action, by, summary, revision, from }) => ({
    cluster,
    time,
    action,
    by,
    summary,
    revision,
    from,
  }));
  return { history, actions };
}

/** `history APP KIND/NAME`: the pod templates that a workload has had in git, oldest first. */
export async function workloadHistory(
  session: Session,
  { app, clusters, signal, object }: HistoryRequest & { object: ObjectName },
): Promise<RevisionList> {
  const context = await openContext(session, signal);
  const sources = context.catalog.pick({ apps: [app], clusters });
  const cluster = onlyCluster(sources.map((each) => each.cluster));
  const source = sources[0] as AppSource;
  const { commit: head } = await context.catalog.tree(source.source, source.ref);
  const { named, templateOwner } = await findWorkload(context, await lastRenderable(context, source, head), object);
  const revisions = await revisionsOf(context, source, head, named);
  // The list is still of use while the cluster is down.
  const onCluster = await readLive(context, source, templateOwner).then(
    (live) =>
      live
        ? matchingLive(
            live,
            revisions.map(({ latest }) => latest.templateOwner),
          )
        : [],
    () => undefined,
  );
  const { group, kind, namespace, name } = templateOwner;
  return {
    cluster,
    object: { group, kind, namespace, name },
    revisions: revisions.map(({ number, info: { commit, author, time, subject }, latest, current }) => ({
      number,
      commit,
      author,
      time,
      subject,
      images: imagesOf(latest.templateOwner),
      current,
      live: onCluster?.includes(latest.templateOwner),
    })),
  };
}

/**
 * The versions whose pod template the live object has. Extra live fields are allowed, so a version that only lacks a
 * variable matches too. The second filter drops it, because another matching version accounts for that variable.
 */
function matchingLive(live: Resource, versions: AppObject[]): AppObject[] {
  const matching = versions.filter((version) => templateDifferences(live, version).length === 0);
  return matching.filter((version) =>
    matching.every((other) => templateDifferences(live, version, other.resource).length === 0),
  );
}

function imagesOf({ resource, secretAt }: AppObject): string[] {
  const shown = masked(resource, secretAt);
  return containersIn(shown).flatMap(({ path }) => stringAt(shown, ...path, 'image') ?? []);
}
