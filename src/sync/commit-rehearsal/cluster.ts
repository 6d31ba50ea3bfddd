// The step on one cluster: bring its sandbox to the base, then sync the head.
import { ApiError } from '../../cluster/types.js';
import { type AppSource, type Desired, mayCreate } from '../../model/app.js';
import { at, type JsonObject, objectAt, stringAt } from '../../model/json.js';
import { groupBy } from '../../model/memo.js';
import type { Progress } from '../../model/outcome.js';
import { placeOf } from '../../model/problem.js';
import type { Finding } from '../../model/rehearsal.js';
import { describe, identityFrom, type Resource, splitApiVersion } from '../../model/resource.js';
import { CRD, inParallel, isFoundation, templateOf } from '../../reconcile/index.js';
import type { Catalog } from '../catalog.js';
import type { Session } from '../session.js';
import { isSameProblem } from './faults.js';
import { Fitter, withoutFinalizers } from './fit.js';
import { BINDING, parametersAmong } from './policies.js';
import type { RehearsalServer } from './server.js';
import { SideSync } from './side.js';
import { isRule, kindDefinedBy, type Neighbour, type Surroundings } from './surroundings.js';
import type { Located, Reason, Side, TouchedStep } from './types.js';

export interface ClusterStep {
  steps: TouchedStep[];
  /** The names of the untouched apps that the head has too. */
  staying: Set<string>;
  surroundings: Surroundings;
  server: RehearsalServer;
}

export interface StepOptions {
  session: Session;
  catalogs: Record<Side, Catalog>;
  signal?: AbortSignal;
  onApp?(progress: Progress): void;
}

/** What happened in the sandbox. */
export interface Rehearsed extends Record<Side, SideSync> {
  /** The namespaces that only the head uses and nothing defines. They were made so that their objects could be judged. */
  assumed: Set<string>;
  /** The supplied objects that the sandbox refused. */
  notLoaded: Finding[];
}

const WITHHELD: Reason = { code: 'withheld', message: 'it comes after the objects that it would judge' };

/** Gives a function that says why an object of this commit cannot go to the sandbox. */
function omissionsAt(side: Side, { surroundings, server }: ClusterStep) {
  const { known, complete } = surroundings;
  const everKnown = side === 'base' ? known.base : [...known.base, ...known.head];
  const crds = everKnown.filter(({ kind }) => kind === CRD);
  const kinds = new Set(crds.map(kindDefinedBy));
  const groups = new Set(crds.map(({ desired }) => at(desired.resource, 'spec', 'group')));
  const parameters = parametersAmong(everKnown);
  return ({ desired: { resource }, kind, key }: Located, among: Located[]): Reason | undefined => {
    if (kind === 'EncryptedFile.trueup.dev') return { code: 'stand-in', message: 'the whole file is encrypted' };
    if (parameters.get(key)?.length === 0)
      return { code: 'cluster-input', message: "its policy's parameters are neither in git nor supplied" };
    const { group } = splitApiVersion(resource.apiVersion);
    // A wrong kind or version in these groups is a fault. No CRD has a group without a dot.
    const isSettled = server.builtInGroups.has(group) || !group.includes('.') || (complete && groups.has(group));
    if (isSettled || kinds.has(kind) || among.some((each) => each.kind === CRD && kindDefinedBy(each) === kind))
      return undefined;
    return { code: 'no-crd', message: `the CRD of ${kind} is neither in git nor supplied with --rules` };
  };
}

function neighbourApp({ app, objects }: Neighbour): AppSource {
  const resources = objects.map(({ desired }) => desired);
  return {
    ...app,
    policy: { ...app.policy, skipHooks: true, allowEmpty: true },
    after: [],
    resolve: async () => ({ revision: '', render: async () => ({ resources, errors: [], warnings: [] }) }),
  };
}

