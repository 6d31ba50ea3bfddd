import type { AppDefinition, AppRef } from '../model/app.js';
import type { Hold, Outcome } from '../model/outcome.js';
import { type Problem, problemOf } from '../model/problem.js';
import { describe, type Identity, keyOf } from '../model/resource.js';
import { describeHold } from '../reconcile/index.js';
import { openCatalog } from '../sync/catalog.js';
import { changeHolds, readHolds } from '../sync/holds.js';
import { runPass } from '../sync/pass.js';
import type { Session } from '../sync/session.js';
import { readMembers } from '../sync/status.js';
import { sameSubject, type Terms, termsOf } from './holds.js';
import { findObject, type ObjectName } from './object-name.js';
import { clustersIn, placesOf, type Scope } from './scope.js';

/** With no app: everything. */
export interface HoldRequest extends Omit<Scope, 'app'> {
  app?: string;
  object?: ObjectName;
  dryRun: boolean;
  signal?: AbortSignal;
}

export type PlacedHold = Hold & { cluster: string };

export interface HoldReport {
  /** Those that were placed or lifted. */
  holds: PlacedHold[];
  errors: Problem[];
}

async function objectOf(session: Session, app: AppRef, wanted: ObjectName): Promise<Identity> {
  // One that is held may have left the inventory since.
  const held = (await readHolds(session, app.cluster)).flatMap((hold) => (hold.app === app.name && hold.object) || []);
  const known = new Map([...held, ...(await readMembers(session, app))].map((object) => [keyOf(object), object]));
  const { group, kind, namespace, name } = await findObject(session, app, [...known.values()], wanted);
  return { group, kind, namespace, name };
}

/** A cluster that cannot be reached does not keep the others waiting or unheld. */
async function onEachCluster(
  session: Session,
  request: HoldRequest,
  work: (cluster: string, subject: Pick<Hold, 'app' | 'object'>) => Promise<HoldReport>,
): Promise<HoldReport> {
  const { app, object } = request;
  const clusters = app
    ? (await placesOf(session, { ...request, app })).map(({ cluster }) => cluster)
    : await clustersIn(session, request.clusters);
  const reports = await Promise.all(
    clusters.map(async (cluster): Promise<HoldReport> => {
      try {
        return await work(cluster, {
          app,
          object: app && object ? await objectOf(session, { name: app, cluster }, object) : undefined,
        });
      } catch (error) {
        if (clusters.length === 1) throw error;
        const problem = problemOf(error);
        return { holds: [], errors: [{ ...problem, message: `${cluster}: ${problem.message}` }] };
      }
    }),
  );
  return { holds: reports.flatMap(({ holds }) => holds), errors: reports.flatMap(({ errors }) => errors) };
}

export async function suspend(session: Session, request: HoldRequest & Terms): Promise<HoldReport> {
  const terms = await termsOf(request);
  return onEachCluster(session, request, async (cluster, subject) => {
    const hold = { ...subject, ...terms };
    // A pin stays, so that the app is still on its commit when a timed suspension ends.
    const change = (holds: Hold[]): Hold[] => [...holds.filter((old) => old.revision || !sameSubject(old, hold)), hold];
    await changeHolds(session, cluster, change, request);
    return { holds: [{ cluster, ...hold }], errors: [] };
  });
}

export function resume(session: Session, request: HoldRequest): Promise<HoldReport> {
  const names = [
    request.app,
    ...(session.settings.apps.find(({ name }) => name === request.app)?.policy.previousNames ?? []),
  ];
  return onEachCluster(session, request, async (cluster, { app, object }) => {
    const isOurs = (hold: Hold): boolean => app === undefined || (hold.app !== undefined && names.includes(hold.app));
    const lifts = (hold: Hold): boolean => isOurs(hold) && (!object || sameSubject(hold, { app: hold.app, object }));
    let lifted: Hold[] = [];
    const change = (holds: Hold[]): Hold[] => {
      lifted = holds.filter(lifts);
      return holds.filter((hold) => !lifts(hold));
    };
    const left = await changeHolds(session, cluster, change, request);
    const wider = left.filter((hold) => !hold.object && !hold.revision && (hold.app === undefined || isOurs(hold)));
    const errors = wider.map((hold) => ({
      code: 'held',
      message: `${object ? describe(object) : `app ${app}`} stays suspended on ${cluster}, as ${hold.app ? 'its whole app' : 'every app'} is ${describeHold(hold)}; see "trueup resume ${hold.app ?? '--all'}"`,
    }));
    return { holds: lifted.map((hold) => ({ cluster, ...hold })), errors };
  });
}

/** What the next sync would overwrite once these holds are lifted. */
export async function planResume(session: Session, { signal }: HoldRequest, lifted: PlacedHold[]): Promise<Outcome> {
  const catalog = await openCatalog(session, { signal });
  const select = ({ name, cluster, policy }: AppDefinition): boolean =>
    lifted.some((hold) => hold.cluster === cluster && [undefined, name, ...policy.previousNames].includes(hold.app));
  const clusters = [...new Set(lifted.map(({ cluster }) => cluster))];
  const holds = (all: Hold[], cluster: string): Hold[] =>
    all.filter((hold) => !lifted.some((each) => each.cluster === cluster && sameSubject(each, hold)));
  return runPass(session, catalog, { dryRun: true, holds, orphans: false, clusters, select, signal });
}
