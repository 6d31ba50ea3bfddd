// With `selfHeal: false` the daemon reports drift, and leaves it until git changes the app or someone runs a sync.
import type { AppDefinition } from '../../model/app.js';
import type { Change } from '../../model/outcome.js';
import type { Plan } from '../../reconcile/index.js';
import type { AppOptions } from '../types.js';
import { changesInventory } from './record.js';

export function toleratesAll({ policy }: AppDefinition, changes: Change[]): boolean {
  return policy.selfHeal === false && changes.length > 0 && changes.every(({ cause }) => cause === 'drift');
}

/** Undefined when the plan has only drift to report. What the inventory must learn is still written, without the repairs. */
export function checkSelfHeal(plan: Plan, { unattended }: Pick<AppOptions, 'unattended'>): Plan | undefined {
  const { app, inventory, changes, errors } = plan;
  const isOwed = errors.length > 0 || inventory.record?.hooksOwed || inventory.record?.restartsOwed || app.action;
  if (
    !unattended ||
    isOwed ||
    !toleratesAll(
      app,
      changes.map(({ change }) => change),
    )
  )
    return plan;
  const entries = [...plan.entries, ...changes.flatMap(({ key }) => inventory.entries.get(key) ?? [])];
  const warning = { code: 'drift-left', message: 'It has drifted, and is not repaired, since self-heal is off for it' };
  const rest = {
    ...plan,
    changes: [],
    entries,
    restarts: [],
    settled: undefined,
    warnings: [...plan.warnings, warning],
  };
  return changesInventory(rest) ? rest : undefined;
}
