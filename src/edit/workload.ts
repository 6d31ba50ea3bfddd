import type { App } from '../model/app.js';
import { at } from '../model/json.js';
import { TrueupError, UsageError } from '../model/problem.js';
import { describe, type Identity } from '../model/resource.js';
import type { Session } from '../sync/session.js';
import { findObject, type ObjectName, spell } from './object-name.js';
import { type AppObject, objectIn, objectsOf } from './objects.js';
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

export async function findWorkload(session: Session, app: App, name: ObjectName): Promise<Workload> {
  const named = await findObject(session, app, objectsOf(app), name);
  const workload = workloadIn(app, named);
  if (workload) return workload;
  const ref = workloadRefOf(named.resource, named.namespace);
  if (!ref) throw new UsageError('no-pod-template', `${describe(named)} has no pod template`, named.source);
  throw new TrueupError(
    'no-pod-template',
    `${describe(named)} takes its pod template from ${describe(ref)}, and app ${app.name} holds no such template: run this on ${spell(ref)} in the app that does`,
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
