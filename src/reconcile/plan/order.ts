import { groupKind } from '../../model/resource.js';
import { isCustom } from '../health/assess.js';
import type { Phase } from './hook-marks.js';
import { CRD, crdNameOf, isFoundation } from './kinds.js';
import type { Item, PlannedChange, Rank } from './types.js';

const PHASES: Phase[] = ['pre-sync', 'sync', 'post-sync', 'pre-delete', 'prune', 'post-delete', 'on-failure'];

const TIERS: [RegExp, number][] = [
  [/^(Namespace|CustomResourceDefinition\.apiextensions\.k8s\.io)$/, 0],
  [
    /^\w+Class\.[\w.]+\.k8s\.io$|^(Cluster)?Role\.rbac\.|^(ResourceQuota|LimitRange|ServiceAccount|PersistentVolume)$/,
    1,
  ],
  // A binding needs its role, and a token Secret its account.
  [/^(Cluster)?RoleBinding\.rbac\.|^(ConfigMap|Secret|PersistentVolumeClaim)$/, 2],
  // Webhooks and API services go last: they break requests until the pods behind them run.
  [/\.(admissionregistration|apiregistration)\.k8s\.io$/, 4],
];
const THE_REST = 3;
const FIRST_HELM_TIER = 10;

export function tierOf(kind: { group: string; kind: string }): number {
  const name = groupKind(kind);
  return TIERS.find(([pattern]) => pattern.test(name))?.[1] ?? THE_REST;
}

/** Helm runs the hooks of one weight one at a time, by name and then by kind. So each gets a tier of its own. */
export function helmTiers(hooks: Item[]): Map<Item, number> {
  const nameOf = ({ desired }: Item): string => desired.resource.metadata.name;
  const byName = (a: Item, b: Item): number => Number(nameOf(a) > nameOf(b)) - Number(nameOf(a) < nameOf(b));
  const sorted = hooks
    .filter(({ options }) => options.hook?.asHelm)
    .sort((a, b) => byName(a, b) || tierOf(a.id) - tierOf(b.id));
  return new Map(sorted.map((item, turn) => [item, FIRST_HELM_TIER + turn]));
}

/** Prunes run in reverse order, except that a custom resource goes before the workload that may have to finalize it. */
export function pruneRank(kind: { group: string; kind: string }, wave = 0): Rank {
  const tier = tierOf(kind);
  return { phase: 'prune', wave: -wave, tier: -(tier === THE_REST && isCustom(kind) ? tier + 0.5 : tier) };
}

export function compareRanks(a: Rank, b: Rank): number {
  return PHASES.indexOf(a.phase) - PHASES.indexOf(b.phase) || a.wave - b.wave || a.tier - b.tier;
}

export function justAfter(rank: Rank): Rank {
  return { ...rank, tier: rank.tier + 0.25 };
}

/** As under Helm, a chart's `crds/` are there for its first hook, and what other hooks left is there for its last. */
function aroundHooks(changes: PlannedChange[]): PlannedChange[] {
  const has = (phase: Phase): boolean => changes.some(({ rank }) => rank.phase === phase);
  const [pre, post] = [has('pre-sync'), has('post-delete')];
  return changes.map((planned): PlannedChange => {
    const { item, entry, rank } = planned;
    if (pre && item?.desired.chartCrd)
      return { ...planned, rank: { ...rank, phase: 'pre-sync', wave: Number.MIN_SAFE_INTEGER } };
    if (post && !item && entry.hook)
      return { ...planned, rank: { ...rank, phase: 'post-delete', wave: Number.MAX_SAFE_INTEGER } };
    return planned;
  });
}

/** Sorted for execution. A new namespace or CRD moves up to the first change that needs it, a pre-sync hook included. */
export function inOrder(changes: PlannedChange[]): PlannedChange[] {
  const firstNeed = new Map<string, Rank>();
  for (const { item, rank } of changes) {
    if (!item) continue;
    for (const need of [`Namespace/${item.id.namespace}`, `${CRD}/${crdNameOf(item.type)}`]) {
      const known = firstNeed.get(need);
      if (!known || compareRanks(rank, known) < 0) firstNeed.set(need, rank);
    }
  }
  return aroundHooks(changes)
    .map((planned) => {
      const { item, rank } = planned;
      const need = item && isFoundation(item.id) && firstNeed.get(`${groupKind(item.id)}/${item.id.name}`);
      return need && compareRanks(need, rank) < 0 ? { ...planned, rank: { ...need, tier: 0 } } : planned;
    })
    .sort((a, b) => compareRanks(a.rank, b.rank) || (a.key < b.key ? -1 : 1));
}
