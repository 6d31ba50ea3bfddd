// What becomes of an app whose unit is no longer in its tree.
import type { AppSource, UnitOrigin } from '../../model/app.js';
import { sourcePin } from '../../model/pin.js';
import type { Problem } from '../../model/problem.js';
import type { OrphanedApp } from '../types.js';
import { errorsOf, type Graph, lineageOf, type Member } from './graph.js';
import { policyOf, type TreeAt } from './scope.js';

export function treeName({ settings }: Pick<TreeAt, 'settings'>): string {
  return `${settings.tool}.${settings.name}`;
}

/** Kept in the inventory, since a removed unit's definition can no longer be read. */
export function unitOrigin(tree: TreeAt, member: Member): UnitOrigin {
  const lineage = lineageOf(member);
  const cascade = lineage.findIndex(({ unit }) => !unit?.cascades || unit.kept);
  const { serviceAccount, helm } = member.unit?.policy ?? {};
  return {
    tree: treeName(tree),
    lineage: lineage.map(({ id }) => id),
    cascade: cascade < 0 ? lineage.length : cascade,
    serviceAccount,
    helm,
  };
}

/** The nearest of its ancestors that is still there, or the unit itself, and how many steps up that is. */
function survivorOf({ origin }: OrphanedApp, tree: TreeAt, graph: Graph): [Member, number] | undefined {
  if (origin.unit?.tree !== treeName(tree)) return undefined;
  const steps = origin.unit.lineage.findIndex((id) => graph.members.has(id));
  const survivor = graph.members.get(origin.unit.lineage[steps] ?? '');
  return survivor && [survivor, steps];
}

export function whyUnlisted(orphan: OrphanedApp, tree: TreeAt, graph: Graph): 'removed' | Problem | undefined {
  const [survivor] = survivorOf(orphan, tree, graph) ?? [];
  if (!survivor) return undefined;
  const [cause] = errorsOf(survivor);
  if (!cause) return 'removed';
  const message = `It is left as it is, because app "${survivor.name}" defines it and does not render`;
  return { code: 'parent-broken', message, source: cause.source };
}

/** An empty app in place of a removed unit whose own tool would delete its objects. */
export function retire(orphan: OrphanedApp, tree: TreeAt, graph: Graph): AppSource | undefined {
  const { settings, context, root } = tree;
  const { name, cluster, integration, origin } = orphan;
  const [survivor, steps = 0] = survivorOf(orphan, tree, graph) ?? [];
  const { unit, reading } = survivor ?? {};
  if (!survivor || !unit || !reading?.contents || !origin.unit || survivor.faults.length > 0) return undefined;
  // A unit that is still there, but on another cluster, leaves its objects behind.
  if (steps === 0 || steps > origin.unit.cascade || origin.url !== context.urlOf(settings.source)) return undefined;
  if (!(unit.prunesChildren ?? policyOf(unit, settings).prune)) return undefined;
  // Nobody can approve the plan of an app that is no longer listed, so it is left for `uninstall`.
  if (unit.policy.approval) return undefined;
  // To render nothing at all is more often a mistake than a wish to delete every unit.
  const { definitions, objects, keepsChildren } = reading.contents;
  if (keepsChildren || (definitions.length + objects === 0 && !unit.policy.allowEmpty)) return undefined;
  const { serviceAccount, helm } = origin.unit;
  const broken = [...graph.members.values()].find(
    (other) => other.cluster === survivor.cluster && errorsOf(other).length > 0,
  );
  return {
    name,
    cluster,
    integration,
    origin,
    source: settings.source,
    after: [],
    ending: 'retire',
    policy: policyOf({ policy: { serviceAccount, helm, allowEmpty: true } }, settings),
    resolve: async () => ({
      revision: root.commit,
      pins: [sourcePin(origin.url, root.commit)],
      render: async () => ({
        resources: [],
        errors: [],
        warnings: [],
        spare: () => broken && `its unit may have moved to app "${broken.name}", which does not render`,
      }),
    }),
  };
}