/** It goes on despite the errors that are not the change's, and is not "empty" for what the sandbox is spared. */
function touchedApp(app: AppSource, side: Side, { inherited, touched }: TouchedStep): AppSource {
  const allowEmpty = app.policy.allowEmpty || inherited.length > 0 || touched[side].resources.length > 0;
  return {
    ...app,
    policy: { ...app.policy, allowEmpty },
    async resolve(request) {
      const resolved = await app.resolve(request);
      const render = async () => {
        const { errors, ...rest } = await resolved.render();
        return { ...rest, errors: errors.filter((error) => !inherited.some((old) => isSameProblem(error, old))) };
      };
      return { ...resolved, render };
    },
  };
}

/** The namespaces that objects are put in, or add to, and that none of `definers` makes. */
function undefinedNamespaces(users: Located[], definers: Located[]): string[] {
  const makes = ({ kind, desired }: Located): boolean => kind === 'Namespace' && mayCreate(desired);
  const made = new Set(['', ...definers.filter(makes).map(({ name }) => name)]);
  const used = new Set(users.map(({ kind, name, namespace }) => (kind === 'Namespace' ? name : namespace)));
  return [...used].filter((name) => !made.has(name));
}

/** The classes that the base's Pods name and nothing defines. The cluster must have them, since those Pods run. */
function impliedClasses(existing: Located[]): Resource[] {
  const defined = new Set(existing.map(({ desired: { resource } }) => `${resource.kind} ${resource.metadata.name}`));
  const specs = existing.map(({ desired: { resource } }) => at(templateOf(resource) ?? resource, 'spec'));
  const named = (field: string, shape: { apiVersion: string; kind: string } & JsonObject): Resource[] =>
    [...new Set(specs.flatMap((spec) => stringAt(spec, field) ?? []))]
      .filter((name) => !defined.has(`${shape.kind} ${name}`))
      .map((name) => ({ ...shape, metadata: { name } }));
  return [
    ...named('priorityClassName', { apiVersion: 'scheduling.k8s.io/v1', kind: 'PriorityClass', value: 0 }),
    ...named('runtimeClassName', { apiVersion: 'node.k8s.io/v1', kind: 'RuntimeClass', handler: 'unknown' }),
  ];
}

/** Writes objects as someone other than trueup, and gives those that were refused. */
async function load(server: RehearsalServer, objects: Located[], fitter: Fitter): Promise<Finding[]> {
  if (objects.length === 0) return [];
  await server.refresh();
  const discovery = await server.client.discover();
  const findings = await inParallel(objects, async ({ desired, key, namespace, name }): Promise<Finding[]> => {
    const { status, ...resource } = fitter.fit(desired).resource;
    const { labels, annotations } = resource.metadata;
    const body = { ...resource, metadata: { name, namespace: namespace || undefined, labels, annotations } };
    const type = discovery.find(resource.apiVersion, resource.kind);
    let why = 'the sandbox has no such kind';
    try {
      if (type)
        await server.client.send({ verb: 'apply', target: { type, namespace, name }, body, manager: 'cluster' });
      if (type) return [];
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      why = error.message;
    }
    const message = `the supplied ${describe(identityFrom(key))} could not be loaded: ${why}`;
    return [{ code: 'not-loaded', message, source: placeOf(desired) }];
  });
  return findings.flat();
}

/** A claim can grow only once it is bound. */
async function bindClaims(server: RehearsalServer): Promise<void> {
  const type = (await server.client.discover()).lookup('persistentvolumeclaims');
  for await (const { items } of server.client.list(type)) {
    await inParallel(items, ({ metadata: { name, namespace = '' }, spec }) =>
      server.setStatus(
        { type, namespace, name },
        { phase: 'Bound', capacity: objectAt(spec, 'resources', 'requests') },
      ),
    );
  }
}

/** The apps that change a rule, and those that they wait for. They go first, so that the rest is judged by the new rules. */
function ruleMakers(steps: TouchedStep[]): Set<string> {
  const changesRule = ({ outcome }: TouchedStep): boolean =>
    outcome.changes.some(({ action, apiVersion, kind }) => {
      const { group } = splitApiVersion(apiVersion);
      return action !== 'delete' && isRule(group ? `${kind}.${group}` : kind);
    });
  const byName = new Map(steps.map((step) => [step.name, step]));
  const first = new Set(steps.filter(changesRule).map(({ name }) => name));
  for (const name of first)
    for (const earlier of byName.get(name)?.head?.after ?? []) if (byName.has(earlier.name)) first.add(earlier.name);
  return first;
}

