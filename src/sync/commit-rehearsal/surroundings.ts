// What the touched apps of one cluster stand among: the other apps' objects and the supplied ones, and which of them can
// change a verdict. Only those go to the sandbox.
import { type AppSource, appKey, type Desired } from '../../model/app.js';
import { at, listAt, stringAt } from '../../model/json.js';
import { type Problem, problemOf } from '../../model/problem.js';
import { groupKind, keyOf } from '../../model/resource.js';
import { CRD, inParallel } from '../../reconcile/index.js';
import { locatorsAmong } from '../offline-locator.js';
import { BINDING, POLICY, parametersAmong } from './policies.js';
import type { ClusterRules } from './rules-file.js';
import type { Located, Side, TouchedStep } from './types.js';

export interface Neighbour {
  app: AppSource;
  objects: Located[];
}

export interface Surroundings {
  locate(desired: Desired, appNamespace: string | undefined): Located;
  /** The objects of the touched apps. */
  touched: Record<Side, Located[]>;
  /** The untouched apps, with only the objects that are needed. */
  neighbours: Neighbour[];
  /** The supplied objects that are needed, and that git does not have at the base. */
  supplied: Located[];
  /** Every object of git or supplied, needed or not. */
  known: Record<Side, Located[]>;
  /** The untouched apps that do not render. */
  broken: { app: AppSource; error: Problem }[];
  /** The rules were exported from the cluster, so a namespace or class that they lack does not exist. */
  complete: boolean;
}

const IN_NAMESPACE = /^(ResourceQuota|LimitRange|HorizontalPodAutoscaler\.autoscaling)$/;
const CLASS = /^(Priority|Runtime|Storage|Ingress)Class\.\w+\.k8s\.io$/;

/** The kinds whose objects decide how others are judged. */
export function isRule(kind: string): boolean {
  return [CRD, POLICY, BINDING, 'Namespace', 'ResourceQuota', 'LimitRange'].includes(kind) || CLASS.test(kind);
}

/** The `Kind.group` that a CRD defines. */
export function kindDefinedBy({ desired: { resource } }: Located): string {
  const [group = '', kind = ''] = [stringAt(resource, 'spec', 'group'), stringAt(resource, 'spec', 'names', 'kind')];
  return groupKind({ group, kind });
}

export function looksUp({ touched }: TouchedStep): Problem | undefined {
  return touched.head.warnings.find(({ code }) => code === 'lookup-offline');
}

function holdsAddress({ kind, desired: { resource } }: Located): boolean {
  if (kind !== 'Service') return false;
  const address = stringAt(resource, 'spec', 'clusterIP') ?? stringAt(resource, 'spec', 'clusterIPs', 0) ?? 'None';
  return address !== 'None' || listAt(resource, 'spec', 'ports').some((port) => at(port, 'nodePort'));
}

function neededAmong(
  others: Located[],
  { base, head }: Surroundings['touched'],
  { allCrds, whole }: { allCrds: boolean; whole: Set<Located> },
): Set<Located> {
  const touched = [...base, ...head];
  const all = [...touched, ...others];
  const keys = new Set(touched.map(({ key }) => key));
  const namespaces = new Set(touched.map(({ kind, name, namespace }) => (kind === 'Namespace' ? name : namespace)));
  const underQuota = new Set(all.filter(({ kind }) => kind === 'ResourceQuota').map(({ namespace }) => namespace));
  const parameters = new Set([...parametersAmong(all).values()].flat());
  const sharesAddresses = head.some(holdsAddress);
  // What lives in a Namespace or CRD keeps it from being pruned.
  const staying = new Set(head.map(({ key }) => key));
  const leaving = base.filter(({ key }) => !staying.has(key));
  const emptied = new Set(leaving.filter(({ kind }) => kind === 'Namespace').map(({ name }) => name));
  const dropped = new Set(leaving.filter(({ kind }) => kind === CRD).map(kindDefinedBy));

  const direct = others.filter((object) => {
    const { key, kind, namespace } = object;
    if (keys.has(key) || whole.has(object) || parameters.has(object)) return true;
    if (kind === POLICY || kind === BINDING || CLASS.test(kind)) return true;
    if (emptied.has(namespace) || dropped.has(kind) || (sharesAddresses && holdsAddress(object))) return true;
    return namespaces.has(namespace) && (IN_NAMESPACE.test(kind) || underQuota.has(namespace));
  });
  for (const { namespace } of direct) namespaces.add(namespace);
  const kinds = new Set([...touched, ...direct].map(({ kind }) => kind));
  const foundations = others.filter((object) =>
    object.kind === CRD
      ? allCrds || kinds.has(kindDefinedBy(object))
      : object.kind === 'Namespace' && namespaces.has(object.name),
  );
  return new Set([...direct, ...foundations]);
}

