import { groupKind } from '../../model/resource.js';
import { isCustom } from '../health/assess.js';
import { CRD, crdNameOf, isFoundation } from './kinds.js';
import type { Phase } from './options.js';
import type { PlannedChange, Rank } from './types.js';

const PHASES: Phase[] = ['pre-sync', 'sync', 'post-sync', 'prune', 'on-failure'];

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

export function tierOf(kind: { group: string; kind: string }): number {
  const name = groupKind(kind);
  return TIERS.find(([pattern]) => pattern.test(name))?.[1] ?? THE_REST;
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
  return changes
    .map((planned) => {
      const { item, rank } = planned;
      const need = item && isFoundation(item.id) && firstNeed.get(`${groupKind(item.id)}/${item.id.name}`);
      return need && compareRanks(need, rank) < 0 ? { ...planned, rank: { ...need, tier: 0 } } : planned;
    })
    .sort((a, b) => compareRanks(a.rank, b.rank) || (a.key < b.key ? -1 : 1));
}