export async function rehearseStep(step: ClusterStep, options: StepOptions): Promise<Rehearsed> {
  const { steps, staying, surroundings, server } = step;
  const { touched, neighbours, supplied, locate, complete } = surroundings;
  const fitter = new Fitter();
  const wanted = new Set(touched.head.map(({ key }) => key));
  let withholdsBindings = true;

  function syncOf(side: Side): SideSync {
    const reasonToOmit = omissionsAt(side, step);
    const apps = [
      ...neighbours.filter(({ app }) => side === 'base' || staying.has(app.name)).map(neighbourApp),
      ...steps.flatMap((each) => (each[side] ? touchedApp(each[side], side, each) : [])),
    ];
    const admit = (object: Located, among: Located[]): Desired | Reason => {
      const reason = reasonToOmit(object, among) ?? (withholdsBindings && object.kind === BINDING && WITHHELD);
      return reason || fitter.fit(wanted.has(object.key) ? object.desired : withoutFinalizers(object.desired));
    };
    return new SideSync({ ...options, side, server, catalog: options.catalogs[side], apps, locate, admit });
  }
  const [base, head] = [syncOf('base'), syncOf('head')];

  // The cluster has every namespace that the base uses. With no export, it is given the benefit of the doubt on the head's.
  const existing = [...touched.base, ...neighbours.flatMap(({ objects }) => objects), ...supplied];
  const old = undefinedNamespaces(existing, existing);
  const builtIn = ['default', 'kube-system', 'kube-public', 'kube-node-lease'];
  const fresh = undefinedNamespaces(touched.head, [...existing, ...touched.head]);
  const assumed = new Set(complete ? [] : fresh.filter((name) => !old.includes(name) && !builtIn.includes(name)));
  const implied = [
    ...[...old, ...assumed].map((name) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } })),
    ...impliedClasses(existing),
  ].map((resource) => locate({ resource, source: '' }, undefined));
  // A class that the head defines could not be changed to git's value. A bad name is reported with the objects that use it.
  await load(
    server,
    implied.filter(({ kind, key }) => kind === 'Namespace' || !wanted.has(key)),
    fitter,
  );

  // The base. Policies and quotas come into force last: on the cluster they may be younger than the objects.
  const omitted = omissionsAt('base', step);
  const notLoaded = supplied.flatMap((object): Finding[] => {
    const reason = object.kind === BINDING ? omitted(object, []) : undefined;
    const what = describe(identityFrom(object.key));
    return reason ? [{ ...reason, message: `the supplied ${what}: ${reason.message}` }] : [];
  });
  const turns = groupBy(
    supplied.filter((object) => !omitted(object, [])),
    ({ kind, key }) => (isFoundation(identityFrom(key)) ? 'first' : kind === BINDING ? 'last' : 'rest'),
  );
  const baseApps = steps.filter((each) => each.base).map(({ name }) => name);
  const others = neighbours.map(({ app }) => app.name);
  notLoaded.push(...(await load(server, turns.get('first') ?? [], fitter)));
  // Some of these wait for a namespace or CRD of the base, so only the second try counts.
  const mustRetry = (await load(server, turns.get('rest') ?? [], fitter)).length > 0;
  await base.sync(others);
  await base.sync(baseApps);
  if (mustRetry) notLoaded.push(...(await load(server, turns.get('rest') ?? [], fitter)));
  await bindClaims(server);
  await server.enforceQuotas();
  withholdsBindings = false;
  const withheld = (name: string): boolean =>
    [...base.runOf(name).omitted.values()].some(({ reason }) => reason === WITHHELD);
  await base.sync([...others, ...baseApps].filter(withheld));
  notLoaded.push(...(await load(server, turns.get('last') ?? [], fitter)));

  // The head.
  const first = ruleMakers(steps);
  const headApps = steps.map(({ name }) => name);
  await head.sync(headApps.filter((name) => first.has(name)));
  await head.sync(headApps.filter((name) => !first.has(name)));
  return { base, head, assumed, notLoaded };
}