async function renderAlone(app: AppSource): Promise<{ app: AppSource; resources: Desired[]; error?: Problem }> {
  try {
    const { resources, errors } = await (await app.resolve({ sealed: true })).render();
    return { app, resources, error: errors[0] };
  } catch (error) {
    return { app, resources: [], error: problemOf(error) };
  }
}

/** `untouched` are the cluster's other apps, as the base has them. Any of them may hold a rule, so all are rendered. */
export async function surroundingsOf(
  steps: TouchedStep[],
  untouched: AppSource[],
  rules: ClusterRules,
): Promise<Surroundings> {
  const rendered = await inParallel(untouched, renderAlone);
  const locatorFor = locatorsAmong([
    ...steps.flatMap(({ touched }) => [...touched.base.resources, ...touched.head.resources]),
    ...rendered.flatMap(({ resources }) => resources),
    ...rules.objects,
  ]);
  const locate: Surroundings['locate'] = (desired, appNamespace) => {
    const id = locatorFor(appNamespace).identify(desired.resource);
    return { desired, key: keyOf(id), kind: groupKind(id), namespace: id.namespace, name: id.name };
  };
  const objectsAt = (side: Side): Located[] =>
    steps.flatMap((step) => step.touched[side].resources.map((each) => locate(each, step[side]?.namespace)));
  const touched = { base: objectsAt('base'), head: objectsAt('head') };
  const apps = rendered.map(({ app, resources }) => ({
    app,
    objects: resources.map((each) => locate(each, app.namespace)),
  }));
  const ofApps = apps.flatMap(({ objects }) => objects);
  const inGit = new Set([...touched.base, ...ofApps].filter(({ desired }) => !desired.sharedAs).map(({ key }) => key));
  const supplied = rules.objects.map((each) => locate(each, undefined)).filter(({ key }) => !inGit.has(key));

  // A chart may look up anything that was supplied, or that the apps before it made.
  const curious = steps.filter(looksUp);
  const before = new Set(curious.flatMap(({ head }) => head?.after.map(appKey) ?? []));
  const whole = new Set([
    ...apps.filter(({ app }) => before.has(appKey(app))).flatMap(({ objects }) => objects),
    ...(curious.length > 0 ? supplied.filter(({ kind }) => !kind.includes('WebhookConfiguration.')) : []),
  ]);
  const others = [...ofApps, ...supplied];
  const needed = neededAmong(others, touched, { allCrds: steps.some((step) => step.touched.asksCluster), whole });
  const isNeeded = (object: Located): boolean => needed.has(object);
  return {
    locate,
    touched,
    neighbours: apps
      .map(({ app, objects }) => ({ app, objects: objects.filter(isNeeded) }))
      .filter(({ objects }) => objects.length > 0),
    supplied: supplied.filter(isNeeded),
    known: { base: [...touched.base, ...others], head: [...touched.head, ...others] },
    broken: rendered.flatMap(({ app, error }) => (error ? { app, error } : [])),
    complete: rules.exported,
  };
}
