import type { Dependency } from '../../../model/app.js';
import type { Definition, ListedUnit, UnitGraph } from '../../units/types.js';
import { selects } from '../selector.js';
import type { SetSpec } from './schema.js';

/** A set's `RollingSync`. */
export interface Rollout {
  /** Whether the set syncs this Application by itself. */
  includes(application: Definition): boolean;
  before(graph: UnitGraph, self: ListedUnit): Dependency[];
}

export function rolloutOf({ strategy }: SetSpec): Rollout | undefined {
  const steps = strategy?.rollingSync?.steps ?? [];
  if (strategy?.type !== 'RollingSync' || steps.length === 0) return undefined;
  const stepOf = (definition: Definition | undefined): number =>
    steps.findIndex((step) => selects(step, definition?.resource.metadata.labels ?? {}));
  const isStopped = (step: number): boolean => step < 0 || /^0%?$/.test(String(steps[step]?.maxUpdate));
  return {
    includes: (application) => !isStopped(stepOf(application)),
    before(graph, self) {
      const step = stepOf(self.definition);
      const all = self.parent ? graph.childrenOf(self.parent) : [];
      const peers = all.filter(({ definition }) => stepOf(definition) === step);
      const limit = String(steps[step]?.maxUpdate ?? '100%');
      const atOnce = Math.max(
        1,
        limit.endsWith('%') ? Math.floor((peers.length * Number.parseInt(limit, 10)) / 100) : Number(limit),
      );
      const earlier = all.filter(({ definition }) => stepOf(definition) >= 0 && stepOf(definition) < step);
      const ahead = isStopped(step) ? undefined : peers[peers.indexOf(self) - atOnce];
      return [...earlier, ...(ahead ? [ahead] : [])].map(({ name, cluster }) => ({ name, cluster, needs: 'healthy' }));
    },
  };
}
