import type { App } from '../../model/app.js';
import { at } from '../../model/json.js';
import { TrueupError, UsageError } from '../../model/problem.js';
import { describe, type Identity } from '../../model/resource.js';
import type { ActionContext } from '../context.js';
import { findObject, formatObjectName, type ObjectName } from '../object-name.js';
import { type AppObject, objectIn, objectsOf } from '../repository/objects.js';
import { templatesIn, workloadRefOf } from './pod-template.js';

export interface Workload {
  /** The object that the user named. */
  named: AppObject;
  /** The object that contains the pod template: `named` itself, unless that has a `workloadRef`. */
  templateOwner: AppObject;
}

/** Undefined when the app has no such object, or no pod template for it. */
export function workloadIn(app: App, identity: Identity): Workload | undefined {
  const named = objectIn(app, identity);
  const ref = named && workloadRefOf(named.resource, named.namespace);
  const templateOwner = ref ? objectIn(app, ref) : named;
  return named && templateOwner && templatesIn(templateOwner.resource).length > 0
    ? { named, templateOwner }
    : undefined;
}

/** The other app that declares an object. It decrypts nothing and asks no cluster, so it needs no other app's credentials. */
async function appDeclaring({ catalog }: ActionContext, app: App, object: Identity): Promise<string | undefined> {
  for (const other of catalog.apps.filter(({ name, cluster }) => cluster === app.cluster && name !== app.name)) {
    const rendering = await other
      .resolve({ sealed: true })
      .then((resolved) => resolved.render())
      .catch(() => undefined);
    if (rendering && objectIn({ ...rendering, namespace: other.namespace }, object)) return other.name;
  }
  return undefined;
}

export async function findWorkload(context: ActionContext, app: App, name: ObjectName): Promise<Workload> {
  const named = await findObject(context.session, app, objectsOf(app), name);
  const workload = workloadIn(app, named);
  if (workload) return workload;
  const ref = workloadRefOf(named.resource, named.namespace);
  if (!ref) throw new UsageError('no-pod-template', `${describe(named)} has no pod template`, named.source);
  // A command that names one app must not commit to, and sync, another.
  const other = await appDeclaring(context, app, ref);
  const hint = other
    ? `which belongs to app ${other}: run this with "${other} ${formatObjectName(ref)}"`
    : 'and no app declares such a template in git';
  throw new TrueupError(
    'no-pod-template',
    `${describe(named)} takes its pod template from ${describe(ref)}, ${hint}`,
    named.source,
  );
}

/** Every object whose pods come from this object's template. */
export function workloadsUsing(app: App, templateOwner: AppObject): AppObject[] {
  const referrers = objectsOf(app).filter((object) => {
    const ref = workloadRefOf(object.resource, object.namespace);
    return ref && describe(ref) === describe(templateOwner);
  });
  // The Deployment behind a Rollout usually runs no pods of its own.
  return referrers.length > 0 && at(templateOwner.resource, 'spec', 'replicas') === 0
    ? referrers
    : [...referrers, templateOwner];
}
