import type { App } from '../model/app.js';
import { at } from '../model/json.js';
import { TrueupError, UsageError } from '../model/problem.js';
import { describe, type Identity } from '../model/resource.js';
import { findObject, type ObjectName, spell } from './object-name.js';
import { type AppObject, objectIn, objectsOf } from './objects.js';
import type { Context } from './past.js';
import { templatesIn, workloadRefOf } from './pod-template.js';

export interface Workload {
  /** The object that the user named. */
  named: AppObject;
  /** The one that holds its pod template: itself, unless it has a `workloadRef`. */
  holder: AppObject;
}

/** Undefined when the app has no such object, or no pod template for it. */
export function workloadIn(app: App, identity: Identity): Workload | undefined {
  const named = objectIn(app, identity);
  const ref = named && workloadRefOf(named.resource, named.namespace);
  const holder = ref ? objectIn(app, ref) : named;
  return named && holder && templatesIn(holder.resource).length > 0 ? { named, holder } : undefined;
}

/** The other app that declares an object. Sealed and offline, so that no other app's keys are needed. */
async function appHolding({ catalog }: Context, app: App, object: Identity): Promise<string | undefined> {
  for (const other of catalog.apps.filter(({ name, cluster }) => cluster === app.cluster && name !== app.name)) {
    const rendering = await other
      .resolve({ sealed: true })
      .then((resolved) => resolved.render())
      .catch(() => undefined);
    if (rendering && objectIn({ ...rendering, namespace: other.namespace }, object)) return other.name;
  }
  return undefined;
}

export async function findWorkload(context: Context, app: App, name: ObjectName): Promise<Workload> {
  const named = await findObject(context.session, app, objectsOf(app), name);
  const workload = workloadIn(app, named);
  if (workload) return workload;
  const ref = workloadRefOf(named.resource, named.namespace);
  if (!ref) throw new UsageError('no-pod-template', `${describe(named)} has no pod template`, named.source);
  // A command that names one app must not commit to, and sync, another.
  const other = await appHolding(context, app, ref);
  const advice = other
    ? `which belongs to app ${other}: run this with "${other} ${spell(ref)}"`
    : 'and no app declares such a template in git';
  throw new TrueupError(
    'no-pod-template',
    `${describe(named)} takes its pod template from ${describe(ref)}, ${advice}`,
    named.source,
  );
}

/** Every object whose pods come from the holder's template. */
export function usersOf(app: App, holder: AppObject): AppObject[] {
  const borrowers = objectsOf(app).filter((object) => {
    const ref = workloadRefOf(object.resource, object.namespace);
    return ref && describe(ref) === describe(holder);
  });
  // The Deployment behind a Rollout usually runs no pods of its own.
  return borrowers.length > 0 && at(holder.resource, 'spec', 'replicas') === 0 ? borrowers : [...borrowers, holder];
}
