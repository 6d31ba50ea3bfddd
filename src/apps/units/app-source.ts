// A unit as an ordinary app.
import { digest } from '../../manifest/json.js';
import {
  type AppDefinition,
  appKey,
  type Dependency,
  type Desired,
  type Rendering,
  type Resolved,
  type ResolveRequest,
} from '../../model/app.js';
import { appsOn } from '../../model/mentions.js';
import { isFetched, mergePins, type Pin, sourcePin } from '../../model/pin.js';
import { type Problem, placeOf } from '../../model/problem.js';
import { describe, identityOf, keyOf } from '../../model/resource.js';
import { definitionOf, errorsOf, type Graph, lineageOf, type Member } from './graph.js';
import { unitOrigin } from './removal.js';
import { Inquiry, policyOf, type TreeAt } from './scope.js';
import { objectsLeftBy, type SharedObjects } from './shared.js';
import type { UnitRendering } from './types.js';

export interface Discovered {
  tree: TreeAt;
  graph: Graph;
  shared: SharedObjects;
}

export function appDefinition(
  { tree, shared }: Discovered,
  member: Member,
  after: ReadonlyMap<string, Dependency[]>,
): AppDefinition {
  const { settings, context } = tree;
  const { name, cluster, unit, parent, reading, isReplaced } = member;
  const policy = policyOf(unit, settings);
  // Such a unit has not come out empty, though it has nothing to apply.
  const { definitions = [], objects } = reading?.contents ?? {};
  const mayApplyNothing =
    isReplaced || definitions.length > 0 || (!!objects && shared.get(member.id)?.size === objects);
  // Its objects may need such a child to become healthy, and the child would never get its turn.
  const holdsChildBack = member.children.some(({ id }) =>
    after.get(id)?.some((each) => appKey(each) === appKey(member)),
  );
  return {
    name,
    cluster,
    after: after.get(member.id) ?? [],
    integration: settings.tool,
    source: settings.source,
    origin: { url: context.urlOf(settings.source), path: unit?.path ?? '', unit: unitOrigin(tree, member) },
    namespace: unit?.namespace,
    leftToOthers: objectsLeftBy(member, shared),
    parent: parent && { name: parent.name, cluster: parent.cluster },
    policy: { ...policy, allowEmpty: policy.allowEmpty || mayApplyNothing, wait: policy.wait && !holdsChildBack },
    ...(policy.allowNamespaces && { scope: { namespaces: policy.allowNamespaces } }),
  };
}

/** What its ancestors fetched decides its definition. */
export function inheritedPins({ parent }: Member): Pin[] {
  return lineageOf(parent).flatMap(({ reading }) => reading?.pins?.filter(isFetched) ?? []);
}

function leftOutWarning(controllers: Desired[]): Problem[] {
  const names = controllers.map(({ resource }) => describe(identityOf(resource))).join(', ');
  const message =
    controllers.length > 1
      ? `${names} are left out, since trueup does their work. Scale them to zero if they run`
      : `${names} is left out, since trueup does its work. Scale it to zero if it runs`;
  return controllers.slice(0, 1).map((first) => ({ code: 'controller-left-out', message, source: placeOf(first) }));
}

/** Without the definitions, and without the controllers that would act on any that the cluster still has. */
function applied(rendering: UnitRendering, { tool }: TreeAt, graph: Graph, member: Member): Rendering {
  const { resources, keepsChildren, ...rest } = rendering;
  const definitions = resources.filter(({ resource }) => tool.isDefinition(resource));
  const controllers = resources.filter(({ resource }) => tool.isController(resource));
  const unlisted = definitions.filter((object) => !graph.has(member.cluster, definitionOf(object, member)));
  const errors = unlisted.slice(0, 1).flatMap((object): Problem[] => {
    const message = `${describe(identityOf(object.resource))} was not there when the units were listed. A definition cannot depend on what a chart looks up`;
    return errorsOf(member).length > 0 ? errorsOf(member) : [{ code: 'unlisted', message, source: placeOf(object) }];
  });
  const leftOut = new Set([...definitions, ...controllers]);
  return {
    ...rest,
    resources: resources.filter((object) => !leftOut.has(object)),
    errors: rest.errors.length > 0 ? rest.errors : errors,
    warnings: [...rest.warnings, ...leftOutWarning(controllers)],
  };
}

function withoutShared(rendering: Rendering, owners: ReadonlyMap<string, Member> | undefined): Rendering {
  if (!owners) return rendering;
  const ownerOf = ({ resource }: Desired): Member | undefined => owners.get(keyOf(identityOf(resource)));
  const warnings = rendering.resources.flatMap((object): Problem[] => {
    const owner = ownerOf(object);
    if (!owner) return [];
    const message = `${describe(identityOf(object.resource))} is left to app ${owner.name}, which renders it too`;
    return [{ code: 'duplicate', message, source: placeOf(object), mentions: appsOn(owner.cluster, [owner.name]) }];
  });
  const resources = rendering.resources.filter((object) => !ownerOf(object));
  return { ...rendering, resources, warnings: [...rendering.warnings, ...warnings] };
}

export async function resolveUnit(
  { tree, graph, shared }: Discovered,
  member: Member,
  request: ResolveRequest,
): Promise<Resolved> {
  const { root, context, settings } = tree;
  const { unit, faults, isReplaced } = member;
  const own = { revision: root.commit, pins: [sourcePin(context.urlOf(settings.source), root.commit)] };
  const nothing = (errors: Problem[]) => async () => ({ resources: [], errors, warnings: [] });
  if (!unit || faults.length > 0) return { ...own, render: nothing(errorsOf(member)) };
  if (isReplaced) return { ...own, inputKey: digest('replaced'), render: nothing([]) };
  const inquiry = new Inquiry(tree, graph, member);
  const {
    keyHoldsSecrets,
    files = root,
    render,
    objections,
    comparable,
    ...resolved
  } = await inquiry.resolve(unit, request);
  const owners = shared.get(member.id);
  const withOwners = (key: string | undefined): string | undefined =>
    key && owners ? digest([key, [...owners.keys()].sort()]) : key;
  // The tree's own repository, named by its address, is pinned by the revision already.
  const isOther = ({ kind, version }: Pin): boolean => kind !== 'git' || version !== root.commit;
  const definedIn = lineageOf(member).flatMap(({ definition }) =>
    definition?.written.tree?.commit === root.commit ? definition.written.file : [],
  );
  return {
    ...resolved,
    revision: own.revision,
    pins: mergePins(inheritedPins(member).filter(isOther), resolved.pins?.filter(isOther), own.pins),
    inputKey: keyHoldsSecrets ? undefined : withOwners(resolved.inputKey),
    localKey: keyHoldsSecrets ? withOwners(resolved.inputKey) : undefined,
    inputs: [...new Set([...(files.commit === root.commit ? (resolved.inputs ?? []) : []), ...definedIn])],
    async render() {
      const whole = await render();
      const rendering = withoutShared(applied(whole, tree, graph, member), owners);
      const objected = (await objections?.(whole)) ?? [];
      const source = member.definition && placeOf(member.definition);
      const errors = [...rendering.errors, ...objected.map((problem) => ({ source, ...problem }))];
      const inputKey = keyHoldsSecrets ? undefined : withOwners(rendering.inputKey);
      return { ...rendering, inputKey, errors, warnings: [...rendering.warnings, ...inquiry.warnings] };
    },
  };
}
